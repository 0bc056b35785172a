"""Standing permissions that people have given. Each is a file, and so outlives the daemon."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, NotFound, StorageFailed
from ttyhelm.api.grants import GrantInfo, Scope
from ttyhelm.journal.events import storable
from ttyhelm.journal.storage import replace_private
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.policy.permissions import NoSafeGrant, Permission
from ttyhelm.shell.exports import may_export

FORMAT = 1
_LONGEST_DAYS = 30

log = logging.getLogger(__name__)


class Account(msgspec.Struct, frozen=True):
    """A user on a host, the way there, and the policies that govern it. No grant holds outside its own."""

    target: str
    site: str | None
    user: str
    host: str
    policies: tuple[str, ...]


class Offer(msgspec.Struct, frozen=True, kw_only=True):
    """What a request needs in order not to ask. A held one keeps it, so what is shown is what is granted."""

    permissions: tuple[Permission, ...]
    account: Account
    target: str  # as it is shown
    session: str
    session_id: str
    shell: str
    scopes: tuple[Scope, ...]  # the narrowest first
    environment: str | None = None  # the shell's stamp for it, unless it has no bearing, as on a transfer
    exporting_line: str | None = None  # the request's own line, if that may change the environment


class Grant(msgspec.Struct, frozen=True, kw_only=True):
    """The offers that a person has taken: one for each session of the request."""

    format: int = FORMAT
    id: str
    offers: tuple[Offer, ...]
    scope: Scope
    expires_at: float
    workspace: str
    granted_by: str
    left_by_own_line: dict[str, str] = {}  # the environment after an `exporting_line`, by shell

    def gives(self, permission: Permission, wanted: Offer) -> bool:
        any_shell = self.scope == "site" and "site" in wanted.scopes
        return any(
            (any_shell or (offer.session_id, offer.shell) == (wanted.session_id, wanted.shell))
            and offer.account == wanted.account
            and wanted.environment in (offer.environment, self.left_by_own_line.get(wanted.shell))
            and permission.is_among(offer.permissions)
            for offer in self.offers
        )

    def info(self) -> GrantInfo:
        def sessions(offer: Offer) -> str:
            if not offer.session:  # the built-in agent's sandbox
                return offer.target
            return f"every session on {offer.target}" if self.scope == "site" else f"session {offer.session}"

        differ = len({offer.permissions for offer in self.offers}) > 1
        rules = (f"{rule}{f' ({sessions(o)})' * differ}" for o in self.offers for rule in o.permissions)
        places = (
            f"{sessions(o)}, as {o.account.user}@{o.account.host}, under {' and '.join(o.account.policies)}"
            for o in self.offers
        )
        return GrantInfo(
            id=self.id,
            rules=list(dict.fromkeys(rules)),
            scope=self.scope,
            scopes=shared_scopes(self.offers),
            where="; ".join(dict.fromkeys(places)),
            expires_at=self.expires_at,
        )


def shared_scopes(offers: Sequence[Offer]) -> list[Scope]:
    return [scope for scope in offers[0].scopes if all(scope in each.scopes for each in offers)]


def offer_for(
    session: Session, needs: Callable[[], tuple[Permission, ...]], policies: tuple[str, ...], line: str
) -> Offer:
    """Raises NoSafeGrant."""
    header, context = session.header, session.state.context
    if not context or header.framing == "verbatim":
        raise NoSafeGrant("under verbatim framing, the host and the directory are not known")
    permissions = needs()
    if any(storable(text := str(each)) != text for each in permissions):
        raise NoSafeGrant("it is not valid UTF-8")
    environment = None if all(each.is_transfer for each in permissions) else session.surroundings.environment
    # Two hosts can have one name, so a shell that was reached from another is known only by its id.
    is_like_others = session.state.in_own_shell and not environment
    usable: dict[Scope, bool] = {"session": not header.transient, "site": is_like_others}
    if not (scopes := tuple(scope for scope, is_usable in usable.items() if is_usable)):
        raise NoSafeGrant("its shell cannot be recognised in another session")
    target = header.target_identity or header.target
    return Offer(
        permissions=permissions,
        account=Account(target, header.site, context.user, context.host, policies),
        target=header.target,
        session=header.name,
        session_id=header.id,
        shell=context.shell,
        scopes=scopes,
        environment=environment,
        exporting_line=line if environment is not None and may_export(line) else None,
    )


def sandbox_offer(permission: Permission, workspace: str, user: str, host: str) -> Offer:
    """For all the built-in agent's conversations in a workspace, and for no terminal. Raises NoSafeGrant."""
    if storable(str(permission)) != str(permission):
        raise NoSafeGrant("the line is not valid UTF-8")
    target = f"the sandbox of {workspace}"
    account = Account(target, None, user, host, ("workspace",))
    return Offer(
        permissions=(permission,),
        account=account,
        target=target,
        session="",
        session_id="",
        shell="",
        scopes=("site",),
    )


def check_terms(scopes: Sequence[Scope], scope: Scope, expires_at: float) -> None:
    if scope not in scopes:
        why = {
            "session": "no session outlasts this command",
            "site": "this shell's variables have changed, or it may be on another host than its session",
        }
        raise BadRequest(why[scope], f"choose the scope {scopes[0]}")
    if (left := expires_at - time.time()) <= 0:
        raise BadRequest("the grant would have ended already", "give it a longer time")
    if left > _LONGEST_DAYS * 86400:
        hint = "give a shorter time, or write a rule in policy.toml"
        raise BadRequest(f"a grant lasts {_LONGEST_DAYS} days at most", hint)


class Grants:
    """All grants, until they expire, are revoked, or lose their session."""

    def __init__(self, directory: Path, live: dict[str, Session]) -> None:
        self._directory = directory
        self._live = live
        self._all: dict[str, Grant] = {}

    def recover(self) -> None:
        """Takes back those that an earlier daemon left. Call it once the sessions are back."""
        for path in self._directory.glob("*.json"):
            try:
                grant = msgspec.json.decode(path.read_bytes(), type=Grant)
                if grant.format != FORMAT:  # it may have limits that we would overlook
                    raise ValueError(f"it has format {grant.format}")
                self._all[grant.id] = grant
            except (OSError, ValueError) as error:  # its command asks again
                log.warning("%s could not be read: %s", path, error)

    def current(self) -> list[Grant]:
        for ended in [each for each in self._all.values() if not self._still_counts(each)]:
            del self._all[ended.id]
            with suppress(OSError):  # the next daemon finds it ended too
                self._path(ended.id).unlink()
        return sorted(self._all.values(), key=lambda grant: grant.expires_at)

    def covering(self, wanted: Offer) -> list[Grant]:
        """The grants that together give all that is wanted. None at all if a part is left."""
        grants = self.current()
        used: dict[str, Grant] = {}
        for permission in wanted.permissions:
            if not (grant := next((g for g in grants if g.gives(permission, wanted)), None)):
                return []
            used[grant.id] = grant
        return list(used.values())

    def follow(self, session: Session) -> None:
        """Has a grant hold in the environment that its own line has just left, as `. ./env && make` does.

        Call it before the next command, which may change more. Raises ContextNeeded.
        """
        state, run = session.state, session.runs.last
        if not (grant := self._all.get(state.last_approval or "")) or not run or run.approval != grant.id:
            return
        if state.context and any(each.exporting_line == run.command for each in grant.offers):
            if state.environment is None:
                raise ContextNeeded(())
            if grant.left_by_own_line.get(state.context.shell) != state.environment:
                grant.left_by_own_line[state.context.shell] = state.environment
                with suppress(StorageFailed):  # after a restart it asks again
                    self.add(grant)

    def add(self, grant: Grant) -> None:
        try:
            self._directory.mkdir(mode=0o700, exist_ok=True)
            replace_private(self._path(grant.id), msgspec.json.encode(grant))
        except OSError as error:
            message = f"the grant cannot be saved, so nothing was approved: {error.strerror}"
            raise StorageFailed(message, "free some space, for one with " + step("prune")) from None
        self._all[grant.id] = grant

    def remove(self, grant_id: str) -> Grant:
        if not (grant := next((each for each in self.current() if each.id == grant_id), None)):
            raise NotFound(f"no grant {grant_id!r} is in force", step("grants") + " lists those that are")
        try:
            self._path(grant.id).unlink(missing_ok=True)
        except OSError as error:  # it would come back with the next daemon
            message = f"the grant still holds, as its file cannot be removed: {error.strerror}"
            raise StorageFailed(message, f"check the permissions of {self._directory}") from None
        return self._all.pop(grant.id)

    def _path(self, grant_id: str) -> Path:
        return self._directory / f"{grant_id}.json"

    def _still_counts(self, grant: Grant) -> bool:
        has_scope = grant.scope == "site" or any(
            (session := self._live.get(each.session)) and session.header.id == each.session_id
            for each in grant.offers
        )
        return has_scope and time.time() < grant.expires_at
