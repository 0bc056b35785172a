"""Keeping a conversation inside the model's window. What is least needed goes first."""

import msgspec
from msgspec.structs import replace

from ttyhelm.agent.events import Message, Replied, Returned, Said

BYTES_PER_TOKEN = 3  # prose has about 4, and code and logs fewer
GAP = Said("[Earlier parts of this conversation were left out, to fit your context window.]")

_OLD_RESULT_BYTES = 300


def size(messages: list[Message]) -> int:
    return sum(map(_size, messages))


def shortened(messages: list[Message], limit: int) -> list[Message]:
    """About `limit` bytes at most. The user's last words stay, and no call is parted from its result."""
    steps = _steps([message for message in messages if message != GAP])
    excess = size(messages) - limit

    for step in steps[:-1]:
        if excess > 0:
            excess -= size(step)
            step[1:] = [_clipped(result, _OLD_RESULT_BYTES) for result in step[1:]]
            excess += size(step)

    task = next(step for step in reversed(steps) if isinstance(step[0], Said))
    kept: list[Message] = []
    has_gap = messages[0] == GAP
    for step in steps:
        if excess > 0 and step is not task and step is not steps[-1]:
            excess -= size(step)
            has_gap = True
        else:
            kept += step

    if excess > 0:
        replies = [message for message in kept if isinstance(message, Replied)]
        share = (limit - size([*replies, GAP])) // (len(kept) - len(replies))
        kept = [_clipped(message, max(share, _OLD_RESULT_BYTES)) for message in kept]
    return [GAP, *kept] if has_gap else kept


def _steps(messages: list[Message]) -> list[list[Message]]:
    """Each is what the user said, or a reply with the results of its calls."""
    steps: list[list[Message]] = []
    for message in messages:
        if isinstance(message, Returned):
            steps[-1].append(message)
        else:
            steps.append([message])
    return steps


def _size(message: Message) -> int:
    return len(msgspec.json.encode(message.native["parts"] if isinstance(message, Replied) else message))


def _clipped(message: Message, limit: int) -> Message:
    if isinstance(message, Replied) or _size(message) <= limit:
        return message
    if isinstance(message, Said):
        return Said(_ends(message.text.encode(), limit))
    text = message.result.get("shortened", "").encode() or msgspec.json.encode(message.result)
    return replace(message, result={"shortened": _ends(text, limit)})


def _ends(text: bytes, limit: int) -> str:
    kept = limit // 3  # the last third is for the notice and for escapes
    return (text[:kept] + b" [... left out, to fit the window ...] " + text[-kept:]).decode(errors="ignore")
