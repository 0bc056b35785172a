"""Two transfers to one name. What was verified stays so, and the other is told what happened."""

import fcntl
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import (
    LONG_NOISE,
    MB,
    NOISE,
    contents,
    leftovers,
    midway,
    put_first_on_path,
    write,
)
from tests.support.programs import program
from tests.support.refusals import refusal

SHORT = b"fifteen bytes.\n"


@pytest.fixture
def other(wt, name):
    return ttyhelm.start(name=name)


@pytest.fixture
def overtake(term, gate, tmp_path):
    """Holds an upload up inside a tool on the far side, while `second` runs. Gives the first one's error."""

    def overtake(tool, script, first, second):
        once = (
            f"[ -e {tmp_path}/held ] || {{ : >{tmp_path}/held; sh -c {shlex.quote(str(gate))} </dev/null; }}"
        )
        put_first_on_path(term, tmp_path / "bin", tool, script.format(hold=once, real=program(tool)))
        with ThreadPoolExecutor() as pool:
            slow = pool.submit(refusal, first)
            try:
                gate.wait_reached()
                assert second().verified
            finally:
                gate.open()
            return slow.result()

    return overtake


def assert_taken_over(error, directory="."):
    assert error.code == "busy" and "another upload" in error.message, error
    assert leftovers(directory) == []


@pytest.mark.parametrize(("block", "data"), [(0, SHORT), (2, NOISE)], ids=["starts-over", "resumes"])
def test_a_block_on_its_way_does_not_reach_the_other_uploads_file(term, other, overtake, block, data):
    slow_tee = f'exec 5>>"$2"; [ $(wc -c <"$2") != {block * MB} ] || {{hold}}; {{real}} -a /dev/fd/5'
    error = overtake(
        "tee",
        slow_tee,
        lambda: term.upload(write("first", NOISE), "to", force=True),
        lambda: other.upload(write("second", data), "to"),
    )
    assert Path("to").read_bytes() == data
    assert_taken_over(error)


@pytest.mark.parametrize("tool", ["tar", "chown", "touch"])
def test_an_upload_that_is_overtaken_at_its_end_is_not_verified(term, other, overtake, tool):
    for side in "first", "second", "to":
        write(f"{side}/tree/a", side.encode()), write(f"{side}/tree/b", side.encode())
    source, to = ("tree/a", "to/tree") if tool == "touch" else ("tree", "to")
    options = {"recursive": True, "force": True, "preserve": True}
    error = overtake(
        tool,
        '{hold}; exec {real} "$@"',
        lambda: term.upload(f"first/{source}", to, **options),
        lambda: other.upload(f"second/{source}", to, **options),
    )
    assert contents("to/tree") == {"a": b"second", "b": b"to" if tool == "touch" else b"second"}
    assert_taken_over(error)


def test_a_file_that_arrives_at_the_last_moment_is_not_replaced_without_force(term, other, overtake):
    error = overtake(
        "touch",
        '{hold}; exec {real} "$@"',
        lambda: term.upload(write("first/b"), ".", preserve=True),
        lambda: other.upload([write("second/a"), write("second/b", SHORT)], "."),
    )
    assert (error.code, Path("b").read_bytes(), leftovers()) == ("exists", SHORT, [])


def test_jupyter_does_not_bring_an_overtaken_upload_back(other, jupyter, name):
    to = write(jupyter.root / name / "to")
    second = midway(lambda: other.upload(write("second", SHORT), to, force=True))
    with ttyhelm.start(jupyter.url) as term:
        error = refusal(term.upload, write("first", LONG_NOISE), to, force=True, on_progress=second)
    assert to.read_bytes() == SHORT
    assert_taken_over(error, to.parent)


def test_a_download_does_not_write_to_what_another_has_just_put_in_place(term, other, monkeypatch):
    def lock_late(*args):
        monkeypatch.undo()
        other.download(write("second", SHORT), "to")
        fcntl.flock(*args)

    write("first", NOISE)
    monkeypatch.setattr(fcntl, "flock", lock_late)
    assert refusal(term.download, "first", "to").code == "exists"
    assert (Path("to").read_bytes(), leftovers()) == (SHORT, [])
