"""Calling a tool from asyncio: progress, a time limit, cancellation, errors as data, and news of jobs."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import msgspec

from ttyhelm.api.errors import Error
from ttyhelm.tools.advice import for_model
from ttyhelm.tools.call_job import CANCEL_AGAIN_S, CallJob
from ttyhelm.tools.context import Cancelled, Context, Scope
from ttyhelm.tools.job_news import job_news
from ttyhelm.tools.tool import WAIT_S, Tool, brief

log = logging.getLogger(__name__)

Json = TypeVar("Json")
OnProgress = Callable[[float, str | None], Awaitable[None]]  # takes the seconds so far, and the latest line

_PROGRESS_S = 1.0
_MAX_MESSAGE = 2000
_PLACES = {"truncated": -2, "run": -1, "notices": 1, "next": 2}  # in a result; other fields keep their order


class TimeLimit(NamedTuple):
    """Seconds from a call's start. A client cancels a call that takes too long, just as a person would."""

    waits_end: float = WAIT_S
    following_ends: float = WAIT_S + 2
    becomes_job: float = WAIT_S + 5


async def call_tool(
    tool: Tool,
    scope: Scope,
    arguments: Mapping[str, Any],
    on_progress: OnProgress | None = None,
    limit: TimeLimit | None = None,
) -> dict[str, Any]:
    """The result's fields, or `error` with a code, message and hint. Cancelling the task ends the call.

    With a limit, waits are cut to fit it, and work that cannot be cut, such as a transfer, becomes a job.
    """
    context, started = Context(scope), time.monotonic()
    context.client.deadline = started + limit.waits_end if limit else None
    thread = ThreadPoolExecutor(1)  # in a shared pool, long waits would hold up a Ctrl-C
    work = thread.submit(_answer, tool, context, arguments)
    thread.shutdown(wait=False)
    answer, is_following = asyncio.wrap_future(work), True
    try:
        while not (await asyncio.wait([answer], timeout=_PROGRESS_S))[0]:
            spent = time.monotonic() - started
            if limit and is_following and spent >= limit.following_ends:
                is_following = False
                context.client.stop_following()
            elif limit and spent >= limit.becomes_job:
                return _as_job(tool, context, arguments, work)
            if on_progress:
                await on_progress(spent, context.progress and brief(context.progress))
        return answer.result()
    finally:
        answer.cancel()
        if not context.is_job:
            _cancel(context, work)


def _as_job(
    tool: Tool, context: Context, arguments: Mapping[str, Any], work: Future[dict[str, Any]]
) -> dict[str, Any]:
    context.is_job, context.client.deadline = True, None
    job = CallJob(tool.name, str(arguments.get("session") or ""), context, work)
    context.scope.call_jobs[job.id] = job
    hint = (
        f"this call goes on as a job, so do not repeat it: job_output(job='{job.id}', wait=true) gives its "
        "result, and job_kill stops it"
    )
    notices = {"notices": _sendable(context.notices)} if context.notices else {}
    return {"state": "running", "job": job.id, "next": hint} | notices


def _cancel(context: Context, work: Future[dict[str, Any]]) -> None:
    if not work.done():
        context.cancel()
        asyncio.get_running_loop().call_later(CANCEL_AGAIN_S, _cancel, context, work)


def _answer(tool: Tool, context: Context, arguments: Mapping[str, Any]) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = msgspec.to_builtins(tool.run(context, arguments))
    except Error as error:
        fields = _failure(error)
    except Cancelled:
        raise
    except Exception as error:
        log.exception("%s failed", tool.name)
        fields = _failure(Error(f"{tool.name} failed: {error}", "look at the terminal before you try again"))
    deadline = context.client.deadline
    if "timeout" in arguments and context.client.was_cut_short and deadline and time.monotonic() >= deadline:
        limit = context.once(f"one call waits {WAIT_S:g} s at most, whatever `timeout` is")
        context.notices += [limit] if limit else []
    if context.notices:
        fields["notices"] = context.notices
    if not context.is_job:  # a job's result may never be read
        fields |= job_news(context)
    return _sendable(dict(sorted(fields.items(), key=lambda field: _PLACES.get(field[0], 0))))


def _sendable(value: Json) -> Json:
    """A file's name need not be UTF-8, and what a model is sent must be."""
    sendable: Json = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return sendable


def _failure(error: Error) -> dict[str, Any]:
    hint = brief(for_model(error.advice), _MAX_MESSAGE)
    return {"error": error.as_dict() | {"message": brief(error.message, _MAX_MESSAGE), "hint": hint}}
