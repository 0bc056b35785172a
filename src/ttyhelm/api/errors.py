"""Every way a request can fail. An error names the cause, and its hint names the next step."""

from typing import Any, ClassVar

from ttyhelm.api.advice import Advice


class Error(Exception):
    """ttyhelm could not do its part. A command's own failure is a result, never an Error."""

    code: ClassVar[str] = "internal"

    def __init__(self, message: str, hint: str | Advice = "") -> None:
        super().__init__(message, str(hint))
        self.message = message
        self.advice = Advice.of(hint)

    @property
    def hint(self) -> str:
        """The next step, worded for the command line. Pass `advice` on to another error, not this."""
        return str(self.advice)

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def as_dict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}

    def with_steps(self) -> dict[str, Any]:
        """`as_dict`, and the hint's steps as data: the form for the socket and the journal."""
        return self.as_dict() | self.advice.as_fields()

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Error":
        advice = Advice.from_fields(fields["hint"], fields)
        if fields["code"] == NeedsApproval.code:
            return NeedsApproval(fields["message"], advice, fields["id"])
        kinds = {kind.code: kind for kind in Error.__subclasses__()}
        return kinds.get(fields["code"], Error)(fields["message"], advice)


class BadConfig(Error):
    """A file of settings, policies or steps cannot be used."""

    code = "bad_config"


class BadRequest(Error):
    """The request itself is wrong, so sending it again will not help."""

    code = "bad_request"


class Blocked(Error):
    """A dialog is open in the pane, or may be. Nothing was typed into it."""

    code = "blocked"


class Busy(Error):
    """Something else holds the terminal. The command was not typed."""

    code = "busy"


class ChecksumMismatch(Error):
    """The two ends of a transfer do not have the same bytes. The destination is as it was."""

    code = "checksum_mismatch"


class DaemonLost(Error):
    """The daemon did not start, or went away before it answered."""

    code = "daemon_lost"


class Denied(Error):
    """Policy, a person or the system's permissions refused it."""

    code = "denied"


class DigestNeeded(Error):
    """An upload's approval covers its contents, so the client sends it again with their digest."""

    code = "digest_needed"


class Exists(Error):
    """The name or path is already taken."""

    code = "exists"


class HeldByHuman(Error):
    """A person has the keyboard. Nothing was typed."""

    code = "held_by_human"


class LoginRequired(Error):
    """The target wants a sign-in that only a person can give."""

    code = "login_required"


class NeedsApproval(Error):
    """Policy holds the request until a human approves it. Nothing has run."""

    code = "needs_approval"

    def __init__(self, message: str, hint: str | Advice = "", id: str = "") -> None:
        super().__init__(message, hint)
        self.id = id

    def as_dict(self) -> dict[str, str]:
        return super().as_dict() | {"id": self.id}


class NoSession(Error):
    """The caller can see no session of that name."""

    code = "no_session"


class NotFound(Error):
    """The run, job, file or other thing that was named is not there."""

    code = "not_found"


class NotSubmitted(Error):
    """The member did not take the message."""

    code = "not_submitted"


class SessionEnded(Error):
    """The session is no longer live."""

    code = "session_ended"


class ShellChanged(Error):
    """The shell that earlier commands ran in is no longer the one at the terminal."""

    code = "shell_changed"


class StatusUnknown(Error):
    """The command was typed and the prompt is back, but whether or how it ran was not seen."""

    code = "status_unknown"


class StorageFailed(Error):
    """A file could not be written, as on a full disk."""

    code = "storage_failed"


class TooLarge(Error):
    """The request would go past a limit of size or number."""

    code = "too_large"


class Unreachable(Error):
    """The target or the daemon could not be reached, or did not answer as it should."""

    code = "unreachable"


class VersionMismatch(Error):
    """The client and the daemon are of different releases."""

    code = "version_mismatch"
