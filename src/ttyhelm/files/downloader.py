"""Takes files on the far side to a client, block by block. Nothing is written there: its disk may be full."""

import posixpath
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from ttyhelm.api.files import BLOCK_BYTES, Download, Transfer, changed
from ttyhelm.files.carrier import Carrier
from ttyhelm.files.far_side import PER_FILE_S, Damaged, FarSide, time_to_read
from ttyhelm.files.generated import CLAIMED_SIZES, hold_generated
from ttyhelm.files.listing import Found, survey
from ttyhelm.files.local_end import LocalEnd
from ttyhelm.files.window import move

_MAX_NAMES_BYTES = 64 * 1024  # in one request
_BLOCKS_IN_A_REQUEST = 4
_WORTH_PACKING_BYTES = 16 * 1024


class Block(NamedTuple):
    """A slice of one file, or several small ones whole."""

    paths: list[str]
    size: int
    number: int = 0


def plan(files: list[Found]) -> Iterator[Block]:
    paths: list[str] = []
    size = names_size = 0
    for path, entry in files:
        if paths and (size + entry.size > BLOCK_BYTES or names_size > _MAX_NAMES_BYTES):
            yield Block(paths, size)
            paths, size, names_size = [], 0, 0
        if entry.size > BLOCK_BYTES:
            for start in range(0, entry.size, BLOCK_BYTES):
                yield Block([path], min(entry.size - start, BLOCK_BYTES), start // BLOCK_BYTES)
        else:
            paths.append(path)
            size, names_size = size + entry.size, names_size + len(path)
    if paths:
        yield Block(paths, size)


class Downloader:
    """One download, of as many bytes of each file as it had at the start.

    Reading just so many costs a process for each file, so that begins only once a file is known to need it.
    """

    def __init__(self, request: Download, far: FarSide, client: LocalEnd, carrier: Carrier) -> None:
        self._request = request
        self._far = far
        self._client = client
        self._carrier = carrier
        self._by_api: set[int] = set()  # the replies that hold only a block's sum
        self._held: dict[str, int] = {}
        self.grown: list[str] = []  # the files that are longer by now, and the directories with more in them

    async def fetch(self, found: list[Found], *, block_by_block: bool) -> None:
        """Gives the client every block of what `survey` found, and last the digest of it on the far disk."""
        self._far.require("head", "xargs")
        self._found = found
        self._files = [each for each in found if each.entry.type == "file"]
        self._held = await hold_generated(self._far, self._files)
        self._sizes = {path: entry.size for path, entry in self._files}
        self._size = sum(entry.size for _, entry in self._files)
        self._work_s = time_to_read(self._size) + PER_FILE_S * len(found)
        await self._client.say(entries=[entry for _, entry in found], algorithm=self._far.algorithm)
        self._offset = await self._resume()
        if block_by_block:
            await move(self._blocks(), self, window=1)
        else:
            await move(self._blocks(), self, batch=_BLOCKS_IN_A_REQUEST)
        was_exact, digest = self._is_exact, await self._digest()
        await self._look_again()
        if self._is_exact and not was_exact:
            digest = await self._digest()
        await self._client.say(digest=digest)

    async def result(self) -> Transfer:
        """The client answers only once it has found its own digest the same."""
        placed = await self._client.hear(self._work_s)
        return Transfer(
            path=placed["path"],
            files=len(self._files),
            bytes=self._size,
            sha256=placed["sha256"],
            verified=True,
            checked_with=self._far.algorithm,
            carrier=self._carrier.name,
            resumed_from=self._offset,
            grew=bool(self.grown),
        )

    async def launch(self, block: Block) -> int:
        path, *others = block.paths
        words: list[str | int] = ["slice", path, block.number]
        if others or not block.size:
            words = self._joining(block.paths)
        elif self._is_exact:
            words = ["piece", self._held.get(path, path), block.number, block.size]
        if block.size and not others and path not in self._held and self._carrier.reaches(path):
            self._by_api.add(reply := self._far.send("reply", "sum_of", *words))
            return reply
        self._carrier.use_terminal()
        packs = self._far.can_pack and block.size >= _WORTH_PACKING_BYTES
        return self._far.send("pack" if packs else "reply", *words)

    async def land(self, block: Block, reply: int) -> None:
        data = await self._far.receive(reply, PER_FILE_S * len(block.paths))
        if reply in self._by_api:
            self._by_api.remove(reply)
            far_sum = data.decode(errors="replace").partition(" ")[0]
            data = await self._carrier.read(block.paths[0], block.number * BLOCK_BYTES, block.size)
            if len(data) != block.size or self._far.checksum(data) != far_sum:
                self._carrier.give_up()
                raise Damaged
        if len(data) != block.size:
            if not self._is_exact and await self._look_again():
                raise Damaged
            await self._far.ask("read a file", "readable", *block.paths, in_full=True)
            raise changed(posixpath.commonpath(block.paths))
        await self._client.send(data)

    async def go_back(self, block: Block) -> None:
        """Waits out the replies that are still on their way. A file that grows also spoils a reply's sum."""
        await (self._far.ask("go back", ":") if self._is_exact else self._look_again())

    @property
    def _is_exact(self) -> bool:
        return bool(self.grown or self._held)

    def _joining(self, paths: list[str]) -> list[str | int]:
        """The words of a command that prints these files, one after another."""
        if not self._is_exact:
            return ["join", *paths]
        sources = ((self._held.get(path, path), size) for path in paths if (size := self._sizes[path]))
        return ["heads", *(word for source in sources for word in source)]

    async def survey(self) -> list[Found]:
        return await survey(self._far, self._request.remotes, recursive=self._request.recursive)

    async def _look_again(self) -> bool:
        """Tells whether a source has grown. Raises if one has changed in any other way."""
        now = {entry.name: (path, entry) for path, entry in await self.survey()}
        known = {entry.name for _, entry in self._found}
        with_more = {posixpath.dirname(name) for name in now.keys() - known}
        grown = []
        for path, before in self._found:
            found_at, after = now.get(before.name, ("", before))
            if (found_at, after.type) != (path, before.type):
                raise changed(path)
            if before.type == "directory":
                grown += [posixpath.normpath(path)] * (before.name in with_more)
            elif path in self._held and after.size in CLAIMED_SIZES:
                continue
            elif after.size > before.size:
                grown.append(path)
            elif after != before and path not in self._held:
                raise changed(path)
        self.grown = grown or self.grown
        return bool(grown)

    async def _resume(self) -> int:
        kept, offset = (await self._client.hear(self._work_s))["kept"], 0
        for block in plan(self._files):
            if offset + block.size > kept:
                break
            offset += block.size
        await self._client.say(offset=offset, digest=await self._digest(offset) if offset else "")
        return offset if (await self._client.hear(time_to_read(offset)))["offset"] else 0

    async def _blocks(self) -> AsyncIterator[Block]:
        start = 0
        for block in plan(self._files):
            if start >= self._offset:
                yield block
            start += block.size

    async def _digest(self, size: int | None = None) -> str:
        """Of what the far side's disk holds of the download, or of its first bytes."""
        paths = [path for path, _ in self._files]
        words: list[str | int] = ["digest", *paths]
        if size or self._is_exact:
            words = ["digest_start", size or max(self._size, 1), *self._joining(paths)]
        answer = await self._far.ask("read a file", *words, work_s=self._work_s, in_full=True)
        return answer.partition(" ")[0]
