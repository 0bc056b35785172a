"""The whole targets of sessions. A journal has only how its target is shown, and an identity for it."""

import hmac
import logging
import secrets
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, StorageFailed
from ttyhelm.config import SettingsFile
from ttyhelm.journal.journal import Header
from ttyhelm.journal.storage import replace_private
from ttyhelm.transports.addresses import HIDDEN
from ttyhelm.transports.opener import Opener
from ttyhelm.transports.targets import Gateway, Target, Web, parse_target, site_address

_KEY_BYTES = 32

log = logging.getLogger(__name__)


class KnownTargets:
    """Sessions' full targets, by identity. Addresses may hold credentials, so they stay in memory."""

    def __init__(self, key_file: Path, settings: SettingsFile, opener: Opener) -> None:
        self._key_file = key_file
        self._settings = settings
        self._opener = opener
        self._addresses: dict[str | None, str] = {}

    def identity(self, target: Target) -> str:
        """A string that tells one target from another.

        An address's or a command's is a keyed digest, so that a journal confirms no guess at a secret.
        """
        if isinstance(target, Gateway):
            whole = msgspec.json.encode([target.host, target.argv, target.site.steps])
        elif isinstance(target, Web):
            whole = target.url.encode()
        else:
            return str(target)
        return hmac.new(self._key, whole, "sha256").hexdigest()

    def remember(self, target: Target) -> str:
        """Keeps a target in memory, and returns its identity."""
        identity = self.identity(target)
        if isinstance(target, Web):
            self._addresses[identity] = target.url
        return identity

    def of(self, header: Header) -> Target:
        """The very target that the session was started on. Raises if that is no longer known."""
        if not _is_web(header):
            target = parse_target(header.target, self._settings.last_good)
            if header.site and self.identity(target) != header.target_identity:
                message = f"site {header.site!r} has changed since {header.name!r} was started through it"
                start = step("start_on", session=header.name if header.ending else "NAME")
                raise BadRequest(message, f"if it still leads there, give {header.target} to " + start)
            return target
        site = self._settings.last_good.sites.get(header.site or "")
        url = self._addresses.get(header.target_identity)
        if not url and HIDDEN not in header.target:
            url = header.target
        if not url and site and (likely := site_address(site, header.target)):
            url = likely if self.identity(Web(likely)) == header.target_identity else None
        if not url:
            message = (
                f"{header.name!r} was started on {header.target}, "
                "and the hidden parts of that address were not kept when the daemon stopped"
            )
            what = f"the whole address, or the site {header.site}" if header.site else "the whole address"
            name = header.name if header.ending else "NAME"
            hint = f"give {what} again, as in " + step("start_on", session=name)
            raise BadRequest(message, hint + f", with --policy {header.policy}" if header.policy else hint)
        return Web(url, site, header.site)

    def take_over(self, header: Header, directory: Path) -> None:
        """Learns what it can of a session that an earlier daemon left, and redacts what 0.1.0 did not."""
        if not _is_web(header):
            return
        url = None
        if header.transport == "jupyter" and not header.ending:
            url = self._opener.web.kept_address(header.id)
        if not header.target_identity and HIDDEN not in header.target:
            url = url or header.target
        identity = f"unknown-{header.id}"
        with suppress(StorageFailed):
            identity = self.remember(Web(url)) if url else identity
        try:
            if not header.target_identity:
                self._upgrade(header, identity, directory)
        except OSError as error:  # the next daemon tries again
            log.warning("%s: its target was not brought up to date: %s", header.name, error)

    def _upgrade(self, header: Header, identity: str, directory: Path) -> None:
        old = header.target
        new = str(Web(old, self._settings.last_good.sites.get(header.site or "")))
        header.target, header.target_identity = new, identity
        if header.ending:
            header.ending.reason = header.ending.reason.replace(old, new)
        events = directory / "events.jsonl"  # the errors of its runs may name the target
        old_json, new_json = (msgspec.json.encode(text)[1:-1] for text in (old, new))
        if old != new and events.exists():
            lines = events.read_bytes().splitlines(keepends=True)
            mended = [line.replace(old_json, new_json) if b'"runended"' in line else line for line in lines]
            if mended != lines:
                replace_private(events, b"".join(mended))
        header.save(directory)

    @cached_property
    def _key(self) -> bytes:
        try:
            if not self._key_file.exists() or len(key := self._key_file.read_bytes()) != _KEY_BYTES:
                replace_private(self._key_file, key := secrets.token_bytes(_KEY_BYTES))
        except OSError as error:
            message = f"cannot use {self._key_file}: {error.strerror}"
            raise StorageFailed(message, "check its permissions, and the free space") from None
        return key


def _is_web(header: Header) -> bool:
    return header.target.lower().startswith(("http://", "https://"))
