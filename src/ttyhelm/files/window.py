"""Keeps several blocks in flight, and goes back to one that was damaged."""

from collections import deque
from collections.abc import AsyncIterator
from typing import Protocol, TypeVar

from ttyhelm.api.files import BLOCKS_IN_FLIGHT
from ttyhelm.files.far_side import TRIES, Damaged, too_damaged

Block = TypeVar("Block", contravariant=True)


class Mover(Protocol[Block]):
    async def launch(self, block: Block) -> int:
        """Returns the id of the reply that settles it."""

    async def land(self, block: Block, reply: int) -> None:
        """Raises Damaged if it has to go again."""

    async def go_back(self, block: Block) -> None: ...


async def move(
    blocks: AsyncIterator[Block], mover: Mover[Block], *, window: int = BLOCKS_IN_FLIGHT, batch: int = 1
) -> None:
    """Whenever fewer than `window` blocks are in flight, `batch` more are launched."""
    flight: deque[tuple[Block, int]] = deque()
    failures = 0
    while True:
        wanted = window + batch - 1 if len(flight) < window else 0
        while len(flight) < wanted and (block := await anext(blocks, None)):
            flight.append((block, await mover.launch(block)))
        if not flight:
            return
        try:
            await mover.land(*flight[0])
        except Damaged:
            await mover.go_back(flight[0][0])
            if (failures := failures + 1) == TRIES:
                raise too_damaged() from None
            flight = deque([(block, await mover.launch(block)) for block, _ in flight])
        else:
            flight.popleft()
            failures = 0
