"""What a session keeps in memory of its runs."""

from types import SimpleNamespace

from ttyhelm.journal.events import JobMoved, RunEnded, RunTyped
from ttyhelm.live.operations import RunBook


def test_an_old_launch_is_kept_only_while_its_job_may_be_running():
    book = RunBook(SimpleNamespace(id="own", cols=80, rows=24, runs_before=0))
    for serial, terminal in enumerate(["slow", "closed", *["quick"] * 100], 1):
        book.apply(RunTyped(serial, "s1", "make", "agent", "cli", kind="launch"), None)
        book.apply(RunEnded(serial, exit_code=0), None)
        book.apply(JobMoved(serial, f"{terminal}.{serial}"), None)
    book.release_launch("closed")
    assert [run.moved_to for run in book.by_serial.values() if run not in book.recent()] == ["slow.1"]
