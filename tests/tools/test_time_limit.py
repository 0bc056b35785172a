"""Under a time limit every call returns, and what it began goes on."""

import asyncio
import threading

import pytest

import ttyhelm
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.api.errors import NotFound
from ttyhelm.tools import runs
from ttyhelm.tools.calls import TimeLimit, call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.tool import Effect, Result, tool

TOOLS = {each.name: each for each in all_tools()}
SHORT_WAITS = TimeLimit(0.1, 900, 900)
SOON_A_JOB = TimeLimit(900, 900, 0.1)


@pytest.fixture
def scope(wt):
    return Scope("test", wt.cwd)


@pytest.fixture
def term(call):
    return ttyhelm.session(call("terminal_open")["session"])


@pytest.fixture
def call(scope):
    def call(chosen, limit=None, **arguments):
        chosen = TOOLS.get(chosen, chosen)
        answer = call_tool(chosen, scope, arguments, limit=limit)
        return asyncio.run(asyncio.wait_for(answer, PATIENCE_S))

    return call


def test_waits_end_whatever_timeout_was_asked_for(call, term, gate):
    term.run("true")
    ran = call("terminal_run", SHORT_WAITS, command=f"{gate}; echo built", timeout=7200)
    assert ran["state"] == "running" and "whatever `timeout`" in ran["notices"][0]
    assert call("terminal_wait", SHORT_WAITS, text="never", timeout=900)["matched"] is False
    gate.open()
    assert call("terminal_wait").items() >= {"output": "built\n", "exit_code": 0}.items()

    job = call("terminal_run", command="sleep 900", run_in_background=True)["job"]
    assert call("job_output", SHORT_WAITS, job=job, wait=True, timeout=900)["state"] == "running"


def test_a_run_whose_timeout_began_late_is_left_running(call, term, gate):
    """As after an approval: the daemon's timeout is far off when the call's time is up."""

    @tool(Effect.ANYTHING)
    def late(context: Context) -> runs.Ran:
        show = context.show_output

        def use_up_the_time(output):
            context.client.deadline = 1
            context.client.stop_following()
            show(output)

        context.show_output = use_up_the_time
        return runs.terminal_run.run(context, {"command": f"echo a; {gate}; echo b", "timeout": 900})

    assert call(late).items() >= {"state": "running", "output": "a\n"}.items()
    gate.open()
    assert call("terminal_wait").items() >= {"output": "b\n", "exit_code": 0}.items()


def test_a_transfer_goes_on_as_a_job(call, term, gate, wt):
    (wt.cwd / "data").write_text("data")
    holder = wt.spawn("run", "-s", term.name, "--", gate)  # the transfers queue behind it
    gate.wait_reached()
    kept, killed = (call("file_upload", SOON_A_JOB, local="data", remote=name) for name in ("kept", "killed"))
    assert kept["state"] == "running" and kept["job"] in kept["next"]
    assert call("job_output", SHORT_WAITS, job=kept["job"], wait=True, timeout=900)["state"] == "running"
    assert call("job_kill", job=killed["job"])["state"] == "killed"
    gate.open()
    ended = call("job_output", job=kept["job"], wait=True)
    assert (ended["state"], ended["details"]["verified"], holder.wait(PATIENCE_S)) == ("done", True, 0)
    assert term.run("ls").output.split() == ["data", "kept"]
    assert [job["state"] for job in call("job_list")["jobs"]] == ["done", "killed"]


def test_a_job_that_fails_is_announced_as_failed(call):
    go_on = threading.Event()

    @tool(Effect.READS)
    def slow(context: Context) -> Result:
        go_on.wait(PATIENCE_S)
        raise NotFound("no such file", "look again")

    job = call(slow, SOON_A_JOB)["job"]
    go_on.set()
    news = wait_until(lambda: call("terminal_list").get("finished_jobs"), "the job's end")
    assert news == [{"job": job, "state": "done", "exit_code": 255}]
    read = call("job_output", job=job)
    assert read["details"]["error"]["code"] == "not_found" and "finished_jobs" not in read
