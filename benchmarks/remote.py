"""What a web terminal costs, beside ssh and beside a local PTY."""

import os
from pathlib import Path

import ttyhelm
from benchmarks.harness import Contender, Row, latencies, ratio
from benchmarks.latency import against_pexpect, run_true
from benchmarks.scratch import WT, output_of
from tests.support.jupyter import serve_jupyter
from tests.support.sshd import serve_sshd
from tests.support.sso import serve_sso
from tests.support.ttyd import serve_ttyd

WSH = str(Path(WT).with_name("wsh"))


def ttyd() -> list[Row]:
    """`true` from Python through a ttyd on loopback, against pexpect's local shell."""
    with serve_ttyd(env=dict(os.environ), cwd=Path.cwd()) as server, ttyhelm.start(server.url) as term:
        return against_pexpect(term)


def jupyter() -> list[Row]:
    """`true` from Python through a JupyterLab on loopback, against the same through a ttyd."""
    place = {"env": dict(os.environ), "cwd": Path.cwd()}
    with (
        serve_jupyter(**place) as lab,
        serve_ttyd(**place) as server,
        ttyhelm.start(lab.url, name="lab") as through_lab,
        ttyhelm.start(server.url, name="ttyd") as through_ttyd,
    ):
        ours, peer = latencies(
            [run_true(through_lab, "through Jupyter"), run_true(through_ttyd, "through ttyd")], rounds=300
        )
    return [ours, peer, ratio(ours, peer, ("<=", 3))]


def sign_on() -> list[Row]:
    """A whole `wsh URL -- true` behind oauth2-proxy, once signed in, against a fresh OpenSSH connection."""
    place = {"env": dict(os.environ), "cwd": Path.cwd()}
    with serve_ttyd(**place) as server, serve_sso(server.url) as sso, serve_sshd(**place) as sshd:
        with sso.signed_in_browser() as (_, cdp_url):
            output_of(WT, "login", sso.url, "--cdp", cdp_url)
        ssh = ["ssh", "-F", str(sshd.directory / "ssh_config"), "-p", str(sshd.port), "127.0.0.1", "true"]
        ours, peer = latencies(
            [
                Contender("wsh URL -- true", lambda: output_of(WSH, sso.url, "--", "true"), b""),
                Contender("ssh HOST true", lambda: output_of(*ssh), b""),
            ],
            rounds=30,
        )
    return [ours, peer, ratio(ours, peer)]
