"""The daemon's sessions, from their start to their place in the archive."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from typing import Any

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import Error, NoSession, SessionEnded
from ttyhelm.api.results import Pruned, Status
from ttyhelm.config import SettingsFile
from ttyhelm.journal.archive import Archive
from ttyhelm.journal.bookmark import ResumePoint
from ttyhelm.journal.journal import Ending, Header, Journal
from ttyhelm.live import recovery
from ttyhelm.live.console import durable_hint
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.session import Session
from ttyhelm.live.status import status_of, stored_status
from ttyhelm.paths import Home
from ttyhelm.policy.caller import Caller, name_behind
from ttyhelm.service.known_targets import KnownTargets
from ttyhelm.service.names import is_named, session_name
from ttyhelm.service.remotes import RemoteRecord
from ttyhelm.transports.base import Position, Transport
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.opener import Opener
from ttyhelm.transports.process_tree import end_tree
from ttyhelm.transports.shielded_tasks import ShieldedTasks
from ttyhelm.transports.targets import Web

_SECRETS = "secrets/"
_MAX_CHOICES = 20

log = logging.getLogger(__name__)


class Registry:
    """The daemon's sessions: each live one by its name, and each ended one by its journal."""

    def __init__(self, home: Home, settings: SettingsFile) -> None:
        self.home = home
        self.settings = settings
        self.archive = Archive(home.state / "sessions", settings)
        self.remotes = RemoteRecord(home.state / "remotes.json")
        self.keeper = KeeperLink(home.keeper_socket)
        self.opener = Opener(self.keeper, home, settings)
        self.targets = KnownTargets(home.state / "targets.key", settings, self.opener)
        self.live: dict[str, Session] = {}
        self.on_change: Callable[[], None] = lambda: None  # a session came or went
        self._stops = ShieldedTasks()
        self._settling: set[asyncio.Task[None]] = set()

    def add(self, session: Session) -> None:
        self.live[session.header.name] = session
        session.console.on_end.append(lambda _: self._ended(session))
        session.console.on_secrets = lambda: self._keep_secrets(session)
        session.console.keep_place()
        session.console.transport.start(session.console)
        self.on_change()

    def find(self, name: str, caller: Caller) -> Session:
        """The live session of that name."""
        if not (live := self.live.get(name)):
            raise self.ended(name, caller)
        if not caller.reaches(name, live.header.workspace):
            raise self.missing(name, caller)
        return live

    async def find_last(self, name: str, caller: Caller, *, with_screen: bool = False) -> Session:
        """The live session of that name, or else the last that had it."""
        if name in self.live:
            return self.find(name, caller)
        session = await self._read_back((await self.journals(name, caller))[-1])
        if with_screen:
            await asyncio.to_thread(lambda: session.console.screen)
        return session

    async def find_exactly(self, session_id: str) -> Session | None:
        """That very session, though it may have ended and its name have gone to another."""
        if live := next((each for each in self.live.values() if each.header.id == session_id), None):
            return live
        header = self.archive.header(session_id)
        return await self._read_back(self.archive.open(header)) if header else None

    async def journals(self, name: str | None, caller: Caller) -> list[Journal]:
        """The journals of every session that has had this name, or any name, oldest first."""

        def read() -> list[Journal]:
            self.archive.scan()
            return list(map(self.archive.open, self._headers(name, caller)))

        if not (journals := await asyncio.to_thread(read)) and name:
            raise self.missing(name, caller)
        return journals

    async def statuses(self, caller: Caller, *, ended: bool) -> list[Status]:
        """The status of each session that the caller may see.

        Ended remote sessions are always listed: until stopped, they keep runs from going local.
        Those of `wsh` and `wcp` never are, as there is one for each call.
        """
        found = []
        for session in self._reached_by(caller):
            if not session.header.ending:
                found.append(status_of(session))
                await asyncio.sleep(0)  # a status asks the kernel what runs
        live = {each.name for each in found}
        if not ended:
            return found + self._past(caller, set(self.remotes.names(caller.workspace)) - live)

        def read() -> list[Status]:
            self.archive.scan()
            return self._past(
                caller, {each.name for each in self.archive.headers() if not each.transient} - live
            )

        return found + await asyncio.to_thread(read)

    def matching(self, pattern: str, caller: Caller) -> list[Status]:
        """The sessions that a pattern stands for.

        A remote one that has dropped is among them, or a fleet would shrink unnoticed.
        """

        def fits(header: Header) -> bool:
            return fnmatchcase(header.name, pattern) and is_named(header)

        found = [status_of(each) for each in self._reached_by(caller) if fits(each.header)]
        dropped = self.remotes.all_names() & {each.name for each in self.archive.headers() if fits(each)}
        found += self._past(caller, dropped)
        if not found:
            raise NoSession(f"no session matches {pattern!r}", self.choices(caller))
        return sorted(found, key=lambda each: re.sub(r"\d+", lambda number: number[0].zfill(20), each.name))

    def job_terminals(self, session: Session) -> list[Session]:
        return [each for each in self.live.values() if each.header.job_of == session.header.id]

    def is_orphan(self, terminal: Session) -> bool:
        """Whether the session whose jobs it runs has ended."""
        owner = self.live.get(name_behind(terminal.header.name))
        return not owner or owner.header.id != terminal.header.job_of

    def missing(self, name: str, caller: Caller) -> NoSession:
        if name == session_name(None, caller):  # a name that the caller has never seen
            return NoSession("no session was named, and there is no default one here", self.choices(caller))
        return NoSession(f"there is no session {name!r}", self.choices(caller))

    def ended(self, name: str, caller: Caller) -> SessionEnded | NoSession:
        if not (headers := self._headers(name, caller)):
            return self.missing(name, caller)
        ending = headers[-1].ending
        reason = ending.reason if ending else "it could not be recovered"
        is_remote = name in self.remotes.all_names()
        hint = "reconnect with " + step("restart", session=name) if is_remote else self.choices(caller)
        return SessionEnded(f"session {name!r} has ended: {reason}", hint + durable_hint(headers[-1]))

    def choices(self, caller: Caller) -> Advice:
        found = [status_of(session) for session in self._reached_by(caller)[:_MAX_CHOICES]]
        found += self._past(caller, set(self.remotes.names(caller.workspace)) - set(self.live))
        known = [f"{each.name} ({each.target}, {each.state})" for each in found[:_MAX_CHOICES]]
        if not known:
            return "there are none: start one with " + step("start_on", session="NAME")
        start, names = "start one with " + step("start_on", session="NAME"), ", ".join(known)
        return "name one with " + step("option_session") + ", or " + start + "; there are: " + names

    async def prune(self, *, everything: bool = False) -> Pruned:
        # A remote session stays until it is stopped, so that there is something to list and to stop.
        return await asyncio.to_thread(self.archive.prune, self.remotes.all_names(), everything=everything)

    async def stop(self, session: Session, reason: str) -> str | None:
        """Ends a session and all that it started. Gives the cause if some may be left in a container."""
        console, grace = session.console, self.settings.last_good.grace
        was_live = not console.ending
        stopping = (
            end_tree(None, session.header.id, grace) if console.ending else console.transport.stop(grace)
        )
        console.end(Ending(time.time(), reason))

        async def stop_both_ends() -> str | None:
            await stopping
            return await self.opener.containers.end(session.header.id, grace, was_live=was_live)

        return await self._stops.run(stop_both_ends())

    def stop_soon(self, session: Session, reason: str) -> None:
        if not session.console.ending:
            self._stops.run(self.stop(session, reason))

    async def recover(self) -> None:
        """Takes back the sessions that an earlier daemon left. Those that are gone are marked as ended."""
        await asyncio.to_thread(self.archive.scan)
        headers = self.archive.headers()
        await asyncio.to_thread(self.archive.number_runs, headers)
        secrets = {each.key: each.data for each in await self.keeper.stashed(_SECRETS)}
        await self.opener.containers.recover()
        for header in headers:
            await asyncio.sleep(0)  # those that are back already have output to read
            try:
                self.targets.take_over(header, self.archive.directory_of(header))
                if not header.ending:
                    await self._recover(header, secrets.get(_SECRETS + header.id, {}))
                elif not header.record:  # the last daemon may have died before it could
                    self.archive.open(header).output.delete()
            except Exception as error:  # one damaged journal must not cost the other sessions
                log.exception("%s could not be recovered", header.name)
                self.archive.end(header, f"its journal could not be read: {error}")
        going_on = self.archive.ids() - {header.id for header in headers if header.ending}
        self.keeper.keep_only(going_on | self.opener.holders.tidy())

    async def shut_down(self, *, keep_sessions: bool) -> None:
        stopping: list[Awaitable[object]] = []
        for settling in self._settling:
            settling.cancel()
        for session in list(self.live.values()):
            if (
                keep_sessions
                and session.console.transport.traits.reattachable
                and not session.header.transient
            ):
                stopping.append(recovery.suspend(session))
            else:
                stopping.append(self.stop(session, "the daemon was stopped"))
        await asyncio.gather(*stopping, self._stops.finish())
        await self.opener.close()
        if not keep_sessions:
            await self.keeper.clear_stash()
        self.keeper.close()

    async def _recover(self, header: Header, stashed: dict[str, Any]) -> None:
        journal = self.archive.open(header)
        scrollback = self.settings.last_good.scrollback
        place = await asyncio.to_thread(journal.roll_back) if header.durable else None
        ledger = await asyncio.to_thread(Ledger.replay, journal)
        session = await asyncio.to_thread(recovery.restore, journal, ledger, scrollback, place)
        session.console.mask.secrets = list(map(bytes.fromhex, stashed.get("secrets", ())))
        session.password_guard.resume(stashed.get("begun", ""))
        try:
            transport = await self._reattach(header, place, session.runs.size)
        except Error as error:
            self.add(session)
            session.console.closed(f"the daemon went away, and {error.message}")
        else:
            session.console.transport = transport
            self.add(session)
            if header.transient:
                self.stop_soon(session, "its client went away")
            self._settling.add(settling := asyncio.create_task(_settle(session)))
            settling.add_done_callback(self._settling.discard)

    async def _reattach(self, header: Header, place: ResumePoint | None, size: tuple[int, int]) -> Transport:
        if not place:
            return await self.opener.reattach(header.transport, header.id, header.handle, header.site)
        holders, position = self.opener.holders, Position(place.received, place.typed)
        if url := await holders.kept_address(header.handle):
            self.targets.remember(Web(url))
        target = self.targets.of(header)
        return await holders.resume(header.id, header.handle, target, header.program, position, size)

    async def _read_back(self, journal: Journal) -> Session:
        """An ended session, as its journal has it."""
        if (live := self.live.get(journal.header.name)) and live.header.id == journal.header.id:
            return live  # it was started while we were looking
        ledger = await asyncio.to_thread(Ledger.replay, journal)
        session = recovery.restore(journal, ledger, self.settings.last_good.scrollback)
        session.console.closed("its end could not be recorded")  # if the disk was full then
        return session

    def _reached_by(self, caller: Caller) -> list[Session]:
        """A job's terminal is a part of its session, and is listed only while its job outlives that."""
        return [
            each
            for name, each in self.live.items()
            if caller.reaches(name, each.header.workspace)
            and (not each.header.job_of or (each.runs.current and self.is_orphan(each)))
        ]

    def _past(self, caller: Caller, names: set[str]) -> list[Status]:
        """The status of the last session that had each name, if that has ended."""
        last = {each.name: each for each in self.archive.headers() if each.name in names} if names else {}
        return [
            stored_status(header, self.archive.directory_of(header))
            for name, header in last.items()
            if name not in self.live and not header.job_of and caller.reaches(name, header.workspace)
        ]

    def _headers(self, name: str | None, caller: Caller) -> list[Header]:
        return [each for each in self.archive.headers(name) if caller.reaches(each.name, each.workspace)]

    def _keep_secrets(self, session: Session) -> None:
        """Stashes a session's secrets in the keeper's memory, for the next daemon to go on masking."""
        key, secrets = _SECRETS + session.header.id, [each.hex() for each in session.console.mask.secrets]
        if (begun := session.password_guard.begun) or secrets:
            self.keeper.stash(key, {"secrets": secrets, "begun": begun})
        else:
            self.keeper.unstash(key)

    def _ended(self, session: Session) -> None:
        del self.live[session.header.name]
        if session.header.job_of and not self.is_orphan(session):
            self.live[name_behind(session.header.name)].runs.release_launch(session.header.id)
        self.on_change()
        try:
            session.journal.save_header()
        except OSError as error:
            log.warning("%s: its end was not recorded: %s", session.header.name, error)
        session.retire_if_unused()


async def _settle(session: Session) -> None:
    if not session.is_retired:
        with session:
            await recovery.settle(session)
