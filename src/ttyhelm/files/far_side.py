"""Requests and replies over a raw stream, which may lose or damage either."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from ttyhelm.api.advice import Notify
from ttyhelm.api.errors import ChecksumMismatch, Error, Unreachable
from ttyhelm.api.files import Algorithm, failure
from ttyhelm.api.requests import DEFAULT_TIMEOUT_S
from ttyhelm.charsets import UTF8, encode_exactly
from ttyhelm.files import frames
from ttyhelm.files.frames import Reply
from ttyhelm.journal.events import storable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.live.exec_channel import FAILED
from ttyhelm.live.raw_stream import open_raw
from ttyhelm.live.scheduler import Permit
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.plain import plain
from ttyhelm.policy.caller import Caller

STALL_S = 30.0
PER_FILE_S = 0.05
TRIES = 10
AGAIN = "run the same command again to resume"
_NUDGE_S = 1.0
_QUIT_S = 3.0
_GATHER_S = 0.003
_SLOWEST_LINK = 16_000  # bytes a second, as is the next
_SLOWEST_DISK = 2_000_000
_PROGRESS_BYTES = 4096  # less may be only noise
_HASH_TOOLS = "sha256sum, shasum, openssl or md5sum"


class Damaged(Exception):
    """A request or its reply did not arrive as it was sent."""


def time_to_read(size: int) -> float:
    return size / _SLOWEST_DISK


def too_damaged() -> Error:
    message = f"data was damaged in the terminal {TRIES} times in a row"
    return ChecksumMismatch(message, "check for a program that writes to it, or a filter on the way")


class FarSide:
    """Replies come in order, so one that is passed over is known to be lost."""

    algorithm: Algorithm  # for whole files
    umask: int

    def __init__(self, stream: CommandStream, encoding: str = UTF8) -> None:
        self.encoding = encoding  # of its file names
        self._stream = stream
        self._reader = frames.ReplyReader()
        self._replies: deque[Reply] = deque()
        self._ids = itertools.count(1)
        self._unanswered: dict[int, int] = {}  # the size of each request
        self._unsent: dict[int, bytes] = {}
        self._frame_algorithm = ""
        self._missing: list[str] = []
        self._is_idle = False

    def checksum(self, data: bytes) -> str:
        return frames.checksum(self._frame_algorithm, data)

    @property
    def can_pack(self) -> bool:
        return not {"gzip", "wc"} & {*self._missing}

    def require(self, *tools: str) -> None:
        if missing := [tool for tool in tools if tool in self._missing]:
            raise Unreachable(f"the far side lacks {', '.join(missing)}", "install that there, or BusyBox")

    def send(self, verb: str, *words: str | int, first: str = "") -> int:
        """Returns the id that the verb is given, and that its reply will have. `first` is code to run.

        Verbs go as one request when a reply is next awaited: checking each costs the far side processes.
        """
        number = next(self._ids)
        self._unsent[number] = encode_exactly(
            f"{first}\n{verb} {frames.command(number, *words)}", self.encoding
        )
        return number

    async def put(self, index: int, block: bytes) -> int:
        packs = self.can_pack and frames.is_worth_packing(block)
        packed = await asyncio.to_thread(frames.pack, block) if packs else None
        self._flush()
        number = next(self._ids)
        return self._write(number, frames.put(self._frame_algorithm, number, index, block, packed))

    async def receive(self, number: int, work_s: float = 0) -> bytes:
        """`work_s` is how long the far side may need to think."""
        self._flush()
        queued = sum(size for each, size in self._unanswered.items() if each <= number)
        patience = STALL_S + work_s + queued / _SLOWEST_LINK
        while 0 < (reply := await self._next_reply(patience)).id < number:
            pass
        self._unanswered = {each: size for each, size in self._unanswered.items() if each > reply.id}
        if reply.id != number:
            raise Damaged
        if reply.sum != self.checksum(data := reply.data) and (
            not (data := frames.unpack(data)) or reply.sum != self.checksum(data)
        ):
            raise Damaged
        self._is_idle = not self._unanswered
        return data

    async def ask(
        self, doing: str, *words: str | int, work_s: float = 0, first: str = "", in_full: bool = False
    ) -> str:
        """The output of a verb, which is run once. `in_full`: its complaint names a file that we cannot."""
        question = next(self._ids)
        for _ in range(TRIES):
            with suppress(Damaged):
                answer = await self.receive(self.send("ask", question, *words, first=first), work_s)
                break
        else:
            raise too_damaged()
        output, _, ending = answer.decode(self.encoding, "surrogateescape").rpartition("\0")
        status, _, complaint = ending.partition(" ")
        if status != "0":
            line = complaint.partition("\n")[0] if in_full else complaint.rpartition(": ")[2]
            raise failure(f"cannot {doing} on the far side: {line[:500] or f'status {status}'}")
        return output

    async def open(self) -> None:
        await self._stream.start(frames.command_line())
        ready = await self._next_reply(STALL_S)
        self._frame_algorithm = "md5" if len(ready.sum) == 32 else "sha256"
        self._is_idle = True
        if not ready.sum:
            raise Unreachable(f"the far side has none of {_HASH_TOOLS}", "install one, to verify files with")
        found = await self.ask("look for tools", "probe", first=frames.verbs())
        try:
            tool, umask, missing = found.split("\n")
            self.umask = int(umask, 8)
        except ValueError:
            raise not_understood() from None
        self.algorithm = "md5" if tool == "md5sum" else "sha256"
        self._missing = missing.split()
        self.require("cat", "grep", "stat")

    async def close(self, *, failed: bool) -> None:
        """Gives the terminal back to its shell, with nothing of ours left in it."""
        with suppress(Error, TimeoutError):
            if not (self._frame_algorithm or self._reader.gone):
                self._stream.interrupt()
            elif not self._reader.gone:
                # Ctrl-C ends a long verb, and is mere data while a block is being read.
                self._stream.write(CTRL_C * (not self._is_idle) + frames.quit_line(failed=failed))
            is_working = self._frame_algorithm and not self._is_idle
            patience = STALL_S + sum(self._unanswered.values()) / _SLOWEST_LINK
            try:
                await self._see_out(patience if is_working else _QUIT_S)
            except TimeoutError:  # a shell misses a Ctrl-C that comes just as it reads, or forks
                self._stream.interrupt()
                await self._see_out(STALL_S)

    @contextmanager
    def logging_failure(self) -> Iterator[None]:
        """Gives the run in the log the failure of the block. Our far script's own status says little."""
        try:
            yield
        except (Error, asyncio.CancelledError) as error:
            if (run := self._stream.run) and not run.error:
                reason = error.message if isinstance(error, Error) else "it was interrupted"
                self._stream.record_status(FAILED, storable(reason))
            raise

    def _flush(self) -> None:
        if unsent := self._unsent:
            self._unsent = {}
            self._unanswered |= dict.fromkeys(unsent, 0)
            self._write(min(unsent), frames.request(self._frame_algorithm, b"\n".join(unsent.values())))

    def _write(self, number: int, data: bytes) -> int:
        self._unanswered[number], self._is_idle = len(data), False
        self._stream.write(data)
        return number

    async def _see_out(self, patience: float) -> None:
        while await self._read(deadline_in(patience)):
            self._replies.clear()

    async def _read(self, deadline: float) -> bytes:
        data, was_gone = await self._stream.read(deadline), self._reader.gone
        self._replies += self._reader.feed(data)
        if self._reader.gone and not was_gone:
            self._stream.discard_backlog()
            self._stream.write(frames.END_OF_DRAIN)
        return data

    async def _next_reply(self, patience: float) -> Reply:
        deadline, pause, heard = deadline_in(patience), _NUDGE_S, 0
        nudge_at = deadline_in(pause)
        while not self._replies:
            if self._stream.got_ctrl_c:
                raise Unreachable("a person stopped the transfer with Ctrl-C", f"if they agree, {AGAIN}")
            if self._reader.gone:
                raise Unreachable("the transfer was stopped on the far side", AGAIN)
            if time.monotonic() >= deadline:
                raise Unreachable(f"the transfer made no progress for {patience:.0f} s", AGAIN)
            if time.monotonic() >= nudge_at:
                self._nudge()
                nudge_at = deadline_in(pause := 2 * pause)
            with suppress(TimeoutError):
                if not (data := await self._read(min(deadline, nudge_at))):
                    raise self._ended()
                if (heard := heard + len(data)) >= _PROGRESS_BYTES:
                    deadline, nudge_at, heard = deadline_in(patience), deadline_in(pause), 0
                    if not self._replies:
                        await asyncio.sleep(_GATHER_S)  # a long reply is cheaper in large pieces
        return self._replies.popleft()

    def _nudge(self) -> None:
        """Draws a reply, which shows whether the one that we wait for was lost."""
        if self._frame_algorithm:
            code = f'printf "<{next(self._ids)}::$e>"'
            self._stream.write(frames.request(self._frame_algorithm, code.encode()))

    def _ended(self) -> Error:
        if self._frame_algorithm:
            return Unreachable("the transfer was stopped on the far side", AGAIN)
        said = plain(bytes(self._reader.unread[:500])).strip().partition("\n")[0]
        return Unreachable(
            f"the transfer did not start: {said}", "the far side needs sh, stty, dd and base64"
        )


def not_understood() -> Error:
    return Unreachable("the far side's answer was not understood", "check that its tools are the usual ones")


@asynccontextmanager
async def reach(
    session: Session, caller: Caller, permit: Permit, label: str, notify: Notify
) -> AsyncIterator[FarSide]:
    """Starts our server of requests in the session's shell, and gives the terminal back after the block."""
    deadline = deadline_in(DEFAULT_TIMEOUT_S)
    async with open_raw(session, caller, permit, "transfer", label, deadline, notify) as stream:
        far, failed = FarSide(stream, stream.encoding), True
        with far.logging_failure():
            try:
                await far.open()
                yield far
                failed = False
            finally:
                if stream.run:
                    await far.close(failed=failed)
