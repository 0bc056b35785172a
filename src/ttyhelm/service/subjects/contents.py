"""The files inside a directory that is downloaded, each of which is judged as if it had been named."""

import asyncio
import posixpath
import shlex
from collections.abc import Iterator
from itertools import islice

from ttyhelm.api.errors import Denied
from ttyhelm.api.files import Download
from ttyhelm.files.far_side import FarSide
from ttyhelm.files.listing import Found
from ttyhelm.policy.places import Place
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.service.call import Call
from ttyhelm.service.subjects.judging import judge_transfer, place_of, policies_for

_JUDGED_TOGETHER = 64  # nearly all are allowed, and a verdict costs more than a path in it does


class ContentsNeeded(Denied):
    """The verdict on a download depends on what its directories hold. `held` is that, if it is known.

    It is an error too, so that the log says why a transfer that had begun went no further.
    """

    def __init__(self, held: dict[str, Verdict] | None = None) -> None:
        super().__init__("policy holds a file in it, so nothing was copied")
        self.held = held


async def held_files(call: Call, request: Download, far: FarSide, found: list[Found]) -> dict[str, Verdict]:
    """The paths below the sources that policy does not simply allow, each with its verdict."""
    session = call.session(request)
    policies = [each for each in policies_for(call, session) if not each.is_open]
    if not policies or len(found) == len(request.remotes):
        return {}
    is_relative = not all(each.startswith(("/", "~")) for each in request.remotes)
    directory = await far.ask("read the directory", "physical", "./") if is_relative else None
    place = place_of(session)._replace(directory=directory, can_ask=False, is_lost=False)
    return await asyncio.to_thread(dict, _held(policies, place, _inner(request.remotes, found)))


def _inner(sources: list[str], found: list[Found]) -> Iterator[tuple[str, str]]:
    """Each path by way of its source, and with the links in that source resolved. A rule may name either."""
    remaining, source = iter(sources), ""
    for real, entry in found:
        if below := entry.name.partition("/")[2]:
            yield posixpath.join(source, below), real
        else:
            source = next(remaining)


def _held(
    policies: list[Policy], place: Place, paths: Iterator[tuple[str, str]]
) -> Iterator[tuple[str, Verdict]]:
    def judge(*some: tuple[str, str]) -> Verdict:
        written, real = zip(*some, strict=True)
        return strictest(
            judge_transfer(policies, place, ["download", *written], ["cat", *written])
            + judge_transfer(policies, place, ["download", *real], ["cat", *real], default="allow")
        )

    while batch := list(islice(paths, _JUDGED_TOGETHER)):
        for written, real in batch if judge(*batch).decision != "allow" else ():
            if (verdict := judge((written, real))).decision != "allow":
                yield real, verdict._replace(part=shlex.join(["wt", "download", written]), parts=())
