"""Leading other coding agents."""

import os
from collections.abc import Mapping, Sequence

from ttyhelm.api import crew
from ttyhelm.api.crew import SEAT_TIMEOUT_S, TURN_TIMEOUT_S, Dismissal, MemberInfo, Pane, PaneDiff, TurnResult
from ttyhelm.api.errors import BadRequest
from ttyhelm.api.jobs import JobInfo, JobOutput
from ttyhelm.api.record import Request, Result
from ttyhelm.client import jobs
from ttyhelm.client.link import Client
from ttyhelm.paths import workspace_of

_PANE_GONE = "the daemon went away and the pane has ended, so the message may have been taken"


class Crew:
    """The panes of this repository. A timeout of None or 0 never ends; any other stops only the waiting.

    crew = ttyhelm.Crew()
    pane = crew.seat("codex").pane
    print(crew.send(pane, "Review my last commit.").reply)
    """

    def __init__(self, client: Client | None = None) -> None:
        self._client = client or Client()

    def members(self) -> list[MemberInfo]:
        return self._client.call(crew.ListMembers(path=os.environ.get("PATH", "")))

    def panes(self) -> list[Pane]:
        return self._client.call(crew.ListPanes())

    def seat(
        self,
        member: str,
        *,
        worktree: bool = False,
        cwd: str | os.PathLike[str] | None = None,
        name: str | None = None,
        args: Sequence[str] = (),
        resume: bool = False,
        env: Mapping[str, str] | None = None,
        record: bool = False,
        timeout: float | None = SEAT_TIMEOUT_S,
    ) -> Pane:
        """Starts a member in a new pane. Returns once its screen has settled, which may be on a dialog.

        `worktree` gives it a branch and a checkout of its own. `resume` brings back the latest conversation
        of this member, or of the pane `name`, in the directory that it had.
        """
        if isinstance(args, str):
            raise BadRequest("`args` is one string", "give a list of words")
        here = self._client.directory
        request = crew.SeatMember(
            member=member,
            env=dict(os.environ if env is None else env),
            cwd=None if cwd is None else str(here / cwd),
            origin=str(workspace_of(here)),
            worktree=worktree,
            name=name,
            args=list(args),
            resume=resume,
            record=record,
            timeout=timeout,
        )
        return self._client.call(request)

    def send(
        self,
        pane: str,
        message: str,
        *,
        background: bool = False,
        as_command: bool = False,
        timeout: float | None = TURN_TIMEOUT_S,
    ) -> TurnResult:
        """Submits the message once, or raises. An empty one presses Enter.

        Check the result's `failed`: the `reply` of a turn that failed is only what was on the screen.
        """
        request = crew.SendMessage(
            pane=pane, message=message, background=background, as_command=as_command, timeout=timeout
        )
        return self._call_once(request) if message else self._client.call(request)

    def answer(self, pane: str, option: str, *, timeout: float | None = TURN_TIMEOUT_S) -> TurnResult:
        """Picks an option of the open dialog, and waits for the rest of the turn."""
        return self._client.call(crew.AnswerDialog(pane=pane, option=option, timeout=timeout))

    def peek(self, pane: str, *, wait: float | None = None) -> TurnResult:
        """The screen, and the latest turn. `wait` is how many seconds to wait while it works."""
        return self._client.call(crew.PeekPane(pane=pane, wait=wait))

    def diff(self, pane: str, *paths: str, last_turn: bool = False) -> PaneDiff:
        """What the member has changed, committed or not. `paths` start at its checkout's root."""
        return self._client.call(crew.DiffPane(pane=pane, paths=list(paths), last_turn=last_turn))

    def dismiss(self, pane: str) -> Dismissal:
        """Ends the member. A worktree that holds any work stays, and `kept` says so."""
        return self._client.call(crew.DismissPane(pane=pane))

    def broadcast(
        self, message: str, *, background: bool = False, timeout: float | None = TURN_TIMEOUT_S
    ) -> list[TurnResult]:
        """Sends a message to each live pane. A result has `error` if it was not taken; see also `failed`."""
        return self._call_once(crew.Broadcast(message=message, background=background, timeout=timeout))

    def job_output(self, job: str, *, wait: float | None = None) -> JobOutput:
        """Reads a background turn. Its `output` is the reply."""
        return jobs.job_output(self._client, job, wait=wait)

    def kill_job(self, job: str) -> JobInfo:
        return jobs.kill_job(self._client, job)

    def _call_once(self, request: Request[Result]) -> Result:
        """Sends a message through any change of daemon. By its token, the next one knows it again."""
        vars(request)["token"] = os.urandom(8).hex()
        return self._client.call_through_restart(request, if_gone=_PANE_GONE)
