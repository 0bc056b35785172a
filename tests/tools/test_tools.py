"""The tools with no MCP server round them, as another agent would use them."""

import asyncio

import pytest

from tests.support.waiting import wait_until
from ttyhelm.api.errors import BadRequest
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.runs import terminal_run
from ttyhelm.tools.tool import Effect, Result, tool


@pytest.mark.parametrize("each", all_tools(), ids=lambda each: each.name)
def test_a_tool_is_short_to_read_and_takes_only_what_it_names(each, tmp_path):
    assert 10 < len(each.description) < 100
    assert each.input_schema["type"] == "object"
    with pytest.raises(BadRequest, match="unknown field `colour`"):
        each.run(Context(Scope("test", tmp_path)), {"colour": "red"})


def test_a_tool_is_a_plain_function(wt, term):
    assert terminal_run.function(Context(Scope("test", wt.cwd)), "echo hello").output == "hello\n"


def test_a_fault_in_a_tool_is_an_error_result(wt):
    @tool(Effect.READS)
    def broken(context: Context) -> Result:
        raise KeyError("oops")

    error = asyncio.run(call_tool(broken, Scope("test", wt.cwd), {}))["error"]
    assert (error["code"], error["message"]) == ("internal", "broken failed: 'oops'")


def test_no_command_outlasts_a_cancellation_however_early(wt, term):
    arguments = {"command": "sleep 1000", "session": term.name}

    async def cancel_after(seconds):
        call = asyncio.create_task(call_tool(terminal_run, Scope("test", wt.cwd), arguments))
        await asyncio.sleep(seconds)
        call.cancel()
        await asyncio.wait([call])
        await asyncio.to_thread(wait_until, is_free, "the shell to be free")

    def is_free():
        term.wait_quiet(0.1)
        return term.status().running is None

    term.run("true")
    for step in range(8):
        asyncio.run(cancel_after(step / 2000))
        assert term.run("echo free").output == "free\n"
