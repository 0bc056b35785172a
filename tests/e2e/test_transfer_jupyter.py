"""Jupyter's own API carries a file where it reaches the same one as the shell."""

import re
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import LONG_NOISE, NOISE, both_ways, contents, leftovers, midway, write
from tests.support.relay import Relay
from tests.support.sampling import slow


@pytest.fixture
def relay(jupyter):
    with Relay(jupyter.port) as relay:
        yield relay


@pytest.fixture
def far(jupyter, name):
    (jupyter.root / name).mkdir()
    return jupyter.root / name


@pytest.fixture
def term(wt, jupyter, relay):
    with ttyhelm.start(jupyter.url_at(relay.port)) as term:
        yield term


def carriers(term, remote):
    up, down = term.upload(write("source", NOISE), remote), term.download(remote, "back", force=True)
    assert Path(remote).read_bytes() == Path("back").read_bytes() == NOISE
    assert leftovers(Path(remote).parent) == []
    return up.carrier, down.carrier


def test_the_api_where_it_reaches_and_else_the_terminal(term, far, tmp_path):
    assert carriers(term, far / "a b#?%41 报告.ipynb") == ("jupyter", "jupyter")
    assert carriers(term, far / ".dotfile")[1] == "terminal"
    (far / ".hidden").mkdir()
    assert carriers(term, far / ".hidden/file") == ("terminal", "terminal")
    assert carriers(term, tmp_path / "outside") == ("terminal", "terminal")


def test_a_nested_shell_uses_the_terminal(term, far):
    term.send("env -u JUPYTER_SERVER_ROOT bash", enter=True)
    term.run("true", adopt_shell=True)
    assert carriers(term, far / "file") == ("terminal", "terminal")


def test_another_file_of_the_same_name_is_neither_read_nor_written(term, far, tmp_path):
    write(far / "file", bytes(len(NOISE)))
    (tmp_path / far.name).mkdir()
    term.run(f"JUPYTER_SERVER_ROOT={tmp_path}")  # as in a container, whose disk the server does not see
    assert carriers(term, tmp_path / far.name / "file") == ("terminal", "terminal")
    assert contents(far) == {"file": bytes(len(NOISE))}


@pytest.mark.parametrize(("limit", "carrier"), [(500_000, "jupyter"), (1000, "terminal")])
def test_a_proxy_that_refuses_large_bodies(term, far, relay, limit, carrier):
    refusals = []

    def reroute(data):
        if (found := re.match(rb"PUT .*?Content-Length: (\d+)", data, re.DOTALL)) and int(found[1]) > limit:
            refusals.append(found[1])
            return data.replace(b"/api/contents/", b"/api/refusing/", 1)
        return data

    relay.damage_up = reroute
    relay.damage_down = lambda data: re.sub(rb"\AHTTP/1.1 40[345]", b"HTTP/1.1 413", data)
    assert carriers(term, far / "file")[0] == carrier and refusals


@both_ways
@pytest.mark.parametrize("hidden", ["", *slow(".")])
def test_a_dropped_connection_is_made_again_and_the_transfer_goes_on(term, far, relay, way, hidden):
    source = write(far / f"{hidden}in/source", LONG_NOISE)
    getattr(term, way)(source, source.with_name("to"), on_progress=midway(relay.reset))
    assert source.with_name("to").read_bytes() == LONG_NOISE
    assert term.run("echo usable").output == "usable\n"
