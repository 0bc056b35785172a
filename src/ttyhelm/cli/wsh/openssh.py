"""Reads OpenSSH's command line. An option is honoured, has no effect on a terminal, or is refused."""

import getopt
import re
from dataclasses import dataclass, field

from ttyhelm.api.errors import BadRequest

USAGE = "wt-ssh [-CGnqsTtVv] [-l USER] [-p PORT] [-o OPTION] [USER@]NAME [COMMAND...]"

_LETTERS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
_SETTING = re.compile(r'\s*(\w+)\s*[=\s]\s*"?(.*?)"?\s*', re.DOTALL)
_AS_SETTING = {"-l": "User", "-p": "Port", "-S": "ControlPath", "-c": "Ciphers", "-m": "MACs"}
_IDLE_FLAGS = {
    ("-a", ""),
    ("-C", ""),
    ("-k", ""),
    ("-v", ""),
    ("-x", ""),
    ("-F", "none"),
    ("-F", "/dev/null"),
}
# With these values, they ask for what we do anyway. git speaks its first protocol if the variable is dropped.
_IDLE_SETTINGS = {
    "clearallforwardings|exitonforwardfailure|compression|loglevel|permitlocalcommand": ".*",
    "control(master|path|persist)|serveralive(interval|countmax)|tcpkeepalive|connectionattempts|ipqos": ".*",
    "forward(agent|x11|x11trusted)|tunnel|forkafterauthentication|gssapidelegatecredentials": "no",
    "remotecommand|proxycommand|proxyjump": "none",
    "sessiontype": "default",
    "sendenv": "git_protocol",
}
# These are about ssh's own handshake, which only an ssh:// target has.
_HANDSHAKE = re.compile(
    r"\w+authentications?|numberofpasswordprompts|identitiesonly|stricthostkeychecking|\w+knownhostsfile"
    r"|checkhostip|updatehostkeys|hashknownhosts|ciphers|macs|\w+algorithms"
)
_REQUEST_TTY = {"no": -1, "auto": 0, "yes": 1, "force": 2}


@dataclass
class SshLine:
    """What an ssh command line asks for."""

    target: str = ""
    words: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    user: str | None = None
    terminal: int = 0  # as `connection.use` takes it
    batch: bool = False
    connect_timeout: int = 0


def parse(args: list[str]) -> SshLine:
    options, words = _options(args)
    if words and args[-len(words) - 1 : -len(words)] != ["--"]:  # more may follow the destination
        more, command = _options(words[1:])
        options, words = options + more, [words[0], *command]
    line = SshLine(words[0] if words else "", words[1:])
    settings: dict[str, tuple[str, str]] = {}
    for option, value in options:
        if option in ("-G", "-n", "-q", "-s", "-V"):
            line.flags.add(option)
        elif option in ("-t", "-T"):
            line.terminal = max(line.terminal, 0) + 1 if option == "-t" else -1
        elif option in _AS_SETTING:
            settings.setdefault(_AS_SETTING[option].lower(), (option, value))
        elif option == "-o" and (found := _SETTING.fullmatch(value)):
            # As in ssh the first value holds, but each SendEnv adds to the others.
            key = found[1].lower()
            if key not in settings or (key == "sendenv" and found[2] != "GIT_PROTOCOL"):
                settings[key] = f"-o {found[1]}", found[2]
        elif (option, value) not in _IDLE_FLAGS:
            raise _refusal(f"-o {value}" if option == "-o" else option)
    if not line.target and "-V" not in line.flags:
        raise BadRequest("no destination was given", f"write it as: {USAGE}")
    for key, (spelling, value) in settings.items():
        if not _apply(line, key, value):
            raise _refusal(spelling)
    return line


def _options(args: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    try:
        return getopt.getopt(args, _LETTERS)
    except getopt.GetoptError as error:
        raise BadRequest(error.msg, f"write it as: {USAGE}") from None


def _apply(line: SshLine, key: str, value: str) -> bool:
    """Whether the setting is honoured, or can be left out with no loss."""
    word, is_ssh = value.lower(), line.target.startswith("ssh://")
    if key == "user":
        line.user = value
    elif key == "port" and is_ssh and not re.search(r":\d+/?$", line.target):
        line.target = f"{line.target.rstrip('/')}:{value}"
    elif key == "port":
        return line.target.rstrip("/").endswith(f":{value}") if is_ssh else value == "22"
    elif key == "requesttty" and word in _REQUEST_TTY:
        line.terminal = line.terminal or _REQUEST_TTY[word]
    elif key == "stdinnull" and word in ("yes", "no"):
        line.flags |= {"-n"} if word == "yes" else set()
    elif key == "batchmode" and word in ("yes", "no"):
        line.batch = word == "yes"
    elif key == "connecttimeout" and re.fullmatch("[0-9]{1,6}", value):
        line.connect_timeout = int(value)
    elif _HANDSHAKE.fullmatch(key):
        return not is_ssh
    else:
        return any(
            re.fullmatch(keys, key) and re.fullmatch(idle, word) for keys, idle in _IDLE_SETTINGS.items()
        )
    return True


def _refusal(option: str) -> BadRequest:
    hint = "leave it out; how a machine is reached is set in its site, or in ssh's own config for ssh://"
    return BadRequest(f"the option {option} cannot be honoured", hint)
