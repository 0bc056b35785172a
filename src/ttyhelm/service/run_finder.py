"""Finds a run, however old it is, and whichever of a name's sessions it was in."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound, StatusUnknown
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.operations import Run, RunBook
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.service.registry import Registry

_PRUNED_HINT = (
    step("log") + " lists the runs that are left; the `[journal]` settings say how long they are kept"
)


def is_number(text: str) -> bool:
    """Whether it may be a run's. `int` refuses thousands of digits."""
    return text.isdecimal() and len(text) < 20


class RunFinder:
    """One request's way to find runs. It reads each journal at most once, off the event loop."""

    def __init__(self, registry: Registry, caller: Caller) -> None:
        self._registry = registry
        self._caller = caller
        self._sessions: dict[str, Session | None] = {}
        self._books: dict[str, RunBook] = {}

    async def by_number(self, name: str, number: int) -> tuple[Session, Run]:
        """Finds a run by the number that `wt log` shows."""
        live = self._registry.live.get(name)
        if live and number > (live.header.runs_before or 0):
            header = self._registry.find(name, self._caller).header
        else:
            headers = [journal.header for journal in await self._registry.journals(name, self._caller)]
            header = next(
                (each for each in reversed(headers) if (each.runs_before or 0) < number), headers[0]
            )
        if found := await self._find(header.id, number - (header.runs_before or 0)):
            return await self.behind(*found)
        raise NotFound(f"session {name!r} has no run {number}", step("log") + " lists its runs")

    async def by_id(self, run_id: str) -> tuple[Session, Run]:
        return await self.behind(*await self.exactly(run_id))

    async def behind(self, session: Session, run: Run, *, wait: bool = True) -> tuple[Session, Run]:
        """The run itself, or for a launch its job. Without `wait`, one on its way counts as running."""
        if run.kind != "launch":
            return session, run
        if wait:
            await session.console.changed.until(lambda: not run.is_moving)
        if run.moved_to:
            return await self.exactly(run.moved_to)
        if run.is_moving:
            return session, replace(run, state="running", start=None, took_s=None)
        error = run.error or StatusUnknown("the job was not seen to start", "check before you start it again")
        return session, replace(run, state="lost", start=None, took_s=run.duration_s, error=error)

    async def exactly(self, run_id: str) -> tuple[Session, Run]:
        session_id, _, serial = run_id.partition(".")
        found = (
            await self._find(session_id, int(serial)) if is_number(serial) and session_id.isalnum() else None
        )
        if not found or not self._caller.reaches(found[0].header.name, found[0].header.workspace):
            raise NotFound(f"there is no run {run_id!r}, or its journal has been pruned", _PRUNED_HINT)
        return found

    async def by_approval(self, session_id: str, approval: str) -> tuple[Session, Run] | None:
        def pick(book: RunBook) -> Run | None:
            runs = book.by_serial.values()
            return next((run for run in runs if run.approval == approval and run.kind != "internal"), None)

        found = await self._pick(session_id, pick)
        return found and await self.behind(*found)

    async def _find(self, session_id: str, serial: int) -> tuple[Session, Run] | None:
        return await self._pick(session_id, lambda book: book.by_serial.get(serial))

    async def _pick(
        self, session_id: str, pick: Callable[[RunBook], Run | None]
    ) -> tuple[Session, Run] | None:
        """Looks among the runs in memory, and then among all that the journal has."""
        if session_id not in self._sessions:
            self._sessions[session_id] = await self._registry.find_exactly(session_id)
        if not (session := self._sessions[session_id]):
            return None
        if run := pick(session.runs):
            return session, run
        if session_id not in self._books:
            self._books[session_id] = (
                await asyncio.to_thread(Ledger.replay, session.journal, keep_all=True)
            ).runs
        return (session, run) if (run := pick(self._books[session_id])) else None
