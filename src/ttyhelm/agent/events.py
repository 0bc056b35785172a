"""What a conversation is made of. Each event is one line of its log."""

from typing import Any

import msgspec


class Call(msgspec.Struct):
    id: str
    tool: str
    arguments: dict[str, Any]


class Usage(msgspec.Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None if a model's prices are not known

    def __add__(self, other: "Usage") -> "Usage":
        cost = None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens, cost)


class Began(msgspec.Struct, tag="began"):
    format: int
    workspace: str


class Said(msgspec.Struct, tag="said"):
    text: str


class Replied(msgspec.Struct, tag="replied"):
    model: str
    text: str
    calls: list[Call]
    native: dict[str, Any]  # the whole response: providers want their signed reasoning back


class Calling(msgspec.Struct, tag="calling"):
    """On disk before the tool starts, so that a call without it is known not to have run."""

    id: str


class Returned(msgspec.Struct, tag="returned"):
    id: str
    tool: str
    result: dict[str, Any]


Message = Said | Replied | Returned  # what the model sees


class Shortened(msgspec.Struct, tag="shortened"):
    """From here on, the model sees this in place of all that came before."""

    summary: str | None  # of what was left out; None if nothing was
    messages: list[Message]


Event = Began | Calling | Shortened | Message
