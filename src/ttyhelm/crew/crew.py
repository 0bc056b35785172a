"""The daemon's panes. One that has exited stays, with its last screen, until it is dismissed."""

import asyncio
import logging
import math
import shutil
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from ttyhelm.api.advice import step
from ttyhelm.api.crew import MemberInfo
from ttyhelm.api.errors import Exists, NotFound
from ttyhelm.config import Settings, SettingsFile
from ttyhelm.crew import submission
from ttyhelm.crew.changes import Neighbour
from ttyhelm.crew.git import off_loop, repository_of
from ttyhelm.crew.placements import Placement, Placements
from ttyhelm.crew.replies import Inbox
from ttyhelm.crew.roster import Member, roster
from ttyhelm.crew.seat import Seat
from ttyhelm.crew.turns import TurnBook
from ttyhelm.journal.archive import Archive
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.session import Session
from ttyhelm.transports.shielded_tasks import ShieldedTasks

_KEPT_EXITED = 50
_SEARCH_S = 2.0

SEATS: WeakValueDictionary[str, Seat] = WeakValueDictionary()  # by session id, while a Crew keeps them

log = logging.getLogger(__name__)


class _Search(NamedTuple):
    """Which members were found on one PATH, and when."""

    settings: Settings
    at: float
    members: list[MemberInfo]


class Crew:
    """All of the daemon's panes by name, each with a task that watches it."""

    def __init__(self, directory: Path, settings: SettingsFile) -> None:
        self._directory = directory
        self._settings = settings
        self.placements = Placements(directory.with_name("seats"))
        self._listed: dict[str, Seat] = {}
        self._exited: list[Seat] = []  # dismissed ones too: their jobs are still read
        self._watchers = ShieldedTasks()
        self._searches: dict[str, _Search] = {}
        self.seating = asyncio.Lock()
        self.on_change: Callable[[], None] = lambda: None
        self.on_seat_change: Callable[[Seat], None] = lambda _: None

    @property
    def roster(self) -> dict[str, Member]:
        return roster(self._settings.last_good.crew)

    def available(self, path: str) -> list[MemberInfo]:
        """The page asks with every change, so a search of the PATH is good for a moment."""
        settings, now = self._settings.last_good, time.monotonic()
        found = self._searches.get(path)
        if not found or found.settings is not settings or now - found.at > _SEARCH_S:
            members = [member.info(path) for member in self.roster.values() if member.enabled]
            self._searches[path] = found = _Search(settings, now, members)
        return found.members

    def seats(self, workspace: str | None = None) -> list[Seat]:
        """All of them, or those of a workspace and of the other worktrees of its repository."""
        if workspace is None:
            return list(self._listed.values())
        repository = repository_of(workspace)
        return [
            seat
            for seat in self._listed.values()
            if seat.placement.repository == repository or seat.session.header.workspace == workspace
        ]

    def find(self, pane: str, workspace: str | None) -> Seat:
        """A member's id will do where it has one pane."""
        here = self.seats(workspace)
        found = [seat for seat in here if seat.name == pane] or [
            seat for seat in here if seat.member.id == pane
        ]
        if len(found) != 1:
            names = ", ".join(seat.name for seat in here)
            hint = f"name one of: {names}" if names else "start one with " + step("crew_seat")
            raise NotFound(f"this workspace has no pane {pane!r}", hint)
        return found[0]

    def choose_name(
        self, member: Member, wanted: str | None, earlier: Placement | None, taken: Collection[str]
    ) -> str:
        """A name for a new pane. A member that is resumed gets its old one, if that is free."""
        used = {*taken, *(name for name, seat in self._listed.items() if seat.placement is not earlier)}
        if wanted in used:
            hint = "choose another name, or end a pane with " + step("crew_dismiss")
            raise Exists(f"a session or a pane has the name {wanted!r}", hint)
        numbered = (f"{member.id}-{number}" for number in count(1))
        return next(
            name for name in chain([wanted, earlier and earlier.name], numbered) if name and name not in used
        )

    def prepare(self, name: str) -> Path:
        """The empty directory for a new pane's hooks."""
        shutil.rmtree(self._directory / name, ignore_errors=True)
        (hooks := self._directory / name / "hooks").mkdir(mode=0o700, parents=True)
        return hooks

    def adopt(self, session: Session) -> Seat:
        held = ExitStack()
        held.enter_context(session)
        name, member_id = session.header.name, session.header.member or ""
        member = self.roster.get(member_id) or Member(id=member_id, label=member_id, command=member_id)
        workspace = session.header.workspace
        placement = self.placements.latest(name) or Placement(  # 0.1.0 stored none
            name=name, member=member_id, repository=repository_of(workspace), cwd=workspace
        )
        seat = Seat(session, member, self._directory / name, placement, self.placements)
        self._listed[name] = SEATS[session.header.id] = seat
        seat.neighbours = partial(self._neighbours, placement)
        session.agent_driven = True  # whoever seated it, what a member runs is not a human
        seat.on_change = partial(self._seat_changed, seat)
        if seat.cut_off:
            self._watchers.run(submission.recover(seat, seat.cut_off))
        self._watchers.run(self._watch(seat, held))
        return seat

    def forget(self, seat: Seat) -> None:
        if self._listed.get(seat.name) is seat:
            del self._listed[seat.name]
            self._watchers.run(off_loop(self.placements.drop_trees, seat.placement))
            self.on_change()

    def recover(self, panes: Iterable[Session], archive: Archive) -> None:
        """Takes back the panes that lived through a restart, and removes what the others left."""
        for session in panes:
            self.adopt(session)
        for directory in self._directory.glob("*"):
            if directory.name not in self._listed:
                self._keep_last_states(directory, archive)
                shutil.rmtree(directory, ignore_errors=True)
        self.placements.prune([seat.placement for seat in self.seats()])

    def _keep_last_states(self, directory: Path, archive: Archive) -> None:
        """Keeps what the files of a pane that has ended know of its turns and its conversation."""
        for header in [each for each in archive.headers(directory.name) if each.member][-1:]:
            with suppress(OSError, ValueError), closing(archive.open(header)) as journal:
                book = TurnBook(directory, header.id, journal.note)
                book.catch_up(Ledger.replay(journal).turns)
                placement, member = self.placements.latest(header.name), self.roster.get(header.member or "")
                if placement and member:
                    self.placements.note_conversation(
                        placement, book, Inbox(directory / "hooks", member.hook)
                    )

    def _neighbours(self, placement: Placement) -> list[Neighbour]:
        """The other members in its checkout. Of a dismissed one, only the turns since this one was seated."""
        found = []
        for seat in dict.fromkeys([*self._listed.values(), *self._exited]):
            ours, theirs = placement.checkout, seat.placement.checkout
            if ours and theirs and ours.root == theirs.root and seat.placement is not placement:
                since = 0 if self._listed.get(seat.name) is seat else placement.seated_at
                if turns := [each for each in seat.book.turns if (each.ended_at or math.inf) > since]:
                    found.append(Neighbour(seat.name, turns))
        return found

    def _seat_changed(self, seat: Seat) -> None:
        self.on_change()
        self.on_seat_change(seat)

    async def _watch(self, seat: Seat, held: ExitStack) -> None:
        with held:
            try:
                await seat.watch()
            except Exception:
                log.exception("%s is no longer watched", seat.name)
                return
        seat.note_conversation()
        if self.placements.latest(seat.name) in (None, seat.placement):  # or a new pane has the name
            shutil.rmtree(self._directory / seat.name, ignore_errors=True)
        self._exited.append(seat)
        if len(self._exited) > _KEPT_EXITED:
            self.forget(self._exited.pop(0))
