"""`file_read`, `file_write` and `file_edit`, against real shells."""

import asyncio
import os
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import busybox_path, leftovers, put_first_on_path, unprivileged, write
from ttyhelm.api.approvals import Approve
from ttyhelm.client.link import Client
from ttyhelm.tools import session_files
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.context import Scope


class Model:
    def __init__(self, term):
        self.term, self.scope = term, Scope("test", Path.cwd())

    def __call__(self, tool, path, **arguments):
        arguments |= {"path": str(path), "session": self.term.name}
        return asyncio.run(call_tool(getattr(session_files, f"file_{tool}"), self.scope, arguments))

    def refusal(self, tool, path, **arguments):
        error = self(tool, path, **arguments)["error"]
        return f"{error['code']}: {error['message']}"


@pytest.fixture
def model(term):
    return Model(term)


@pytest.mark.parametrize("kind", ["ttyd", "busybox"])
def test_reading_editing_and_writing(start, kind, tmp_path):
    model = Model(start("dash" if kind == "busybox" else kind))
    if kind == "busybox":
        model.term.run(f"PATH={busybox_path(tmp_path / 'applets')}")
    script = write("app/it's here.sh", "one\ntwo é\nthree".encode())
    script.chmod(0o751)
    Path("link").symlink_to(script)
    assert model("read", "link") == {"total_lines": 3, "content": "one\ntwo é\nthree"}
    assert model("read", script, lines="2:2")["content"] == "two é\n"
    assert model("read", script, lines="-1:")["content"] == "three"

    edited = model("edit", "link", old="two", new="$(2) \\ '")
    assert edited == {"path": str(script.resolve()), "bytes": 21, "verified": True}
    assert script.read_text() == "one\n$(2) \\ ' é\nthree"
    assert model("write", script, content="")["bytes"] == 0
    assert (script.read_text(), script.stat().st_mode & 0o777, Path("link").is_symlink()) == ("", 0o751, True)

    model.term.run("cd app")
    assert model("write", "new/deep/-n", content="made\n")["created"]
    assert Path("app/new/deep/-n").read_text() == "made\n"
    assert not leftovers()


def test_nothing_unseen_is_lost(model):
    notes = write("notes", b"a\nb\nb\n")
    assert "you have not read it" in model.refusal("write", notes, content="x")
    assert "more than once" in model.refusal("edit", notes, old="b", new="x")
    assert "not in the file" in model.refusal("edit", notes, old="c", new="x")
    model("read", notes.resolve())
    notes.write_bytes(b"a\nB\nb\n")
    assert "has changed since it was read" in model.refusal("edit", notes, old="a", new="x")
    assert "has changed since it was read" in model.refusal("write", notes, content="x")
    assert notes.read_bytes() == b"a\nB\nb\n"


def test_a_change_at_the_last_moment_is_kept(model, tmp_path):
    notes = write("notes", b"a\n")
    put_first_on_path(model.term, tmp_path / "bin", "cp", '/bin/cp "$@" && echo theirs >>notes')
    assert "has changed since it was read" in model.refusal("edit", notes, old="a", new="x")
    assert (notes.read_bytes(), leftovers()) == (b"a\ntheirs\n", [])


def test_files_as_people_save_them(model):
    windows = write("windows.ini", b"\xef\xbb\xbf[a]\r\nname=caf\xe9\r\nport=1\r\nend\r\n")
    read = model("read", windows)
    assert read["replaced"] and "would lose" in model.refusal("write", windows, content=read["content"])
    model("edit", windows, old="port=1\nend", new="port=2\nmore\nend")
    assert windows.read_bytes() == b"\xef\xbb\xbf[a]\r\nname=caf\xe9\r\nport=2\r\nmore\r\nend\r\n"
    assert "is not utf-8 text" in model.refusal("read", write("wide", "text".encode("utf-16")))
    assert "is a directory" in model.refusal("read", ".")
    assert "not_found" in model.refusal("edit", "missing", old="a", new="b")
    os.mkfifo("fifo")
    assert "not a regular file" in model.refusal("write", "fifo", content="x")


def test_a_large_file_is_read_in_parts(model):
    log = write("log", b"".join(b"line %d\n" % number for number in range(1, 400_001)))
    first = model("read", log)
    following = first["content"].count("\n") + 1
    assert first["truncated"] and f"lines='{following}:'" in first["next"]
    assert model("read", log, lines=f"{following}:")["content"].startswith(f"line {following}\n")
    assert model("read", log, lines="-1:") == {"total_lines": 400_000, "content": "line 400000\n"}
    assert "too_large" in model.refusal("edit", log, old="line 400000", new="x")


def test_links_and_an_owner_that_we_cannot_give_are_kept(wt):
    model = Model(ttyhelm.start(program=unprivileged("bash", "--norc")))
    linked, theirs, locked = write("linked", b"a"), write("theirs", b"a"), write("locked", b"a")
    os.link(linked, "twin")
    theirs.chmod(0o666)
    if os.geteuid() == 0:
        os.chown(theirs, 1234, 1234)
    owner = theirs.stat().st_uid
    locked.chmod(0o444)
    assert model("edit", linked, old="a", new="b")["verified"] and Path("twin").read_text() == "b"
    assert model("edit", theirs, old="a", new="b")["verified"]
    assert (theirs.read_text(), theirs.stat().st_uid) == ("b", owner)
    assert "denied" in model.refusal("edit", locked, old="a", new="b")
    assert not leftovers()


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_a_person_approves_that_very_diff(wt, ttyd):
    model, person = Model(ttyhelm.start(ttyd().url, policy="read-only")), Client(has_terminal=True)
    config, secrets = write("app.conf", b"host=db\nport=1\n"), write(".env", b"KEY=hunter2\n")
    assert model("read", config)["content"] == "host=db\nport=1\n"
    assert "needs_approval" in model.refusal("read", secrets)
    assert "you have not read it" in model.refusal("edit", secrets, old="KEY=h", new="x")

    held = model("edit", config, old="port=1", new="port=2")["error"]["id"]
    shown = wt("approvals").stdout
    assert f"edit {config.resolve()}" in shown and "-port=1\n" in shown and "+port=2\n" in shown
    person.call(Approve(id=held))
    assert "needs_approval" in model.refusal("edit", config, old="port=1", new="port=3")
    assert model("edit", config, old="port=1", new="port=2")["verified"]
    assert config.read_bytes() == b"host=db\nport=2\n"
