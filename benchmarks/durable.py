"""What a durable session costs and gains, through ttyd."""

import filecmp
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import ttyhelm
from benchmarks.harness import Contender, Row, WrongResult, latencies, ratio, throughputs
from benchmarks.latency import run_true
from benchmarks.remote import WSH
from benchmarks.slow_link import connected
from benchmarks.transfer import SIZE, WAYS, bare_pipe
from tests.support.relay import Relay
from tests.support.ttyd import serve_ttyd
from ttyhelm.paths import Home

LATENCY_S, RATE = 0.05, 2_500_000
SLOW_SIZE = 20_000_000
FULL_SPEED = RATE * 3 / 4  # of the payload, which travels as base64

_names = (f"session-{number}" for number in count())


def durable() -> list[Row]:
    """A durable session's start up to its first result, and `true` in it, against a plain session's."""
    with _far_side() as url:
        kinds = {"durable": True, "plain": False}
        ours, peer = latencies(
            [Contender(f"start, {kind}", partial(_first_result, url, kinds[kind]), 0) for kind in kinds], 11
        )
        rows = [ours, peer, Row("added to the start", ours.value - peer.value, "ms", ("<=", 200))]
        ours, peer = latencies([run_true(_start(url, kinds[kind]), f"true, {kind}") for kind in kinds], 500)
    return [*rows, ours, peer, ratio(ours, peer, ("<=", 1.5))]


def durable_pipe(venv: Path | None = None) -> list[Row]:
    """A whole `wsh` that pipes 50 MB in a durable session, in a plain one, and a bare base64 pipe."""
    Path("source").write_bytes(data := random.Random(0).randbytes(SIZE))
    rows = []
    with _far_side() as url, connected("other", venv or Path(sys.prefix), url) as other:
        plain_name = json.loads(other.wt("status", "--json"))["name"]
        callers = {
            "durable": (WSH, _start(url, True).name, dict(os.environ)),
            "plain": (str(other.venv / "bin" / "wsh"), plain_name, other.env),
        }
        for way in WAYS:
            pipes = [
                Contender(f"{way}, {kind}", partial(_pipe, *caller, way, kind), SIZE)
                for kind, caller in callers.items()
            ]
            ours, plain, bare = throughputs([*pipes, bare_pipe(way, url, data)], rounds=5, size=SIZE)
            _check_copies(*callers, "bare")
            gain = ratio(ours, plain, (">=", 3) if venv else None)  # the target is set against 0.1.0
            rows += [ours, plain, bare, gain, ratio(ours, bare, (">=", 0.45))]
    return rows


def durable_typing() -> list[Row]:
    """From a key to its echo during a copy of 20 MB, on a link of 50 ms and 2.5 MB/s."""
    Path("source").write_bytes(random.Random(0).randbytes(SLOW_SIZE))
    rows = []
    with _far_side(slow=True) as url, ThreadPoolExecutor() as pool:
        term = _start(url, True)
        term.run("stty -echo; sed -u s/^/got-/", until_input=True)
        idle = _p95("key, idle", [_echo(term) for _ in range(60)])
        for way in WAYS:
            began, echoes = time.perf_counter(), []
            copying = pool.submit(getattr(term, way), "source", way)
            while not copying.done():
                echoes.append(_echo(term))
            speed = copying.result().bytes / (time.perf_counter() - began)
            _check_copies(way)
            busy = _p95(f"key, during the {way}", echoes)
            rows += [busy, ratio(busy, idle, ("<=", 1.5))]
            rows.append(Row(f"{way} / the link's full speed", speed / FULL_SPEED, "x", (">=", 0.85)))
    return [idle, *rows]


@contextmanager
def _far_side(*, slow: bool = False) -> Iterator[str]:
    """The address of a site that allows durable sessions. They are stopped while it is still there."""
    with serve_ttyd(env=dict(os.environ), cwd=Path.cwd()) as server, Relay(server.port) as relay:
        relay.delay, relay.rate = LATENCY_S / 2, RATE
        url, home = relay.url if slow else server.url, Home.from_environment()
        home.create()
        (home.config / "config.toml").write_text(f'[sites.far]\nurl = "{url}"\ndurable = true\n')
        try:
            yield url
        finally:
            for status in ttyhelm.sessions():
                ttyhelm.session(status.name).stop()


def _start(url: str, is_durable: bool) -> ttyhelm.Session:
    return ttyhelm.start(url, name=next(_names), durable=is_durable, policy="open")


def _first_result(url: str, is_durable: bool) -> int | None:
    return _start(url, is_durable).run("true").exit_code


def _pipe(wsh: str, session: str, env: dict[str, str], way: str, copy: str) -> int:
    line = f"'cat >{copy}' <source" if way == "upload" else f"cat source >{copy} </dev/null"
    subprocess.run(["sh", "-c", f'exec "$0" -s {session} -- {line}', wsh], check=True, env=env)
    return Path(copy).stat().st_size


def _check_copies(*copies: str) -> None:
    if not all(filecmp.cmp("source", each, shallow=False) for each in copies):
        raise WrongResult("a copy differs")


def _echo(term: ttyhelm.Session) -> float:
    began, word = time.perf_counter(), next(_names)
    term.send(word, enter=True)
    if not term.wait_text(f"got-{word}").matched:
        raise WrongResult("keys had no echo")
    return time.perf_counter() - began


def _p95(name: str, seconds: list[float]) -> Row:
    return Row(name, 1000 * statistics.quantiles(seconds, n=20)[-1], "ms", note=f"p95 of {len(seconds)}")
