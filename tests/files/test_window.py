import asyncio

import pytest

from ttyhelm.files.window import move


class CountingMover:
    def __init__(self):
        self.launched, self.landed, self.most_in_flight = 0, [], 0

    async def launch(self, block):
        self.launched += 1
        self.most_in_flight = max(self.most_in_flight, self.launched - len(self.landed))
        return block

    async def land(self, block, reply):
        self.landed.append(block)


@pytest.mark.parametrize(("pace", "most"), [({}, 4), ({"batch": 4}, 7), ({"window": 1}, 1)])
def test_blocks_land_in_order_with_no_more_in_flight_than_allowed(pace, most):
    async def blocks():
        for block in range(1, 21):
            yield block

    asyncio.run(move(blocks(), mover := CountingMover(), **pace))
    assert (mover.landed, mover.most_in_flight) == (list(range(1, 21)), most)
