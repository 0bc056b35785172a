"""Commands that go on while the test does something else."""

from tests.support.screens import wait_line
from tests.support.waiting import wait_until
from ttyhelm.api.requests import RunCommand
from ttyhelm.client.link import Client


def leave_running(session, command, *, showing=None):
    """Starts a command, and gives its result so far, after the line `showing` if one is named.

    A short timeout on `run` is no way to do this: it also bounds the wait for the shell's prompt and its
    greeting, which a busy machine can outlast.
    """
    earlier = len(session.log())
    with Client().exchange(RunCommand(session=session.name, command=command)):
        (entry,) = wait_until(lambda: session.log()[earlier:], lambda: f"a run in {session.status()}")
    if showing:
        wait_line(session, showing)
    result = session.wait_done(entry.run, timeout=0.01)
    assert result.state == "running", result
    return result


def leave_at(gate, session, then="true"):
    """Starts a command that stands at the gate, and does `then` once that is opened."""
    leave_running(session, f"{gate}; {then}")
    gate.wait_reached()
