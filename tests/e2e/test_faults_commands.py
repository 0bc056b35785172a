"""Each command of `wt` is killed at each moment of its talk with the daemon, and the user carries on."""

import itertools
import os
import signal
import subprocess
import sys
from typing import NamedTuple

import click
import pytest

from tests.support.daemons import check_no_complaint, check_usable
from tests.support.programs import CHECKOUT
from tests.support.sampling import sample
from ttyhelm.cli.main import wt as wt_program

pytestmark = pytest.mark.own_daemon

DOOMED = CHECKOUT / "tests/support/doomed.py"
ROSTER = "".join(
    f'[[crew.agents]]\nid = "{name}"\ncommand = "{sys.executable}"\nenter_delay = 0.05\nquiet = 0.3\n'
    f"args = {['-S', str(CHECKOUT / 'tests/crew/member.py'), 'reports', *habits]}\n"
    for name, habits in (("modern", []), ("wary", ["trust"]))
)


class Case(NamedTuple):
    args: str = ""
    before: str = ""
    after: str = ""  # what a user would do next. It must succeed, whatever became of the command.
    status: int = 0  # of the command, when it is left alone


def until(condition):
    return f"until {condition}; do sleep 0.05; done"


SLEEPER = "job=$(wt run --background -- 'sleep 7303')"
NO_SLEEPER = until("! pgrep -fx 'sleep 7303'")
AT_MOST_ONCE = f'{until("wt run -- true")}; touch ran; [ -z "$(sort ran | uniq -d)" ]'
SEAT, DISMISS = "wt crew seat modern; rm -f heard", "wt crew dismiss modern"
NEXT_MESSAGE = (
    f"{until('wt crew send modern next')}; [ $(grep -c hello heard) -le 1 ]; "
    f"""grep -qx '{{"message": "next"}}' heard; {DISMISS}"""
)
COPY_AGAIN = f"[ ! -e copy ] || cmp data copy; {until('wt upload --force data copy')}; cmp data copy; rm copy"
LEAVE_PYTHON = until("wt run -- true || { wt interrupt; wt send --enter 'exit()'; false; }")
CASES = {
    "run": Case("-- 'echo '$$' >>ran; seq 100'", after=AT_MOST_ONCE),
    "run --background": Case("-- 'echo '$$' >>ran'", after=AT_MOST_ONCE),
    "wait --done": Case(before="wt run --timeout 0.05 -- 'sleep 0.3; echo late' || :"),
    "wait --text": Case("never --timeout 0.1", status=124),
    "wait --quiet": Case("0.1"),
    "wait --exit": Case("--timeout 0.1", status=124),
    "output": Case(),
    "interrupt": Case(before=SLEEPER, after=f"wt interrupt; {NO_SLEEPER}"),
    "session start": Case(
        "-s new", after="wt session start -s new; wt run -s new -- true; wt session stop -s new"
    ),
    "session stop": Case("-s old", "wt session start -s old", "wt session stop -s old"),
    "session list": Case(),
    "session status": Case(),
    "status": Case(),
    "snapshot": Case(),
    "send": Case("--enter 'echo '$$' >>ran'", after=AT_MOST_ONCE),
    "keys": Case("Enter"),
    "click": Case("0 0", status=255),
    "resize": Case("90 20"),
    "ls-files": Case(),
    "upload": Case("data copy", after=COPY_AGAIN),
    "download": Case("data copy", after=COPY_AGAIN),
    "ui": Case("--no-open --port 0", after="wt ui --no-open"),
    "ask-human": Case("--timeout 0.1 look", status=124),
    "hand-back": Case(),
    "logout": Case("--all"),
    "direct-info": Case(status=255),
    "interact": Case("--port 0 -- python3 -q", after=LEAVE_PYTHON),
    "interact-script": Case("steps.toml", after=LEAVE_PYTHON),
    "crew list": Case(),
    "crew seat": Case("modern", after="wt crew seat modern; wt crew send modern-1 hi; dismiss_all"),
    "crew send": Case("modern hello", SEAT, NEXT_MESSAGE),
    "crew send --background": Case("modern hello", SEAT, NEXT_MESSAGE),
    "crew broadcast": Case("hello", SEAT, NEXT_MESSAGE),
    "crew answer": Case("wary Yes", "wt crew seat wary || :", "wt crew dismiss wary"),
    "crew peek": Case("modern", SEAT, DISMISS),
    "crew diff": Case("modern", f"git init -q; {SEAT}", f"{DISMISS}; rm -rf .git"),
    "crew dismiss": Case("modern", SEAT, "dismiss_all"),
    "job list": Case(),
    "job output": Case(
        "$job --wait", "job=$(wt run --background -- echo hi)", "[ $(wt job output $job --wait) = hi ]"
    ),
    "job kill": Case("$job", SLEEPER, f"wt job kill $job --json | grep -q killed; {NO_SLEEPER}"),
    "policy check": Case("-- true"),
    "approvals": Case(),
    "grants": Case(),
    "log": Case(),
    "export": Case("-o out.cast", after="wt export -o out.cast"),
    "prune": Case("--all", "wt session start -s old; wt session stop -s old"),
    "daemon status": Case(),
    "daemon restart": Case(),
    "doctor": Case(),
}
NOT_HERE = {
    "attach": "needs a terminal: see below",
    "approve": "the same",
    "deny": "the same",
    "revoke": "test_grants.py",
    "login": "test_browser_window.py",
    "agent": "test_agent.py",
    "mcp": "its tools make these same requests",
    "daemon stop": "leaves nothing to carry on with",
    "skill install": "needs no daemon",
    "completion": "needs no daemon",
}
DISMISS_ALL = "dismiss_all() { for pane in modern-1 modern-2; do wt crew dismiss $pane || :; done; }"


def names_in(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = names_in(command) if isinstance(command, click.Group) else [""]
        yield from (f"{name} {rest}".strip() for rest in inner)


def test_no_command_is_forgotten():
    assert {*names_in(wt_program)} == {name.partition(" --")[0] for name in CASES | NOT_HERE}


@pytest.mark.slow
@pytest.mark.parametrize("command", CASES)
def test_a_command_may_be_killed_at_any_moment(wt, start, command):
    wt.configure(f"grace = 0.2\n{ROSTER}")
    (wt.cwd / "data").write_bytes(os.urandom(2_500_000))
    (wt.cwd / "steps.toml").write_text('command = "python3 -q"\n[[steps]]\nsend = "6 * 7"\nexpect = "42"')
    (term := start()).run("K=kept")
    args, before, after, status = CASES[command]
    for moment in itertools.count():
        doomed = f"{sys.executable} {DOOMED} {moment} {command} {args}"
        lines = ["set -e", DISMISS_ALL, before, f"{doomed} && echo 0 >status || echo $? >status", after]
        done = subprocess.run(
            ["bash", "-c", "\n".join(lines)], input="", capture_output=True, text=True, timeout=30
        )
        assert done.returncode == 0, (moment, done.stderr)
        check_usable(term)
        if (found := int((wt.cwd / "status").read_text())) != 128 + signal.SIGKILL:
            break
    assert (found, moment > 0) == (status, True), done.stderr
    check_no_complaint()


@pytest.mark.parametrize("moment", range(3))
def test_attach_may_be_killed(term, terminal, moment):
    term.run("K=kept")
    assert terminal(sys.executable, DOOMED, str(moment), "attach").wait_exit() is None
    check_usable(term)
    check_no_complaint()


@pytest.mark.parametrize("moment", sample(range(3), every=3))
@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_decision_counts_once_though_its_command_is_killed(wt, start, terminal, decision, moment):
    start(policy="guarded")
    request = "run", "--", "rm -rf nothing && echo ran >>count"
    approval = wt.error(*request)["id"]
    assert terminal(sys.executable, DOOMED, str(moment), decision, approval).wait_exit() is None
    terminal("wt", decision, approval).wait_exit()
    assert wt(*request).status == {"approve": 0, "deny": 255}[decision]
    assert wt.ok("run", "--", "touch count; cat count") == {"approve": "ran\n", "deny": ""}[decision]
    check_no_complaint()
