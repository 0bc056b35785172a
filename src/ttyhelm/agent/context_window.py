"""Keeping a conversation inside the model's window. What the user said goes last."""

import msgspec
from msgspec.structs import replace

from ttyhelm.agent.events import Message, Replied, Returned, Said

BYTES_PER_TOKEN = 3  # prose has about 4, and code and logs fewer
GAP = "[Earlier steps were left out, to fit your context window. What the user said still holds.]"

_LEAST_BYTES = 300  # that an old result or a long prompt is cut to


def size(messages: list[Message]) -> int:
    return sum(map(_size, messages))


def shortened(messages: list[Message], limit: int) -> tuple[list[Message], list[Message]]:
    """About `limit` bytes to keep, and what a summary should tell of. No call is parted from its result."""
    *steps, last = _steps(messages)
    excess = size(messages) - limit
    for step in steps:
        if excess > 0:
            excess -= size(step)
            step[1:] = [_clipped(result, _LEAST_BYTES) for result in step[1:]]
            excess += size(step)

    left_out: set[int] = set()
    for number, step in enumerate(steps):
        if excess > 0 and isinstance(step[0], Replied):
            excess -= size(step)
            left_out.add(number)

    # An instruction is short, and what is pasted is long.
    said = [number for number, step in enumerate(steps) if isinstance(step[0], Said)]
    earlier = sorted(
        said if isinstance(last[0], Said) else said[:-1], key=lambda number: -size(steps[number])
    )
    cut: dict[int, Message] = {}
    excess_said = min(excess, sum(size(steps[number]) for number in earlier) - limit // 2)
    for number in earlier:
        if excess_said > 0 and (whole := size(steps[number])) > _LEAST_BYTES:
            cut[number] = _clipped(steps[number][0], max(whole - excess_said, _LEAST_BYTES))
            excess_said -= whole - _size(cut[number])
    for number in earlier:
        if excess_said > 0:
            excess_said -= _size(cut.get(number, steps[number][0]))
            left_out.add(number)

    kept = [
        cut.get(number, each) for number, step in enumerate(steps) if number not in left_out for each in step
    ]
    kept += last
    if size(kept) > limit:  # what remains to cut is the latest prompt and the latest results
        latest = {max(n for n, each in enumerate(kept) if isinstance(each, Said))}
        latest |= {n for n, each in enumerate(kept) if isinstance(each, Returned)}
        share = (limit - size([each for n, each in enumerate(kept) if n not in latest])) // len(latest)
        kept = [
            _clipped(each, max(share, _LEAST_BYTES)) if n in latest else each for n, each in enumerate(kept)
        ]
    told = sorted({*left_out, *cut, *(number for number in said if number < max(left_out, default=0))})
    return kept, [each for number in told for each in steps[number]]


def transcript(messages: list[Message]) -> bytes:
    """As plain text, for the model to summarise."""
    lines = []
    for message in messages:
        match message:
            case Said():
                lines.append(f"User: {message.text}")
            case Replied():
                calls = (f"{call.tool} {_json(call.arguments)[:_LEAST_BYTES]}" for call in message.calls)
                lines.append(" ".join(["Agent:", message.text, *calls]))
            case Returned():
                lines.append(f"Result: {_json(message.result)}")
    return "\n".join(lines).encode()


def _steps(messages: list[Message]) -> list[list[Message]]:
    """Each is what the user said, or a reply with the results of its calls."""
    steps: list[list[Message]] = []
    for message in messages:
        if isinstance(message, Returned):
            steps[-1].append(message)
        else:
            steps.append([message])
    return steps


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _size(message: Message) -> int:
    return len(msgspec.json.encode(message.native["parts"] if isinstance(message, Replied) else message))


def _clipped(message: Message, limit: int) -> Message:
    if isinstance(message, Replied) or _size(message) <= limit:
        return message
    if isinstance(message, Said):
        return Said(ends(message.text, limit))
    return replace(
        message, result={"shortened": ends(message.result.get("shortened") or _json(message.result), limit)}
    )


def ends(text: str, limit: int) -> str:
    """All of it, if it has `limit` bytes at most with its escapes."""
    if len(msgspec.json.encode(text)) <= limit * 2 // 3:
        return text
    whole = text.encode()
    kept = min(limit // 3, len(whole) // 2)  # a third is for the notice and for escapes
    return (whole[:kept] + b" [... left out, to fit the window ...] " + whole[-kept:]).decode(errors="ignore")
