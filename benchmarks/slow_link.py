"""What compression gains on a slow link, and what it costs data that does not shrink."""

import json
import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.against import TOLERANCE
from benchmarks.harness import Contender, Row, ratio, throughputs
from benchmarks.scratch import Installed
from benchmarks.transfer import LATENCY_S, WAYS
from tests.support.relay import Relay
from tests.support.ttyd import serve_ttyd

SIZE = 10_000_000
RATE = 2_500_000


def slow_link(venv: Path | None = None) -> list[Row]:
    """10 MB by `wt upload` and `wt download`, through ttyd on a link of 50 ms and 2.5 MB/s."""
    Path("log").write_bytes(access_log(SIZE))
    Path("random").write_bytes(random.Random(0).randbytes(SIZE))
    rows = []
    with ExitStack() as stack:
        server = stack.enter_context(serve_ttyd(env=dict(os.environ), cwd=Path.cwd()))
        relay = stack.enter_context(Relay(server.port))
        relay.delay, relay.rate = LATENCY_S / 2, RATE
        ours = stack.enter_context(connected("ours", Path(sys.prefix), relay.url))
        theirs = venv and stack.enter_context(connected("theirs", venv, relay.url))
        for way in WAYS:
            contenders = [_copy(ours, way, "log"), _copy(ours, way, "random")]
            log, noise, *other = throughputs(
                [*contenders, _copy(theirs, way, "random")] if theirs else contenders, rounds=3, size=SIZE
            )
            rows += [log, noise, *other, ratio(log, noise, (">=", 2.5))]
            rows += [ratio(noise, each, (">=", round(1 / TOLERANCE, 2))) for each in other]
    return rows


def access_log(size: int) -> bytes:
    """A web server's log, with a random address, item, size and duration in each line."""
    noise, text = random.Random(0), bytearray()
    paths = ["/api/v1/orders/", "/api/v1/users/", "/static/img/", "/search?page="]
    while len(text) < size:
        minute, second = divmod(len(text) // 4000, 60)
        text += (
            f"10.0.{noise.randrange(4)}.{noise.randrange(256)} - - "
            f"[02/Mar/2026:12:{minute:02}:{second:02} +0000] "
            f'"GET {noise.choice(paths)}{noise.randrange(10**5)} HTTP/1.1" '
            f"{noise.choice([200] * 8 + [304, 404])} {noise.randrange(10**4)} {noise.random():.3f}\n"
        ).encode()
    return bytes(text[:size])


def _copy(installed: Installed, way: str, source: str) -> Contender:
    def work() -> tuple[bool, bool]:
        done = json.loads(installed.wt(way, "--json", "--force", source, "copy"))
        return done["verified"], Path("copy").read_bytes() == Path(source).read_bytes()

    return Contender(f"{way} {source}, {installed.name}", work, (True, True))


@contextmanager
def connected(name: str, venv: Path, url: str) -> Iterator[Installed]:
    with Installed(name, venv) as installed:
        installed.wt("session", "start", "--policy", "open", url)
        yield installed
