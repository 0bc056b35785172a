"""Requests that are held for a person, and what they said. Each is a file, and so outlives the daemon."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.approvals import ApprovalInfo, Effect
from ttyhelm.api.errors import Error, NotFound, ShellChanged, TooLarge
from ttyhelm.api.results import OperationState
from ttyhelm.journal.archive import Archive
from ttyhelm.journal.events import Judged, storable
from ttyhelm.journal.storage import replace_private
from ttyhelm.live.change_signal import ChangeSignal
from ttyhelm.live.operations import Operation
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.policy.effects import worst_effect
from ttyhelm.service.batches import Batches
from ttyhelm.service.grants import Offer

_MAX_HELD = 200

log = logging.getLogger(__name__)


class Approval(Operation, kw_only=True, eq=False):
    """A held request. It is good for one use, by its caller, in the context that the person was shown."""

    format: int = 1
    subject: str  # a digest of what is asked
    context: str  # and one of where: the shell, its directory and its variables
    text: str
    reason: str
    host: str
    cwd: str | None
    caller: Caller
    session: str | None
    session_id: str | None  # it cannot start once that has ended; None for a request that needs none
    run: int | None  # for typing into a program: it is moot once this run has ended
    lasting: bool  # it holds for as long as its context does, and not just once
    request: tuple[str, dict[str, Any]] | None  # the verb and fields of one that can start with no client
    held_at: float
    expires_at: float
    note: str = ""
    names_relaxed: bool = False  # its hint tells of the policy that would not have asked
    offer: Offer | None = None  # what a person may grant for it
    no_offer: str = ""  # or else why not
    decided_by: str = ""
    collected: bool = False  # its caller has been given the result or the refusal
    user: str | None = None
    effect: Effect = "unknown"
    parts: tuple[tuple[str, Effect, str], ...] = ()  # the text, effect and reason of each that asked
    details: tuple[tuple[str, str], ...] = ()  # a label and a value
    failure: str = ""  # why it did not start, or cannot, though a person wanted it to
    is_keys: bool = False  # it is over once they are typed
    member: int = 0  # its number among those that share its id: one command, in several sessions

    @property
    def key(self) -> str:
        """Unlike its id, this is its own."""
        return f"{self.id}-{self.member}" if self.member else self.id

    def belongs_to(self, caller: Caller) -> bool:
        return (caller.workspace, caller.owner) == (self.caller.workspace, self.caller.owner)


def info_of(members: Sequence[Approval]) -> ApprovalInfo:
    """What a person is shown of the requests that share an id."""

    def shared(values: set[str | None]) -> str | None:
        return values.pop() if len(values) == 1 else None

    first, members = members[0], sorted(members, key=lambda each: each.session or "")
    parts = dict.fromkeys(part for each in members for part in each.parts)
    return ApprovalInfo(
        id=first.id,
        state="approved" if first.state == "running" else first.state,
        text=first.text,
        reason="; ".join(dict.fromkeys(each.reason for each in members)),
        session=shared({each.session for each in members}),
        host=", ".join(dict.fromkeys(each.host for each in members)),
        cwd=shared({each.cwd for each in members}),
        caller=first.caller.id,
        workspace=first.caller.workspace,
        held_at=first.held_at,
        expires_at=min(each.expires_at for each in members),
        note=first.note,
        started=all(each.state == "running" for each in members),
        user=shared({each.user for each in members}),
        effect=worst_effect(each.effect for each in members),
        parts=[{"text": text, "effect": effect, "reason": reason} for text, effect, reason in parts],
        places=[{"host": e.host, "user": e.user, "cwd": e.cwd, "session": e.session} for e in members],
        details=[{"label": label, "value": value} for label, value in first.details],
    )


class Approvals:
    """All held requests, until they expire. Each change is also an event in a journal."""

    def __init__(
        self,
        directory: Path,
        live: dict[str, Session],
        archive: Archive,
        on_change: Callable[[], None],
        on_held: Callable[[ApprovalInfo], None],
    ) -> None:
        self._directory = directory
        self._live = live
        self._archive = archive
        self._on_change = on_change
        self._on_held = on_held
        self.batches = Batches(self._announce)
        self.changed = ChangeSignal()
        self.waiters: Counter[str] = Counter()  # callers who wait for a decision, by key
        self.takes_waiters = True  # unlike a restart, a stop ends the sessions, and what was held in them
        self.starting: dict[str, asyncio.Future[Any]] = {}  # for callers who did not wait
        self.errors: dict[str, Error] = {}  # that kept them from starting, by key
        self._all: list[Approval] = []
        self._expiry: asyncio.TimerHandle | None = None  # one for all, as most are decided long before theirs

    def recover(self) -> None:
        """Takes back those that an earlier daemon left. Call it once the sessions are back."""
        for path in self._directory.glob("*.json"):
            try:
                self._add(msgspec.convert(json.loads(path.read_bytes()), Approval))
            except (OSError, ValueError) as error:  # its caller asks again
                log.warning("%s could not be read: %s", path, error)
        self._all.sort(key=lambda approval: approval.held_at)

    async def dismiss_waiters(self) -> None:
        """Has each caller who waits for a decision told that its request is held, as the daemon is going."""
        self.takes_waiters = False
        self.changed.notify()
        await self.changed.until(lambda: not self.waiters)

    def current(self) -> list[Approval]:
        for moot in [each for each in self._all if not self._still_counts(each)]:
            self._all.remove(moot)
            self.errors.pop(moot.key, None)
            self._path(moot).unlink(missing_ok=True)
        return self._all

    def held(self) -> list[Approval]:
        return [each for each in self.current() if each.state == "held"]

    def listed(self) -> dict[str, list[Approval]]:
        """Those that a person can see and decide, by id. Once an id is here, nothing more joins it."""
        by_id: dict[str, list[Approval]] = {}
        for approval in self.held():
            if not self.batches.is_gathering(approval.id):
                by_id.setdefault(approval.id, []).append(approval)
        return by_id

    def open_for(self, caller: Caller) -> list[Approval]:
        """A caller's held requests that still have an answer for it."""
        return [each for each in self.current() if not each.collected and each.belongs_to(caller)]

    def find(self, caller: Caller, subject: str) -> Approval | None:
        """The approval that a request is waiting on, or may use."""
        unused = (each for each in self.open_for(caller) if each.state in ("held", "approved", "denied"))
        return next((each for each in unused if each.subject == subject), None)

    def find_held(self, approval_id: str) -> list[Approval]:
        if members := self.listed().get(approval_id):
            return members
        causes = "it is mistyped, was decided, has expired, or its session has ended"
        message = f"nothing waits under {approval_id!r}: {causes}"
        raise NotFound(message, step("approvals") + " lists what does")

    def find_deniable(self, approval_id: str) -> list[Approval]:
        """Those that are held, or else approved and left for their caller to send again."""
        unused = [
            each
            for each in self.current()
            if (each.id, each.state) == (approval_id, "approved")
            and not (each.collected or each.key in self.starting or self.waiters[each.key])
        ]
        return unused or self.find_held(approval_id)

    def earlier_use(self, session: Session, text: str) -> str | None:
        """The id under which this text was typed there, or left uncollected in a session of that name."""
        if typed_under := session.ledger.earlier_approval(text):
            return typed_under
        name = session.header.name
        started = (each for each in self.current() if each.state == "running" and not each.collected)
        return next((each.id for each in started if (each.session, each.text) == (name, text)), None)

    def session_of(self, approval: Approval) -> Session | None:
        session = self._live.get(approval.session or "")
        return session if session and approval.session_id in (None, session.header.id) else None

    def hold(self, approval: Approval, batch: tuple[str, int] | None = None) -> None:
        if len({each.id for each in self.held()}) >= _MAX_HELD:
            raise TooLarge(
                f"{_MAX_HELD} requests already wait for approval", step("approvals") + " lists them"
            )
        if batch:
            approval.id, approval.member = self.batches.join(batch, approval.text, approval.id)
        self._add(approval)
        self._changed(approval, approval.caller.id)
        self._announce(approval.id)

    def advance(self, approval: Approval, state: OperationState, by: Caller, note: str = "") -> None:
        """Moves it on in its life cycle. For `running`, that must be on disk before anything is typed."""
        if not approval.advance(state):
            return
        approval.note, approval.failure = note or approval.note, ""
        approval.decided_by = by.id if state in ("approved", "denied") else approval.decided_by
        self._changed(approval, by.id)

    def mark_failed(self, approval: Approval, error: Error) -> None:
        """Notes why a request did not start, for the person who approved it or was about to."""
        has_lost_shell = isinstance(error, ShellChanged) or self.is_void(approval)
        if approval.state == "approved" and has_lost_shell:  # it was for that shell alone
            self.advance(approval, "stale", approval.caller)
        if approval.state in ("approved", "stale"):
            # A copy, as its traceback would keep the whole request in memory.
            self.errors[approval.key] = Error.from_dict(error.with_steps())
            approval.failure = storable(error.message)
            self._save(approval)
            self._notify()

    def mark_collected(self, approval: Approval) -> None:
        approval.collected = True
        if approval.state not in ("held", "approved"):
            approval.request = None  # it is kept until it expires, but nothing can start it any more
        self._save(approval)

    def record_start(self, approval: Approval, name: str) -> None:
        """Journals the approval that let a session start, in that session's own journal too."""
        event = Judged("approved", approval.text, approval.reason, approval.decided_by, approval.id, "")
        if session := self._live.get(name):
            session.console.record(event)

    def record_sessionless(self, event: Judged, host: str, caller: Caller) -> None:
        """Journals a verdict on a request that has no session, such as one to start a session."""
        try:
            self._archive.note_sessionless(event, storable(host), caller.workspace)
        except OSError as error:
            log.warning("a request that was %s is not recorded: %s", event.outcome, error)

    def _announce(self, approval_id: str) -> None:
        if members := self.listed().get(approval_id):
            self._notify()
            self._on_held(info_of(members))

    def _add(self, approval: Approval) -> None:
        self._all.append(approval)
        self._watch_expiry()

    def _watch_expiry(self) -> None:
        now = time.time()
        if self._expiry:
            self._expiry.cancel()
        if left := [each.expires_at - now for each in self._all if each.expires_at > now]:
            self._expiry = asyncio.get_running_loop().call_later(min(left), self._expire)

    def _expire(self) -> None:
        self._watch_expiry()
        self._notify()

    def _changed(self, approval: Approval, by: str) -> None:
        self._save(approval)
        event = Judged(
            approval.state, approval.text, approval.reason, by, approval.id, storable(approval.note)
        )
        if approval.state != "running":
            self._record(approval, event)
        self._notify()

    def _record(self, approval: Approval, event: Judged) -> None:
        if session := self.session_of(approval):
            session.console.record(event)
        elif not approval.session:
            self.record_sessionless(event, approval.host, approval.caller)
        elif approval.session_id is None:  # `wsh` has left, and may never come back
            self._archive.note_late(approval.session, event)

    def _notify(self) -> None:
        self.changed.notify()
        self._on_change()

    def _save(self, approval: Approval) -> None:
        try:
            self._directory.mkdir(mode=0o700, exist_ok=True)
            replace_private(self._path(approval), json.dumps(msgspec.to_builtins(approval)).encode())
        except OSError as error:  # an older state must not come back, and be used a second time
            log.warning("approval %s will not outlive this daemon: %s", approval.id, error)
            self._path(approval).unlink(missing_ok=True)

    def _path(self, approval: Approval) -> Path:
        return self._directory / f"{approval.key}.json"

    def _still_counts(self, approval: Approval) -> bool:
        session = self.session_of(approval)
        # While a command stands in other sessions, it must show that it did not run in this one.
        members = (each for each in self._all if each.id == approval.id)
        if self.is_void(approval) and all(map(self.is_void, members)):
            return False
        open_run = session.state.run if session else None
        if approval.run not in (None, open_run and open_run.serial) and not self.waiters[approval.key]:
            return False
        stands = approval.lasting and approval.state == "approved" and not approval.collected
        return stands or time.time() < approval.expires_at

    def is_void(self, approval: Approval) -> bool:
        """Whether its session has ended before it could start."""
        return bool(approval.session_id) and approval.state != "running" and not self.session_of(approval)
