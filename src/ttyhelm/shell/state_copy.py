"""The commands that copy one shell's directory, variables and functions to another on the same host.

The copy goes through a private folder, in memory where there is /dev/shm, which the second shell removes at
once. So no value, which may be a secret, passes through a terminal. Each command starts with a space, which
keeps it out of bash's history.
"""

import hashlib
import re

from ttyhelm.shell.framing import one_line_script, quoted

# The first line of a job that runs with the copy.
RESTORE = '{ \\unalias -a; eval "$__wt_state"; } 2>/dev/null\n'
DISCARD_LABEL = "(remove the job's state)"

# They describe a terminal or its shell, and stay as the second one has them.
_OF_TERMINAL = "TTYHELM_SESSION_ID SSH_TTY GPG_TTY SHLVL LINES COLUMNS OLDPWD PROMPT_COMMAND PS0 PS1"
_OF_SHELL = "__w[tcxyl]* _ PWD PPID UID EUID SHELLOPTS RANDOM SRANDOM SECONDS LINENO HISTCMD"
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_QUIETLY = "{ __wt_set=$-; set +aeuvxfC; } 2>/dev/null"  # a trace would show the values


def folder_for(token: str, serial: int) -> str:
    """The folder of the copy that this run saves. The next daemon can name it, and another user cannot."""
    return "ttyhelm-" + hashlib.sha256(f"{token}.{serial}".encode()).hexdigest()[:16]


def save(folder: str, command: str, remark: str) -> str:
    """For the first shell, which prints the remark. It changes nothing there."""
    own = " | ".join(f"{_OF_TERMINAL} {_OF_SHELL}".split())
    words = " ".join(dict.fromkeys(_NAME.findall(command)))
    script = f"__wt_own_names='{own}' __wt_words='{words}'; {one_line_script('state_save')}"
    return f" ({_QUIETLY}; echo {quoted(remark)}; {_settings(folder)}; {{ {script}; }} 2>/dev/null) || :"


def load(folder: str) -> str:
    """For the second shell. Its status is 0 only if a job there would run as it would in the first."""
    return f" {_QUIETLY}; {_settings(folder)}; {{ {one_line_script('state_load')}; }} 2>/dev/null"


def discard(folder: str) -> str:
    """For the first shell, if the second did not take the copy."""
    return f" command -p rm -r /dev/shm/{folder} /tmp/{folder} 2>/dev/null || :"


def _settings(folder: str) -> str:
    check = one_line_script("state_check").replace("$__wt_terminals", _OF_TERMINAL)
    return f"__wt_dir={folder} __wt_check={quoted(check)}"
