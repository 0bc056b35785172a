"""Runs the user's `notify` command when a person is needed.

A message shows in the list of processes and may leave the machine, so it quotes no command and no screen.
"""

import asyncio
import logging
import os
import re
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.approvals import ApprovalInfo
from ttyhelm.config import SettingsFile
from ttyhelm.crew.seat import Seat
from ttyhelm.journal.storage import replace_private
from ttyhelm.live.secrets import MASK
from ttyhelm.live.session import Session

TIME_LIMIT_S = 10.0
_AT_ONCE = 4
_STEADY_S = 1.0  # a dialog is drawn in pieces, and each changes the member's state
_FAREWELL_S = 2.0
_MESSAGE_CHARACTERS = 300
_COMPLAINT_BYTES = 300
_CREDENTIAL = re.compile(
    r"""(?ix) (?P<label> (?:pass(?:word|wd|phrase|code)?|secret|token|key|pin|code) (?:\s*[:=]|\s+is\b) \s*
                       | bearer\s+ ) (?:"[^"]*"|'[^']*'|\S+)
      | (?<=://) [^\s/]+ (?=@) | (?<=\S\?) \S+=\S*  # a URL's user and its query
      | (?<![\w+-]) (?=[\w+-]*\d) [\w+-]{20,}"""
)

log = logging.getLogger(__name__)


class Failure(msgspec.Struct):
    """Why the last notification was not sent. It is a file, as the daemon may leave before anyone looks."""

    command: list[str]
    at: float
    cause: str
    format: int = 1


class Notifier:
    """Words each need of a person, and sends it in the background."""

    def __init__(self, settings: SettingsFile, failure_path: Path) -> None:
        self._settings = settings
        self._failure_path = failure_path
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._sending: set[asyncio.Task[None]] = set()
        self._dialogs: dict[str, object] = {}  # the one that each blocked pane has been announced with

    def held(self, approval: ApprovalInfo) -> None:
        where = f"in {approval.session}" if approval.session else f"from {approval.caller}"
        if len(approval.places) > 1:
            where = f"in {len(approval.places)} sessions"
        self._send(f"Request {approval.id} {where} needs approval: see wt approvals")

    def asked(self, session: Session, message: str) -> None:
        for secret in session.console.mask.secrets:
            message = message.replace(secret.decode(errors="replace"), MASK.decode())
        message = _CREDENTIAL.sub(lambda found: (found["label"] or "") + MASK.decode(), message)
        self._send(f"Session {session.header.name} needs you: {' '.join(message.split())}")

    def member_changed(self, seat: Seat) -> None:
        if seat.verdict.state == "blocked":
            asyncio.get_running_loop().call_later(_STEADY_S, self._announce_dialog, seat, _dialog_of(seat))
        else:
            self._dialogs.pop(seat.session.header.id, None)

    def recover(self, seats: list[Seat]) -> None:
        """Takes the dialogs that are open at a restart as announced."""
        self._dialogs = {
            seat.session.header.id: _dialog_of(seat) for seat in seats if seat.look().state == "blocked"
        }

    def problem(self) -> str | None:
        """What is known to be wrong with the command that is set now."""
        command = self._settings.last_good.notify
        if not shutil.which(_program(command)):
            return f"{command[0]} is not a program that the daemon can find and run"
        with suppress(OSError, ValueError):
            failure = msgspec.json.decode(self._failure_path.read_bytes(), type=Failure)
            if failure.command == command:
                return f"at {time.strftime('%F %T', time.localtime(failure.at))}, {failure.cause}"
        return None

    async def close(self) -> None:
        if self._sending:
            _, late = await asyncio.wait(self._sending, timeout=_FAREWELL_S)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _announce_dialog(self, seat: Seat, dialog: object) -> None:
        session_id = seat.session.header.id
        if seat.verdict.state == "blocked" and _dialog_of(seat) == dialog != self._dialogs.get(session_id):
            self._dialogs[session_id] = dialog
            news = f"Crew member {seat.name} is blocked on a dialog: see " + step("crew_peek", pane=seat.name)
            self._send(str(news).replace("`", ""))  # a careless script may hand it to a shell

    def _send(self, message: str) -> None:
        """Each message starts with a word of ours, so that no program takes it for an option."""
        if command := self._settings.last_good.notify:
            line = "".join(each if each.isprintable() else "\ufffd" for each in message[:_MESSAGE_CHARACTERS])
            task = asyncio.create_task(self._deliver(command, line))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def _deliver(self, command: list[str], message: str) -> None:
        cause: str | None = "was cut off, as the daemon stopped"
        try:
            async with self._slots:
                cause = await _run([_program(command), *command[1:], message])
        except OSError as error:
            cause = f"could not start: {error.strerror}"
        finally:
            self._record(command, cause and f"{command[0]} {cause}")

    def _record(self, command: list[str], cause: str | None) -> None:
        with suppress(OSError):  # the log has it too
            if cause:
                log.warning("notify: %s", cause)
                replace_private(self._failure_path, msgspec.json.encode(Failure(command, time.time(), cause)))
            else:
                self._failure_path.unlink(missing_ok=True)


def _dialog_of(seat: Seat) -> object:
    """What tells one dialog from the next. Moving its highlight does not."""
    dialog = seat.verdict.dialog
    return (dialog.question, dialog.options) if dialog else ()


def _program(command: list[str]) -> str:
    return os.path.expanduser(command[0])  # noqa: PTH111  (a Path would raise for an unknown user)


async def _run(argv: list[str]) -> str | None:
    """Runs a command, and then ends its process group. Returns why it failed, if it did."""
    null = asyncio.subprocess.DEVNULL
    with TemporaryFile() as complaints:  # a pipe would stay open for as long as any child has it
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=null, stdout=null, stderr=complaints, start_new_session=True
        )
        try:
            status = await asyncio.wait_for(process.wait(), TIME_LIMIT_S)
        except TimeoutError:
            return f"was killed after {TIME_LIMIT_S:g} s"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - _COMPLAINT_BYTES))
        said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
    return f"exited with status {status}{f': {said}' if said else ''}" if status else None
