"""Takes files on the far side to a client, block by block. Nothing is written there: its disk may be full."""

import posixpath
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from ttyhelm.api.files import BLOCK_BYTES, Download, Transfer, changed, same_name
from ttyhelm.files.carrier import Carrier
from ttyhelm.files.far_side import PER_FILE_S, Damaged, FarSide, time_to_read
from ttyhelm.files.listing import Found, survey
from ttyhelm.files.local_end import LocalEnd
from ttyhelm.files.window import move

_MAX_NAMES_BYTES = 64 * 1024  # in one request
_BLOCKS_IN_A_REQUEST = 4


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
    def __init__(self, request: Download, far: FarSide, client: LocalEnd, carrier: Carrier) -> None:
        self._request = request
        self._far = far
        self._client = client
        self._carrier = carrier
        self._by_api: set[int] = set()  # the replies that hold only a block's sum

    async def fetch(self, *, block_by_block: bool) -> None:
        """Gives the client every block, and last the digest of what the far side's disk holds."""
        self._far.require("head", "xargs")
        found = await self._survey()
        self._files = [each for each in found if each.entry.type == "file"]
        self._size = sum(entry.size for _, entry in self._files)
        self._work_s = time_to_read(self._size) + PER_FILE_S * len(found)
        await self._client.say(entries=[entry for _, entry in found], algorithm=self._far.algorithm)
        self._offset = await self._resume()
        if block_by_block:
            await move(self._blocks(), self, window=1)
        else:
            await move(self._blocks(), self, batch=_BLOCKS_IN_A_REQUEST)
        digest = await self._digest("digest")
        if await self._survey() != found:
            raise changed(", ".join(self._request.remotes))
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
        )

    async def launch(self, block: Block) -> int:
        path, *others = block.paths
        if block.size and not others and self._carrier.reaches(path):
            self._by_api.add(reply := self._far.send("reply", "slice_sum", path, block.number))
            return reply
        self._carrier.use_terminal()
        return self._far.send("reply", *(("join", *block.paths) if others else ("slice", path, block.number)))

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
            await self._far.ask("read a file", "readable", *block.paths, in_full=True)
            raise changed(posixpath.commonpath(block.paths))
        await self._client.send(data)

    async def go_back(self, block: Block) -> None:
        """Waits out the replies that are still on their way."""
        await self._far.ask("go back", ":")

    async def _survey(self) -> list[Found]:
        found: dict[str, list[Found]] = {}
        for source in self._request.remotes:
            tree = await survey(self._far, source, recursive=self._request.recursive)
            if found.setdefault(tree[0].entry.name, tree) is not tree:
                raise same_name(tree[0].entry.name)
        return [each for tree in found.values() for each in tree]

    async def _resume(self) -> int:
        kept, offset = (await self._client.hear(self._work_s))["kept"], 0
        for block in plan(self._files):
            if offset + block.size > kept:
                break
            offset += block.size
        await self._client.say(
            offset=offset, digest=await self._digest("digest_start", offset) if offset else ""
        )
        return offset if (await self._client.hear(time_to_read(offset)))["offset"] else 0

    async def _blocks(self) -> AsyncIterator[Block]:
        start = 0
        for block in plan(self._files):
            if start >= self._offset:
                yield block
            start += block.size

    async def _digest(self, *words: str | int) -> str:
        paths = (path for path, _ in self._files)
        answer = await self._far.ask("read a file", *words, *paths, work_s=self._work_s, in_full=True)
        return answer.partition(" ")[0]
