"""Calling a tool from asyncio: progress, cancellation, errors as data, and news of jobs."""

import asyncio
import json
import logging
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec

from ttyhelm.api.errors import Error
from ttyhelm.client.jobs import finished_jobs
from ttyhelm.tools.context import Cancelled, Context, Scope
from ttyhelm.tools.tool import FinishedJob, Tool, brief

log = logging.getLogger(__name__)

OnProgress = Callable[[float, str | None], Awaitable[None]]  # takes the seconds so far, and the latest line

_PROGRESS_S = 1.0
_CANCEL_AGAIN_S = 3.0  # a run that has heard its interrupt answers sooner
_MAX_MESSAGE = 2000

# The daemon words its hints for the command line.
_HINTS = {
    r"`wt session start [^`]*--like ([^`]+)`": r"terminal_open(session=NAME, like='\1')",
    r"`wt session start[^`]*`": "terminal_open",
    r"`wt (session list|status)[^`]*`": "terminal_list",
    r"`wt session stop[^`]*`": "terminal_close",
    r"`wt interrupt[^`]*`": "terminal_send(keys=['C-c'])",
    r"`wt (send|wait|snapshot)[^`]*`": r"terminal_\1",
    r"`wt crew peek [^`]*--wait`": "crew_peek(wait=true)",
    r"`wt (job|crew) (\w+)[^`]*`": r"\1_\2",
    r"`wt (login|attach)[^`]*`": r"\g<0> (the user must do this)",
    r"--adopt-shell": "adopt_shell",
    r"--(force|site|cwd)\b": r"`\1`",
    r"pass -r\b": "pass `recursive`",
    r"with -s\b": "with `session`",
}


async def call_tool(
    tool: Tool, scope: Scope, arguments: Mapping[str, Any], on_progress: OnProgress | None = None
) -> dict[str, Any]:
    """The result's fields, or `error` with a code, message and hint. Cancelling the task ends the call."""
    context, started = Context(scope), time.monotonic()
    thread = ThreadPoolExecutor(1)  # in a shared pool, long waits would keep a Ctrl-C from its turn
    work = thread.submit(_answer, tool, context, arguments)
    thread.shutdown(wait=False)
    answer = asyncio.wrap_future(work)
    try:
        while not answer.done():
            await asyncio.wait([answer], timeout=_PROGRESS_S)
            if on_progress and not answer.done():
                await on_progress(time.monotonic() - started, context.progress and brief(context.progress))
        return answer.result()
    finally:
        answer.cancel()
        _cancel(context, work)


def _cancel(context: Context, work: Future[dict[str, Any]]) -> None:
    if not work.done():
        context.client.cancel()
        asyncio.get_running_loop().call_later(_CANCEL_AGAIN_S, _cancel, context, work)


def _answer(tool: Tool, context: Context, arguments: Mapping[str, Any]) -> dict[str, Any]:
    try:
        fields = msgspec.to_builtins(tool.run(context, arguments))
    except Error as error:
        fields = _failure(error)
    except Cancelled:
        raise
    except Exception as error:
        log.exception("%s failed", tool.name)
        fields = _failure(Error(f"{tool.name} failed: {error}", "look at the terminal before you try again"))
    if context.notices:
        fields["notices"] = context.notices
    with suppress(Error):  # the news keeps until the next call
        if news := [FinishedJob(job.job, job.state, job.exit_code) for job in finished_jobs(context.client)]:
            fields["finished_jobs"] = msgspec.to_builtins(news)
    # A file's name need not be UTF-8, and what a model is sent must be.
    sendable: dict[str, Any] = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    return sendable


def _failure(error: Error) -> dict[str, Any]:
    hint = brief(error.hint, _MAX_MESSAGE)
    for command, tool in _HINTS.items():
        hint = re.sub(command, tool, hint)
    return {"error": error.as_dict() | {"message": brief(error.message, _MAX_MESSAGE), "hint": hint}}
