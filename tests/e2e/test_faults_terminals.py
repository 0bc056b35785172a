"""Bad lines, a tmux in between, and shells as people dress them up."""

import json
import os
import re
import subprocess
import sys

import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support import slow_reader, trickle
from tests.support.cli import PROMPT, finish
from tests.support.programs import SHELLS, require
from tests.support.relay import Relay
from tests.support.runs import leave_running
from tests.support.screens import wait_prompt, wait_screen
from tests.support.waiting import PATIENCE_S, WORK_S

slow = pytest.mark.slow

ZSH_PLUGINS = """
setopt promptsubst sharehistory extendedhistory histexpiredupsfirst histverify autocd interactivecomments
HISTFILE=~/.zsh_history HISTSIZE=1000 SAVEHIST=1000
autoload -Uz add-zsh-hook bracketed-paste-magic url-quote-magic
zle -N bracketed-paste bracketed-paste-magic
zle -N self-insert url-quote-magic
title() { print -Pn '\\e]2;%~\\a'; }
add-zsh-hook precmd title
add-zsh-hook preexec title
zle-line-init() { echoti smkx; }; zle -N zle-line-init
zle-line-finish() { echoti rmkx; }; zle -N zle-line-finish
PROMPT='%(?:%F{green}:%F{red})➜ %F{cyan} %c%f $(git branch --show-current 2>/dev/null)' RPROMPT='%*'
source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh
source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh
"""
DRESSES = {
    "starship-bash": ("bash", 'eval "$(starship init bash)"'),
    "starship-zsh": ("zsh", 'eval "$(starship init zsh)"'),
    "zsh-plugins": ("zsh", ZSH_PLUGINS),
}


def check_everyday_work(term):
    for command, status, output in [
        ("K='é 中 🙂'; echo \"$K\" 'http://a/?b=c&d'; (exit 3)", 3, "é 中 🙂 http://a/?b=c&d\n"),
        ('echo $?\nprintf "%s" "$K"', 0, "3\né 中 🙂"),
        ("sh -c 'kill -INT $$'", 130, None),
        ("true", 0, ""),
    ]:
        result = term.run(command, timeout=WORK_S)
        assert (result.exit_code, result.incomplete) == (status, False), command
        assert output in (None, result.output)
    leave_running(term, "sh -c 'echo asleep; exec sleep 600'", showing="asleep")
    term.interrupt()
    assert term.wait_done().exit_code == 130
    assert term.run("echo next").output == "next\n"


@pytest.fixture
def dressed(wt, start, ttyd):
    def dressed(dress, *, remote=False):
        shell, rc = DRESSES[dress]
        require(*(["starship"] if "starship" in rc else re.findall(r"(?m)^source (.*)", rc)))
        (wt.home / f".{shell}rc").write_text(rc)
        if remote:
            return ttyhelm.start(ttyd(shell=[shell]).url, policy="open", **CASE_SIZE)
        return start(shell, **CASE_SIZE)

    return dressed


@pytest.mark.parametrize("remote", [pytest.param(False, marks=slow), True])
@pytest.mark.parametrize("dress", DRESSES)
def test_dressed_up_shell(dressed, dress, remote):
    term = dressed(dress, remote=remote)
    check_everyday_work(term)
    assert "__wt" not in "".join(term.snapshot().lines)


@slow
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dress", DRESSES)
def test_case_is_exact_in_a_dressed_up_shell(dressed, dress, case):
    if dress == "zsh-plugins" and case in ("command_20kb", "command_200kb"):
        pytest.xfail("the plug-ins work at each key, so a long command outlasts its timeout")
    check_case(dressed(dress), case)


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    "kind", ["bash", *(pytest.param(kind, marks=slow) for kind in ("zsh", "dash", "ash"))]
)
def test_c_locale(wt, start, kind):
    os.environ["LC_ALL"] = wt.env["LC_ALL"] = "C"
    check_everyday_work(start(kind))
    assert wt.inside("中").ok("run", "-s", ttyhelm.sessions()[0].name, "--", "echo é 中") == "é 中\n"
    assert "é 中" in wt.ok("snapshot")


@pytest.mark.parametrize(
    ("kind", "delay"), [("bash", 0.02), *(pytest.param(kind, 0.3, marks=slow) for kind in SHELLS)]
)
def test_bytes_that_come_late_and_one_at_a_time(ttyd, kind, delay):
    server = ttyd(shell=[sys.executable, trickle.__file__, str(delay), *SHELLS[kind]])
    check_everyday_work(ttyhelm.start(server.url, policy="open"))


@pytest.mark.parametrize(
    "kind", ["dash", *(pytest.param(kind, marks=slow) for kind in ("bash", "zsh", "ash"))]
)
def test_the_echo_of_a_long_command_stays_out_of_its_output_when_the_terminal_is_behind(ttyd, kind):
    server = ttyd(shell=[sys.executable, slow_reader.__file__, *SHELLS[kind]])
    term = ttyhelm.start(server.url, policy="open")
    for size in 40_000, 50_000, 60_000, 70_000, 100_000:
        assert term.run(f"printf %s {'x' * size} | wc -c", timeout=PATIENCE_S).output == f"{size}\n"


@slow
def test_ssh_over_a_long_way(wt, sshd):
    os.environ["PATH"] = sshd.path
    with Relay(sshd.port) as relay:
        relay.delay = 0.3
        check_everyday_work(ttyhelm.start(sshd.url_at(relay.port), policy="open"))


def test_silent_ssh_is_unfinished_until_keep_alive_ends_it(wt, sshd):
    os.environ["PATH"] = sshd.path_with("-o", "ServerAliveInterval=1", "-o", "ServerAliveCountMax=3")
    with Relay(sshd.port) as relay:
        term = ttyhelm.start(sshd.url_at(relay.port), policy="open")
        term.run("true")
        wait_prompt(term)
        relay.silent = True
        assert term.run("true", timeout=0.1).state == "running"
        assert wt.error("wait", "--done")["code"] == "session_ended"


@slow
def test_silent_web_terminal_is_found_by_keep_alive(wt, ttyd, gate):
    with Relay(ttyd("--ping-interval", "600").port) as relay:
        ttyhelm.start(relay.url, policy="open")
        client = wt.spawn("run", "--json", "--timeout", 0, "--", gate)
        gate.wait_reached()
        relay.silent = True
        client.wait(3 * PATIENCE_S)
        assert json.loads(finish(client).stdout)["error"]["code"] == "session_ended"


@pytest.fixture
def tmux(wt):
    """The command for a tmux of this test's own, whose status line never rests."""
    require("tmux")
    (wt.cwd / "tmux.conf").write_text(
        "set -g status-interval 1\nset -g status-right 'in tmux %S'\nset -g default-command bash\n"
    )
    command = ["tmux", "-S", "tmux.socket", "-f", "tmux.conf"]
    yield command
    subprocess.run([*command, "kill-server"], capture_output=True)


def wait_in_tmux(term):
    wait_screen(term, lambda lines: lines[0] == PROMPT and "in tmux" in lines[-1], "tmux")


def check_refused(wt, *options):
    error = wt.error("run", "--timeout", 0, *options, "--", "touch ran")
    assert (error["code"], "tmux" in error["message"] + error["hint"]) == ("busy", True), error
    assert not (wt.cwd / "ran").exists()


@pytest.mark.own_daemon
def test_verbatim_site_that_opens_in_tmux(wt, ttyd, tmux):
    wt.configure(f'[sites.far]\nurl = "{ttyd(shell=tmux).url}"\nframing = "verbatim"')
    wait_in_tmux(ttyhelm.start("far", policy="open"))
    check_refused(wt)
    check_refused(wt, "--adopt-shell")


@pytest.mark.parametrize("by_hand", [False, pytest.param(True, marks=slow)])
def test_tmux_that_is_started_after_commands_were_framed(wt, start, tmux, by_hand):
    term = start("ttyd")
    term.run("K=kept")
    term.send(" ".join(tmux), enter=True) if by_hand else leave_running(term, " ".join(tmux))
    wait_in_tmux(term)
    check_refused(wt)
    check_refused(wt, "--adopt-shell")
    term.keys("C-b", "d")
    wait_prompt(term)
    assert term.run("echo $K").output == "kept\n"


def test_framed_command_that_lands_in_tmux(wt, start, tmux):
    term = start("ttyd")
    like_prompt = f'printf "\\e[?2004h{PROMPT} "; read -rsn1'
    term.run(f"PROMPT_COMMAND+='; [ ! -e go ] || {{ {like_prompt}; {' '.join(tmux)}; }}'")
    term.run("touch go")
    assert wt.error("run", "--timeout", 0, "--", "touch ran")["code"] in ("busy", "shell_changed")
    assert not (wt.cwd / "ran").exists()


@slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("kind", SHELLS)
def test_command_of_4_mb(start, kind):
    if kind == "zsh":
        pytest.xfail("zsh itself may crash on a typed command of 1 MB or more")
    assert start(kind).run(f"x={'a' * 4_000_000}; echo ${{#x}}", timeout=0).output == "4000000\n"
