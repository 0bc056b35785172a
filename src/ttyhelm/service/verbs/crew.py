"""The crew, and the kind of job that is a member's turn."""

import asyncio
import math
from typing import Any, cast

from ttyhelm.api import crew as api
from ttyhelm.api.advice import step
from ttyhelm.api.crew import MemberInfo, Pane, TurnResult
from ttyhelm.api.errors import BadRequest, Error, NotFound
from ttyhelm.api.jobs import JobInfo, JobState, ReadJob
from ttyhelm.api.results import OperationInfo
from ttyhelm.crew import answers, changes, submission, waits
from ttyhelm.crew.crew import SEATS
from ttyhelm.crew.git import repository_of
from ttyhelm.crew.seat import Seat
from ttyhelm.crew.turns import TURN_MARK, Turn
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.session import Session
from ttyhelm.service.call import Call, handler
from ttyhelm.service.jobs import Job
from ttyhelm.service.verbs.jobs import KINDS, job_info

_MAX_PATHS = 1000
_RECOVERED_S = 15.0
_SUMMARY_CHARACTERS = 200
_NO_REPLY = "its pane has ended, and replies are not kept"
_TURN_FIELDS = (
    "id", "pane", "submitted", "cancelled", "failed", "reply_source", "question", "options", "changed_files",
    "notices",
)  # fmt: skip


@handler
async def list_members(call: Call, request: api.ListMembers) -> list[MemberInfo]:
    return [member.info(request.path) for member in call.services.crew.roster.values() if member.enabled]


@handler
async def list_panes(call: Call, request: api.ListPanes) -> list[Pane]:
    return [seat.pane() for seat in call.services.crew.seats(call.caller.workspace)]


@handler
async def send(call: Call, request: api.SendMessage) -> TurnResult:
    return await _send(call, _seat(call, request), request)


@handler
async def answer(call: Call, request: api.AnswerDialog) -> TurnResult:
    seat = _seat(call, request)
    turn, offset = seat.book.open, seat.console.offset
    await call.services.shielded.run(answers.choose(seat, call.caller, request.option))
    return await _after_keys(seat, turn, offset, deadline_in(request.timeout))


@handler
async def peek(call: Call, request: api.PeekPane) -> TurnResult:
    seat = _seat(call, request)
    if seat.cut_off and seat.cut_off.state == "submitting":
        await waits.until_typed(seat, deadline_in(_RECOVERED_S))
    if request.wait is not None:
        deadline = deadline_in(request.wait)
        await waits.until_typed(seat, deadline)
        await _wait(seat, seat.book.open, deadline)
    return seat.result(seat.latest_turn())


@handler
async def diff(call: Call, request: api.DiffPane) -> api.PaneDiff:
    return await diff_of(_seat(call, request), request.paths or [], last_turn=request.last_turn)


async def diff_of(seat: Seat, paths: list[str], *, last_turn: bool) -> api.PaneDiff:
    if not seat.trees:
        message = f"{seat.name} was not seated in a git repository, so its changes are not known"
        raise BadRequest(message, "seat it in one")
    if len(paths) > _MAX_PATHS or not all(each and "\0" not in each for each in paths):
        raise BadRequest(
            f"give up to {_MAX_PATHS} paths, and no empty one", "name them from the checkout's root"
        )
    return await changes.diff(
        seat.trees, seat.placement, seat.book.turns, seat.neighbours(), paths, last_turn=last_turn
    )


@handler
async def broadcast(call: Call, request: api.Broadcast) -> list[TurnResult]:
    if not request.message:
        raise BadRequest("an empty message would press Enter in every dialog", "write some text")

    async def send_to(seat: Seat) -> TurnResult:
        try:
            return await _send(call, seat, api.SendMessage(pane=seat.name, **request.as_dict()))
        except Error as error:
            return TurnResult(**seat.pane().as_dict(), submitted=False, error=error.as_dict())

    if not (
        live := [seat for seat in call.services.crew.seats(call.caller.workspace) if not seat.console.ending]
    ):
        raise NotFound("this workspace has no live pane", "start one with " + step("crew_seat"))
    return await asyncio.gather(*map(send_to, live))


def _seat(call: Call, request: api.PaneRequest[Any]) -> Seat:
    return call.services.crew.find(request.pane, call.caller.workspace)


async def _send(call: Call, seat: Seat, request: api.SendMessage) -> TurnResult:
    deadline = deadline_in(request.timeout)
    if request.background and not call.registry.settings.last_good.crew.background:
        raise BadRequest(
            "background turns are turned off", "send it in the foreground, or set crew.background"
        )
    if not request.message:
        if request.background:
            raise BadRequest("an empty message only presses Enter", "send it in the foreground")
        open_turn, offset = seat.book.open, seat.console.offset
        await answers.press_enter(seat, call.caller)
        return await _after_keys(seat, open_turn, offset, deadline)
    if "\n" in request.message.strip() and not (seat.console.ending or seat.console.screen.bracketed_paste):
        call.channel.notify(f"{seat.name} takes no pastes, so the message's lines are joined with spaces")
    turn, job = await call.services.shielded.run(_submit(call, seat, request))
    if not job:
        await waits.follow(seat, turn, deadline)
    result = seat.result(turn)
    result.job = job.id if job else None
    return result


async def _submit(call: Call, seat: Seat, request: api.SendMessage) -> tuple[Turn, Job | None]:
    if turn := seat.book.sent_with(request.token):  # its sender lost the last daemon
        if turn.state == "submitting":
            await waits.until_typed(seat, math.inf)
        if not turn.submitted:
            raise submission.refusal(seat, turn)
    else:
        turn = await submission.submit(
            seat, call.caller, request.message, as_command=request.as_command, token=request.token
        )
    if not request.background:
        return turn, None
    jobs, header = call.services.jobs, seat.session.header
    listed = (job for job in jobs.of(call.caller) if _turn_id(job) == turn.id)
    return turn, next(listed, None) or jobs.add("turn", call.caller, header, turn.number, turn.message)


async def _wait(seat: Seat, turn: Turn | None, deadline: float) -> None:
    await (waits.follow(seat, turn, deadline) if turn else waits.settle(seat, deadline))


async def _after_keys(seat: Seat, turn: Turn | None, offset: int, deadline: float) -> TurnResult:
    """Waits for what keys pressed at `offset` set going, which may be work that a person asked for."""
    await _wait(seat, turn, deadline)
    result = seat.result(turn)
    result.submitted = True
    if not turn and seat.reports.has_worked_since(offset):
        result.reason = seat.failure_since(offset)
        result.failed = bool(result.reason)
    return result


async def turn_info(call: Call, turn_id: str) -> OperationInfo:
    """Where a turn stands. The journal tells of one whose pane this daemon does not have."""
    session_id, _, digits = turn_id.partition(TURN_MARK)
    seat, number = SEATS.get(session_id), int(digits) if digits.isdecimal() else 0
    session: Session | None = seat.session if seat else None
    if not session and session_id.isalnum():
        session = await call.registry.find_exactly(session_id)
    is_ours = session and repository_of(session.header.workspace) == repository_of(call.caller.workspace)
    is_ours = is_ours or seat in call.services.crew.seats(call.caller.workspace)
    if not session or not is_ours or not (last := session.ledger.turns.get(number)):
        message = f"this workspace has no turn {turn_id[:80]!r}, or its journal has been pruned"
        raise NotFound(message, "give the `id` from the result of a message")
    info = OperationInfo(
        id=turn_id, kind="turn", session=session.header.name, command="", state=last.state, reason=last.reason
    )
    if seat and (turn := seat.book.find(number)):
        result = seat.result(turn)
        info.command, info.reason = turn.message[:_SUMMARY_CHARACTERS], result.reason
        if turn.state == "running" and waits.is_stuck(seat):
            certainty = "is" if result.state == "blocked" else "may be"
            info.state, info.reason = "blocked", f"a dialog {certainty} open in {seat.name}"
    elif last.state == "cancelling":
        info.state = "killed"
    elif last.state in ("submitting", "running"):
        info.state, info.reason = "lost", "its pane ended while no daemon was watching"
    return info


async def turn_job_info(call: Call, job: Job) -> OperationInfo:
    try:
        info = await turn_info(call, _turn_id(job))
    except NotFound:
        info = OperationInfo(
            id="", kind=job.kind, session=job.session, command="", state="lost", reason=_NO_REPLY
        )
    info.id, info.command = job.id, job.command
    if info.state == "cancelling":
        info.state = "killed"
    return info


def _turn_id(job: Job) -> str:
    return f"{job.session_id}{TURN_MARK}{job.number}"


class TurnJob:
    """The kind of job that is a member's turn, sent in the background."""

    async def describe(self, call: Call, job: Job) -> JobInfo:
        if not (found := self._find(job)):
            return await self._describe_past(call, job)
        seat, turn = found
        result = seat.result(turn)
        details = {name: getattr(result, name) for name in _TURN_FIELDS} | {"pane_state": result.state}
        if turn.finished or turn.cancelled:
            details |= {"question": None, "options": None}
            state: JobState = "killed" if turn.cancelled else "failed" if result.failed else "done"
            return job_info(job, state, incomplete=turn.incomplete, reason=turn.reason, details=details)
        reason = f"a dialog is open in {seat.name}" if result.state == "blocked" else None
        asks = {"waiting": bool(reason), "question": result.question}
        return job_info(job, "running", reason=reason, details=details, **asks)

    async def read(self, call: Call, job: Job, request: ReadJob, deadline: float) -> JobInfo:
        if not (found := self._find(job)):
            return await self.describe(call, job)
        seat, turn = found
        if not turn.cancelled:
            await waits.follow(seat, turn, deadline)
        info = await self.describe(call, job)
        if turn.reply:
            await call.channel.send_data(f"{turn.reply}\n".encode(errors="replace"))
        return info

    async def kill(self, call: Call, job: Job) -> None:
        if found := self._find(job):
            seat, turn = found
            await submission.cancel(seat, call.caller, turn)

    async def _describe_past(self, call: Call, job: Job) -> JobInfo:
        if not job.result:
            past = await turn_job_info(call, job)
            state, lacks_reply = cast(JobState, past.state), past.state in ("done", "failed")
            reason = _NO_REPLY if state == "done" else past.reason
            job.result = job_info(job, state, incomplete=lacks_reply, reason=reason).as_dict()
        return JobInfo(**job.result)

    def _find(self, job: Job) -> tuple[Seat, Turn] | None:
        seat = SEATS.get(job.session_id)
        return (seat, turn) if seat and (turn := seat.book.find(job.number)) else None


KINDS["turn"] = TurnJob()
