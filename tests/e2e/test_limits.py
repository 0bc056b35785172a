"""The journal's limits of size and age, and `wt prune`."""

import pytest

from tests.support.runs import leave_at
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon

MB = 2**20


def print_megabytes(count):
    return f"head -c {count * MB * 3 // 4} /dev/zero | base64"


def record_and_stop(start, name, command="true"):
    with start(name=name) as session:
        session.run(command)


def has_log(wt, name):
    return wt("log", "-s", name).status == 0


def test_prune_removes_ended_sessions_past_the_age_limit(wt, start):
    start(name="live").run("true")
    record_and_stop(start, "ended", "echo old-news")
    assert wt.json("prune")["removed"] == 0
    wt.configure("journal.max_age_days = 0")
    assert wt.json("prune")["removed"] == 1
    assert (has_log(wt, "live"), has_log(wt, "ended")) == (True, False)
    assert [path for path in wt.files_holding("old-news") if path.is_relative_to(wt.wt_home)] == []


def test_prune_removes_the_oldest_until_the_rest_fit(wt, start):
    record_and_stop(start, "older", print_megabytes(2))
    record_and_stop(start, "newer", print_megabytes(2))
    wt.configure("journal.max_total_mb = 3")
    assert wt.json("prune")["freed_bytes"] > 2 * MB
    assert (has_log(wt, "older"), has_log(wt, "newer")) == (False, True)


def test_output_dropped_by_the_size_limit_is_reported_as_incomplete(wt, start, gate):
    wt.configure("journal.max_session_mb = 1")
    session = start()
    leave_at(gate, session, f"{print_megabytes(8)}; echo last")
    gate.open()
    wait_until(lambda: "last" in session.snapshot().lines, "the command to end")
    result = wt.json("wait", "--done")
    assert (result["exit_code"], result["incomplete"]) == (0, True)
    assert result["output"].endswith("\nlast\n")
    assert sum(path.stat().st_size for path in wt.wt_home.rglob("*")) < 3 * MB
    assert len(wt.json("log")["commands"]) == 1
