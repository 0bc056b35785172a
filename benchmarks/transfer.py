"""How fast verified files move through ttyd, and in how much memory."""

import asyncio
import base64
import os
import random
import subprocess
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import aiohttp
import psutil

import ttyhelm
from benchmarks.harness import Contender, Row, WrongResult, latencies, ratio, throughputs
from benchmarks.scratch import WT, daemon_process
from tests.support.relay import Relay
from tests.support.ttyd import serve_ttyd
from ttyhelm.api.files import BLOCK_BYTES

WAYS = ("upload", "download")
SIZE = 50_000_000
LATENCY_S = 0.05  # there and back
SMALL_FILES, SMALL_BYTES = 1000, 2000
_MESSAGE_BYTES = 64 * 1024


def transfer() -> list[Row]:
    """50 MB through ttyd, beside a bare base64 pipe that checks nothing; with latency; 1,000 small files."""
    data = random.Random(0).randbytes(SIZE)
    Path("source").write_bytes(data)
    with serve_ttyd(env=dict(os.environ), cwd=Path.cwd()) as server:
        with ttyhelm.start(server.url) as term:
            rows = _beside_bare_pipe(term, server.url, data) + _small_files(term)
        with Relay(server.port) as relay, ttyhelm.start(relay.url) as term:
            return rows + _with_latency(term, relay)


def transfer_memory() -> list[Row]:
    """Peak resident memory while 1 GB moves through ttyd each way."""
    block = random.Random(0).randbytes(1_000_000)
    with Path("source").open("wb") as file:
        file.writelines([block] * 1000)
    rows = []
    with serve_ttyd(env=dict(os.environ), cwd=Path.cwd()) as server, ttyhelm.start(server.url):
        daemon = daemon_process()
        for way in WAYS:
            client = psutil.Popen([WT, way, "source", way], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
            peaks = {"client": 0, "daemon": 0}
            while client.poll() is None:
                for name, process in ("client", client), ("daemon", daemon):
                    peaks[name] = max(peaks[name], process.memory_info().rss)
                time.sleep(0.02)
            if client.returncode or subprocess.run(["cmp", "source", way]).returncode:
                raise WrongResult(f"wt {way} exited with {client.returncode}, or its copy differs")
            Path(way).unlink()
            rows += [Row(f"{way}, {name}", peak / 1e6, "MB", ("<", 100)) for name, peak in peaks.items()]
    return rows


def bare_pipe(way: str, url: str, data: bytes) -> Contender:
    """Moves the data, which is also the file `source`, to the file `bare`."""
    work = _bare_upload if way == "upload" else _bare_download
    return Contender(f"bare {way}", partial(_on_bare_socket, url, work, data), len(data))


def _copy(term: ttyhelm.Session, way: str, source: str) -> Callable[[], int]:
    copy: Callable[..., ttyhelm.Transfer] = getattr(term, way)
    return lambda: copy(source, "copy", force=True).bytes


def _beside_bare_pipe(term: ttyhelm.Session, url: str, data: bytes) -> list[Row]:
    rows = []
    for way in WAYS:
        contenders = [Contender(way, _copy(term, way, "source"), SIZE), bare_pipe(way, url, data)]
        ours, peer = throughputs(contenders, rounds=11, size=SIZE)
        if not Path("copy").read_bytes() == Path("bare").read_bytes() == data:
            raise WrongResult(f"a copy differs after the {way}")
        rows += [ours, peer, ratio(ours, peer, (">=", 0.6) if way == "download" else None)]
    return rows


def _with_latency(term: ttyhelm.Session, relay: Relay) -> list[Row]:
    """A sender that waited for each block would spend a whole round trip on it, on top of its own work."""

    def copy(way: str, latency_s: float) -> int:
        relay.delay = latency_s / 2
        return _copy(term, way, "source")()

    rows = []
    for way in WAYS:
        contenders = [
            Contender(f"{way}, relayed, {1000 * latency_s:.0f} ms", partial(copy, way, latency_s), SIZE)
            for latency_s in (0, LATENCY_S)
        ]
        near, far = throughputs(contenders, rounds=3, size=SIZE)
        near_trips, far_trips = (BLOCK_BYTES / (row.value * 1e6) / LATENCY_S for row in (near, far))
        added = Row(f"{way}, round trips added to each block", far_trips - near_trips, "", ("<", 0.5))
        rows += [near, far, added, Row(f"{way}, blocks per round trip", 1 / far_trips, "")]
    return rows


def _small_files(term: ttyhelm.Session) -> list[Row]:
    noise = random.Random(1)
    Path("tree").mkdir()
    for number in range(SMALL_FILES):
        Path("tree", f"file-{number}").write_bytes(noise.randbytes(SMALL_BYTES))
    Path("one").write_bytes(noise.randbytes(size := SMALL_FILES * SMALL_BYTES))
    rows = []
    for way in WAYS:
        many = Contender(f"{way}, 1,000 files", partial(_copy_tree, getattr(term, way)), size)
        ours, one = latencies(
            [many, Contender(f"{way}, one of their size", _copy(term, way, "one"), size)], 5
        )
        rows += [
            ours,
            one,
            Row(f"{way}, 1,000 / (3 x one + 1 s)", ours.value / (3 * one.value + 1000), "x", ("<=", 1)),
        ]
    return rows


def _copy_tree(copy: Callable[..., ttyhelm.Transfer]) -> int:
    return copy("tree", f"tree-{time.monotonic_ns()}", recursive=True).bytes


class _BareTerminal:
    """A WebSocket to ttyd, and nothing else."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket

    async def type(self, data: bytes) -> None:
        for start in range(0, len(data), _MESSAGE_BYTES):
            await self._socket.send_bytes(b"0" + data[start : start + _MESSAGE_BYTES])

    async def read_to(self, mark: bytes) -> bytearray:
        output = bytearray()
        while mark not in output[-4096:]:
            if (message := await self._socket.receive_bytes()).startswith(b"0"):
                output += message[1:]
        return output


def _on_bare_socket(url: str, work: Callable[[_BareTerminal, bytes], Awaitable[None]], data: bytes) -> int:
    async def connected() -> None:
        http = aiohttp.ClientSession(headers={"Origin": url})
        async with http, http.ws_connect(f"{url}/ws", protocols=["tty"]) as socket:
            await socket.send_json({"AuthToken": "", "columns": 100, "rows": 30})
            await work(_BareTerminal(socket), data)

    asyncio.run(connected())
    return Path("bare").stat().st_size


async def _bare_upload(terminal: _BareTerminal, data: bytes) -> None:
    text = base64.b64encode(data)
    await terminal.type(
        rb"stty raw -echo; printf '\1'; head -c %d | base64 -d >bare; printf '\2'" % len(text) + b"\r"
    )
    await terminal.read_to(b"\1")
    await terminal.type(text)
    await terminal.read_to(b"\2")


async def _bare_download(terminal: _BareTerminal, data: bytes) -> None:
    await terminal.type(rb"stty raw -echo; printf '\1'; base64 -w0 source; printf '\2'" + b"\r")
    output = await terminal.read_to(b"\2")
    Path("bare").write_bytes(base64.b64decode(output[output.index(b"\1") + 1 : output.index(b"\2")]))
