"""What one short command costs."""

import statistics
import sys
from functools import partial

import ttyhelm
from benchmarks.harness import Contender, Row, interleave, latencies, ratio
from benchmarks.peers import Peer, with_pexpect, with_ssh, with_tmux
from benchmarks.scratch import WT, output_of


def api() -> list[Row]:
    """The output and status of `true`, from Python."""
    with ttyhelm.start() as term:
        rows = against_pexpect(term)
        with with_tmux() as tmux, with_ssh() as shared, with_ssh(shared=False) as fresh:
            others = {"tmux": tmux, "ssh ControlMaster": shared, "ssh, a fresh connection": fresh}
            ours, *peers = latencies([run_true(term), *map(_theirs, others, others.values())], rounds=30)
    return [*rows, *peers, *(ratio(ours, peer, ("<", 1)) for peer in peers[:2])]


def against_pexpect(term: ttyhelm.Session) -> list[Row]:
    with with_pexpect() as pexpect:
        ours, peer = latencies(
            [run_true(term), _theirs("pexpect replwrap, no send delay", pexpect)], rounds=1000
        )
    return [ours, peer, ratio(ours, peer)]


def cli() -> list[Row]:
    """A whole `wt run` process, against the least that a click program with a socket can cost."""
    imports = "import click, json, socket"
    with ttyhelm.start():
        ours, floor = latencies(
            [
                Contender("wt run -- true", lambda: output_of(WT, "run", "--", "true"), b""),
                Contender(f'python -c "{imports}"', lambda: output_of(sys.executable, "-c", imports), b""),
            ],
            rounds=60,
        )
    return [ours, floor, ratio(ours, floor, ("<=", 1.25))]


def neighbour() -> list[Row]:
    """The 95th percentile of `true`, alone and while another session floods."""

    def p95(name: str) -> Row:
        (seconds,) = interleave([run_true(term)], rounds=1000).values()
        return Row(name, 1000 * statistics.quantiles(seconds, n=20)[-1], "ms")

    with ttyhelm.start() as term, ttyhelm.start(name="flood") as flood:
        quiet = p95("quiet")
        flood.run("base64 /dev/urandom", timeout=0.5, max_output=0)
        beside = p95("beside a flood")
    return [quiet, beside, ratio(beside, quiet, ("<=", 25))]


def run_true(term: ttyhelm.Session, name: str = 'run("true")') -> Contender:
    def run() -> tuple[str, int | None]:
        result = term.run("true")
        return result.output, result.exit_code

    return Contender(name, run, ("", 0))


def _theirs(name: str, peer: Peer) -> Contender:
    return Contender(name, partial(peer.run, "true", 10), (b"", 0))
