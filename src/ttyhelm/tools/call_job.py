"""A tool call that outlasted its client's patience, and goes on as a job."""

import secrets
import time
from concurrent.futures import Future, wait
from typing import Any, Protocol

from ttyhelm.api.jobs import JobOutput, JobState

CANCEL_AGAIN_S = 3.0  # a run that has heard its interrupt answers sooner


class Cancellable(Protocol):
    """What a job needs of its call's context."""

    progress: str | None

    @property
    def was_cancelled(self) -> bool: ...

    def cancel(self) -> None: ...


class CallJob:
    """A tool call as a job. It is a thread here: the daemon does not know it, and it ends with the server."""

    def __init__(self, tool: str, session: str, context: Cancellable, work: Future[dict[str, Any]]) -> None:
        self.id = f"call-{secrets.token_hex(3)}"
        self.announced = False
        self._tool = tool
        self._session = session
        self._context = context
        self._work = work
        self._started_at = time.time()

    def wait(self, seconds: float) -> None:
        wait([self._work], seconds)

    def kill(self) -> None:
        while not self._work.done():
            self._context.cancel()
            self.wait(CANCEL_AGAIN_S)

    def info(self) -> JobOutput:
        """Once the call has returned, `details` is its result, or its error."""
        is_over = self._work.done()
        result = self._work.result() if is_over and not self._work.exception() else None
        error = result and result.get("error")
        state: JobState = "done" if is_over else "running"
        exit_code, reason = None, None
        if is_over and self._context.was_cancelled and (error or not result):
            state, result = "killed", None  # the error is only that of its closed connection
        elif error:
            exit_code, reason = 255, f"{self._tool} failed: {error['message']}"
        elif result:
            exit_code, reason = result.get("exit_code"), f"{self._tool} has returned: `details` is its result"
        return JobOutput(
            job=self.id,
            kind="call",
            session=self._session,
            command=self._tool,
            started_at=self._started_at,
            state=state,
            exit_code=exit_code,
            reason=reason,
            details=result,
            output="" if is_over else self._context.progress or "",
            truncated=False,
            omitted_bytes=0,
        )
