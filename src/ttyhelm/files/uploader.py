"""Takes a client's blocks to a part file on the far side, and puts that in place once it is verified."""

import posixpath
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

from ttyhelm.api.errors import Busy, ChecksumMismatch, Error, Exists, NotFound, SessionEnded, Unreachable
from ttyhelm.api.files import BLOCK_BYTES, Transfer, Upload, failure, not_regular
from ttyhelm.files.carrier import Carrier
from ttyhelm.files.far_side import PER_FILE_S, FarSide, time_to_read
from ttyhelm.files.frames import checksum, command, path_word
from ttyhelm.files.listing import parse_record, parse_records
from ttyhelm.files.local_end import LocalEnd
from ttyhelm.files.window import move


class Block(NamedTuple):
    number: int
    data: bytes


class Destination(NamedTuple):
    """Where an upload lands, with links and `~` resolved by the far side."""

    directory: str
    new_name: str  # of a lone source, if it does not keep its own
    path: str  # of a lone source, else the directory


async def locate(request: Upload, far: FarSide) -> Destination:
    remote, tops = request.remote, _tops(request)
    word = path_word(remote.rstrip("/") or remote if request.directories else remote)
    directory, _, new_name = (await far.ask(f"write {remote or '.'}", "locate", word)).partition("\0")
    if new_name and len(tops) > 1:
        raise failure(f"cannot write into {remote} on the far side: Not a directory")
    path = posixpath.join(directory, new_name or tops[0]) if len(tops) == 1 else directory
    return Destination(directory, new_name, path)


def _tops(request: Upload) -> list[str]:
    return [name for name in request.files + request.directories if "/" not in name]


class Uploader:
    """One upload. A later one to the same name takes its part file away, as it may be a second try."""

    def __init__(self, request: Upload, far: FarSide, client: LocalEnd, carrier: Carrier) -> None:
        self._request = request
        self._far = far
        self._client = client
        self._carrier = carrier
        self._tops = _tops(request)
        self._is_archive = len(request.files) != 1 or bool(request.directories)
        self._work_s = time_to_read(request.size) + PER_FILE_S * len(request.files)
        self._size = 0  # of the part file, once all is sent
        self._mode: int | None = None  # of the part file; another shows that it was taken, and made again
        self._claimed: dict[str, Any] = {}  # the client's digests

    async def run(self) -> Transfer:
        self._far.require("chmod", "head", "mv", "rm", "tee", "touch", "xargs")
        if self._is_archive:
            self._far.require("mkdir", "tar")
        await self._locate()
        await self._check_free()
        try:
            offset = await self._resume()
            await move(self._blocks(offset), self)
            await self._verify()
            await self._check_free()
            await self._put_in_place()
        except (Unreachable, SessionEnded):
            raise  # the part file is worth keeping
        except Error as error:
            is_taken = False
            with suppress(Error):
                is_taken = await self._is_taken()
                await self._ask("discard", self._part, work_s=self._work_s)
            raise self._taken() if is_taken else error from None
        return Transfer(
            path=self._path,
            files=len(self._request.files),
            bytes=self._claimed["bytes"],
            sha256=self._claimed["sha256"],
            verified=True,
            checked_with=self._far.algorithm,
            carrier=self._carrier.name,
            resumed_from=offset,
        )

    async def launch(self, block: Block) -> int:
        if self._carrier.reaches(self._part) and await self._carrier.append(self._part, block.data):
            return self._far.send("check", self._far.checksum(block.data), block.number)
        self._carrier.use_terminal()
        return await self._far.put(block.number, block.data)

    async def land(self, block: Block, reply: int) -> None:
        await self._far.receive(reply)
        await self._client.say(stored=block.number * BLOCK_BYTES + len(block.data))

    async def go_back(self, block: Block) -> None:
        self._carrier.give_up()
        if await self._is_taken():
            raise self._taken()
        await self._rewind(block.number, room=len(block.data))

    async def _ask(self, *words: str | int, work_s: float = 0, first: str = "") -> str:
        return await self._far.ask(f"write {self._request.remote or '.'}", *words, work_s=work_s, first=first)

    async def _is_taken(self) -> bool:
        if self._mode is None:
            return False
        return [part.mode for part in parse_records(await self._ask("describe", self._part))] != [self._mode]

    def _taken(self) -> Error:
        message = f"another upload to {self._path} took over from this one, or its part file was deleted"
        return Busy(message, "let that one end, and see what is there before you upload again")

    async def _locate(self) -> None:
        self._directory, self._new_name, self._path = await locate(self._request, self._far)
        first = self._place(self._tops[0])
        # No dot in front: Jupyter would refuse it.
        key = checksum("sha256", first.encode(errors="surrogateescape"))[:12]
        self._stem = posixpath.join(self._directory, f"ttyhelm-{key}-")
        self._part = f"{self._stem}{secrets.token_hex(4)}.part"

    def _place(self, name: str) -> str:
        top, slash, rest = name.partition("/")
        return posixpath.join(self._directory, (self._new_name or top) + slash + rest)

    async def _check_free(self) -> None:
        request = self._request
        places = [
            *(f"{self._place(name)}/" for name in request.directories),
            *map(self._place, request.files),
        ]
        found = await self._ask("obstacle", "force" * request.force, *places, work_s=PER_FILE_S * len(places))
        kind, _, path = found.partition(" ")
        if kind == "directory" or path.endswith("/"):
            what = "a directory" if kind == "directory" else "not a directory"
            raise Exists(f"{path.rstrip('/')} on the far side is {what}, unlike its source", "move it away")
        if kind:
            exists = failure(f"cannot write {path} on the far side: File exists")
            raise exists if kind == "file" else not_regular(path)

    async def _claim(self) -> int:
        """Makes a part file that no other upload has open. Returns how much of an earlier try it holds."""
        left = sum(part.size for part in parse_records(await self._ask("claim", self._stem, self._part)))
        try:
            made = await self._ask("renew", self._part, _whole_blocks(left), work_s=2 * time_to_read(left))
        except NotFound:
            raise self._taken() from None
        part = parse_record(made)
        self._mode = part.mode
        return _whole_blocks(part.size)

    async def _resume(self) -> int:
        """Keeps what an earlier try left, if the client's files still start with it."""
        kept = await self._claim()
        words = "digest_start", kept, "join", self._part
        digest = await self._ask(*words, work_s=time_to_read(kept)) if kept else ""
        umask = 0 if self._request.preserve else self._far.umask
        await self._client.say(
            kept=kept,
            digest=digest.partition(" ")[0],
            algorithm=self._far.algorithm,
            umask=umask,
            encoding=self._far.encoding,
        )
        offset: int = (await self._client.hear(time_to_read(kept)))["offset"]
        await self._check_carrier()
        await self._rewind(offset // BLOCK_BYTES)
        return offset

    async def _check_carrier(self) -> None:
        """The API may see another disk than the shell does, and nothing must be written there."""
        if self._carrier.reaches(self._part):
            path, nonce = f"{self._part}.d", secrets.token_hex(16)
            await self._ask("mark", path, nonce)
            if await self._carrier.read(path, 0, len(nonce)) != nonce.encode():
                self._carrier.give_up()
            await self._ask("rm", path)

    async def _rewind(self, number: int, room: int = 0) -> None:
        state = f"part={command(self._part)} stored={number}"
        await self._ask("rewind", self._part, number, room, first=state)

    async def _blocks(self, offset: int) -> AsyncIterator[Block]:
        self._size = offset
        while isinstance(heard := await self._client.hear(), bytes):
            yield Block(self._size // BLOCK_BYTES, heard)
            self._size += len(heard)
        self._claimed = heard

    async def _verify(self) -> None:
        measured = await self._ask("measure", self._part, work_s=self._work_s)
        digest = measured.rpartition("//\n")[2].partition(" ")[0]
        part = parse_record(measured)
        is_same = (part.size, part.mode, digest) == (self._size, self._mode, self._claimed["sent"])
        if is_same and self._is_archive:
            new_times = "" if self._request.preserve else "-m"
            digest = await self._ask("unpack", self._part, new_times, work_s=3 * self._work_s)
            is_same = digest.partition(" ")[0] == self._claimed["contents"]
        if not is_same:
            message = f"the far side's disk does not hold what was sent for {self._path}"
            raise ChecksumMismatch(message, "nothing was replaced; check that disk, and try again")

    async def _put_in_place(self) -> None:
        request = self._request
        force = f"force={'force' * request.force}"
        if self._is_archive:
            tree, preserve = f"{self._part}.d/tree", "preserve" * request.preserve
            ends = (f"{tree}/{self._tops[0]}", self._path) if self._new_name else (tree, self._directory)
            await self._ask("merge", *ends, preserve, work_s=self._work_s, first=force)
            if await self._is_taken():  # a merge passes over files that have gone
                raise self._taken()
            await self._ask("discard", self._part, work_s=self._work_s)
            return
        mode = request.mode if request.preserve else request.mode & ~self._far.umask
        modified_at = (
            time.strftime("%Y%m%d%H%M.%S", time.gmtime(request.modified_at)) if request.preserve else ""
        )
        self._mode = None  # it changes now
        try:
            await self._ask("place", self._part, self._path, f"{mode:o}", modified_at, first=force)
        except NotFound:
            raise self._taken() from None


def _whole_blocks(size: int) -> int:
    return size - size % BLOCK_BYTES
