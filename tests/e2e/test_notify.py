"""The user's `notify` command."""

import json
import sys

import psutil
import pytest

import ttyhelm
from tests.support.processes import is_alive, wait_gone
from tests.support.programs import CHECKOUT
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon

MEMBER = f"""
[[crew.agents]]
id = "wary"
command = "{sys.executable}"
args = ["-S", "{CHECKOUT}/tests/crew/member.py", "reports", "trust"]
"""


def notify_with(wt, script):
    wt.configure(f"notify = {json.dumps(['sh', '-c', f'cd {wt.cwd}; {script}', 'sh'])}\n{MEMBER}")


def ask(wt, message):
    assert wt("ask-human", "--timeout", "0.01", "--", message).status == 124


def lines_of(path, count):
    wait_until(lambda: path.exists() and path.read_text().count("\n") >= count, f"{count} lines in {path}")
    return path.read_text().splitlines()


def test_each_need_is_told_once_in_one_argument_with_no_secret(wt):
    notify_with(wt, 'printf "%s\\n" "$# $1" >>told')
    name, told = ttyhelm.start(policy="guarded").name, wt.cwd / "told"
    (request,) = {wt.error("run", "--", "rm -rf x hunter2")["id"] for _ in range(2)}
    ask(wt, "--help $(touch ran)\n\x1b[2J password: hunter2 https://me:hunter2@box/?t=hunter2")
    ttyhelm.Crew().seat("wary")
    assert lines_of(told, 3) == [
        f"1 Request {request} in {name} needs approval: see wt approvals",
        f"1 Session {name} needs you: --help $(touch ran) \ufffd[2J password: ******** https://********@box/?********",
        "1 Crew member wary-1 is blocked on a dialog: see wt crew peek wary-1",
    ]
    assert not (wt.cwd / "ran").exists()


def test_a_failure_is_shown_by_the_doctor_until_one_works(wt):
    def check():
        return next(
            each for each in json.loads(wt("doctor", "--json").stdout)["checks"] if each["name"] == "notify"
        )

    notify_with(wt, "[ -e mended ] || { echo no bus >&2; exit 3; }")
    ttyhelm.start()
    ask(wt, "look")
    wait_until(lambda: check()["detail"].endswith("sh exited with status 3: no bus"), "the failure")
    (wt.cwd / "mended").touch()
    ask(wt, "look")
    wait_until(lambda: check()["state"] == "ok", "the failure to be forgotten")


@pytest.mark.parametrize("ending", ["daemon", pytest.param("time limit", marks=pytest.mark.slow)])
def test_a_command_that_hangs_holds_nothing_up_and_is_ended(wt, ending):
    notify_with(wt, "sleep 1000 & echo $! >child; wait")
    session = ttyhelm.start()
    ask(wt, "look")
    child = psutil.Process(int(lines_of(wt.cwd / "child", 1)[0]))
    assert session.run("echo on").output == "on\n" and is_alive(child)
    if ending == "daemon":
        wt.ok("daemon", "stop")
    wait_gone(child)


@pytest.mark.parametrize("value", ['"notify-send x"', '[""]', '["bash", "-lc"]'])
def test_a_wrong_setting_is_refused(wt, value):
    wt.configure(f"\nnotify = {value}")
    assert "line 2" in wt.error("run", "--", "true")["message"]
