"""The files that an incident needs: logs that grow, /proc, globs, and text over a slow link."""

import os
import subprocess
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import (
    MB,
    NOISE,
    both_ways,
    busybox_path,
    contents,
    put_first_on_path,
    sha256,
    write,
)
from tests.support.far import far_side
from tests.support.programs import program
from tests.support.refusals import refusal
from tests.support.relay import Relay
from tests.support.sampling import slow
from tests.support.waiting import wait_until

LOG = b"".join(b"12:00:%02d GET /item/%d 200\n" % (n % 60, n * 7919 % 10007) for n in range(100_000))


@pytest.fixture(params=["gnu", *slow("busybox", "bash", "jupyter")])
def far(request, wt, tmp_path):
    """A session with one set of tools, or with a file API."""
    with far_side("jupyter" if request.param == "jupyter" else "local", wt) as target:
        term = ttyhelm.start(target, policy="open")
        if request.param == "busybox":
            term.run(f"PATH={busybox_path(tmp_path / 'bin')}")
        elif request.param == "bash":
            (tmp_path / "sh").symlink_to(program("bash"))
            term.run(f"PATH={tmp_path}:$PATH")
        yield term


def test_logs_that_never_stop_growing_come_as_their_first_bytes(wt, far):
    write("logs/large", LOG), write("logs/small", b""), write("logs/still"), write("logs/tiny")
    loop = "while :; do echo $((n=n+1)) | tee -a logs/large logs/small >>logs/tiny; done"
    with subprocess.Popen(["sh", "-c", loop]) as writer:
        try:
            wait_until(Path("logs/small").read_bytes, "the writer")
            lone, tree = wt("download", "logs/large", "."), far.download("logs", "tree", recursive=True)
        finally:
            writer.kill()
    copy = Path("large").read_bytes()
    assert f"the first {len(copy):,} bytes" in lone.stderr and sha256(copy) in lone.stdout, lone
    assert len(copy) > len(LOG) and Path("logs/large").read_bytes().startswith(copy)
    assert tree.grew and tree.verified and contents("tree").keys() == contents("logs").keys()
    assert all(
        data and Path("logs", name).read_bytes().startswith(data) for name, data in contents("tree").items()
    )


def test_growth_after_the_last_block_is_told_too(term):
    write("log"), put_first_on_path(term, Path("bin").absolute(), "openssl", "exit 1")
    grow = f"[ -f /dev/stdin ] && echo more >>{Path('log').absolute()}; exec {program('sha256sum')}"
    put_first_on_path(term, Path("bin").absolute(), "sha256sum", grow)
    assert term.download("log", "copy").grew and Path("copy").read_bytes() == b"data"


@pytest.mark.needs("/proc/uptime", "/sys/devices/system/cpu/online")
def test_files_that_the_kernel_makes_up(far):
    still = [
        "/proc/version",
        "/sys/devices/system/cpu/online",
        f"/proc/{os.getpid()}/cmdline",
        write("plain"),
    ]
    Path("got").mkdir()
    far.download([*still, "/proc/net/dev", "/proc/self/status"], "got")
    assert all(contents("got")[Path(path).name] == Path(path).read_bytes() for path in still)
    done = far.download("/proc/sys/kernel/random/uuid", ".")  # no two reads are alike
    assert (done.bytes, done.sha256) == (37, sha256(Path("uuid").read_bytes()))
    assert "mem" in refusal(far.download, ["/proc/self/mem", "plain"], "got", force=True).message


@pytest.mark.needs("sandbox")
def test_a_processs_root_is_its_own_and_not_the_hosts(far):
    write("etc/file", b"host"), write("inside/file", b"container")
    Path("inside/link").symlink_to("file")
    etc = Path("etc").absolute()
    container = ["bwrap", "--dev-bind", "/", "/", "--bind", "inside", etc, "sh", "-c", "echo $$; read line"]
    with subprocess.Popen(container, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        theirs = f"/proc/{int(process.stdout.readline())}/root{etc}"
        far.download(f"{theirs}/file", "got"), far.upload(write("new"), theirs)
        assert "link" in refusal(far.upload, "new", f"{theirs}/link", force=True).message
    assert (Path("got").read_bytes(), Path("inside/new").read_bytes()) == (b"container", b"data")
    assert contents("etc") == {"file": b"host"}


def test_globs(wt, far):
    for name in "a.log", "b c.log", "~.log", ".hidden.log", "other", "d[1]", "d1":
        write(f"logs/{name}", name.encode())
    far.run("cd logs")
    assert far.download(["*.log", "a.*", "d[1]"], wt.inside("got").cwd).files == 4
    assert contents("got") == {name: name.encode() for name in ("a.log", "b c.log", "~.log", "d[1]")}
    assert refusal(far.download, "$(touch ran)*", "got").code == "not_found" and not Path("logs/ran").exists()


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_policy_judges_what_a_glob_matches(wt, ttyd):
    write(wt.home / "keys/server.key")
    error = refusal(ttyhelm.start(ttyd().url).download, "~/keys/s*", ".")
    assert error.code == "needs_approval" and "server.key" in error.message


@both_ways
def test_text_is_compressed_where_the_far_side_can(ttyd, tmp_path, way):
    def count(data):
        passed.append(len(data))
        return data

    def carried(data):
        passed.clear()
        getattr(term, way)(write("source", data), "to", force=True)
        assert Path("to").read_bytes() == data
        return sum(passed) / len(data)

    with Relay(ttyd().port) as relay:
        term, passed = ttyhelm.start(relay.url), []
        relay.damage_up = relay.damage_down = count
        assert carried(LOG) < 0.4 and carried(NOISE[:MB] + LOG) < 0.7
        term.run(f"PATH={busybox_path(tmp_path / 'bin', without=['gzip', 'sh'])}")
        (tmp_path / "bin/sh").symlink_to(program("dash"))
        assert carried(LOG[:100_000]) > 1.3
