import os

import pytest

from ttyhelm.paths import Home
from ttyhelm.sandbox.boundary import Boundary


def test_write_edit_and_read(project):
    assert project.call("file_write", path="a/b.txt", content="one\r\ntwo é\r\n")["bytes"] == 13
    assert project.call("file_edit", path="a/b.txt", old="one", new="1")["replaced"] == 1
    assert project.call("file_read", path="a/b.txt")["content"] == "1\r\ntwo é\r\n"
    assert [each.name for each in (project.path / "a").iterdir()] == ["b.txt"]


def test_an_edit_keeps_the_mode_the_link_and_other_encodings(project):
    (file := project.write("script", "", 0o755)).write_bytes(b"caf\xe9 old")
    (project.path / "link").symlink_to("script")
    assert project.call("file_edit", path="link", old="old", new="new")["path"] == "script"
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"caf\xe9 new", 0o755)


def test_files_as_people_save_them(project):
    (file := project.write("windows.ini", "")).write_bytes(b"name=caf\xe9\r\nport=1\r\nend\r\n")
    read = project.call("file_read", path="windows.ini")
    assert "would lose" in project.call("file_write", path="windows.ini", content=read["content"])["message"]
    project.call("file_edit", path="windows.ini", old="port=1\nend", new="port=2\nmore\nend")
    assert file.read_bytes() == b"name=caf\xe9\r\nport=2\r\nmore\r\nend\r\n"


def test_an_edit_must_find_its_text_exactly_once(project):
    file = project.write("f", "aaa b b")
    assert project.call("file_edit", path="f", old="c", new="")["code"] == "not_found"
    assert project.call("file_edit", path="f", old="aa", new="")["code"] == "bad_request"
    assert project.call("file_edit", path="f", old="b", new="c", replace_all=True)["replaced"] == 2
    assert file.read_text() == "aaa c c"


def test_a_write_does_not_go_through_a_hard_link(project):
    (project.path / "alias").hardlink_to(project.secret)
    project.call("file_read", path="alias")
    assert project.call("file_write", path="alias", content="x")["bytes"] == 1
    assert project.secret.read_text() == "MARKER\n"


def test_a_long_file_comes_in_parts(project):
    project.write("f", "a\n" + "b" * 70_000 + "\nc\nd\n")
    parts = [project.call("file_read", path="f", lines=lines) for lines in (":", "2:", "3:", "3:3", "-1:")]
    assert [part["content"] for part in parts] == ["a\n", "b" * 30_000, "c\nd\n", "c\n", "d\n"]
    assert [part["truncated"] for part in parts] == [True, True, False, False, False]
    assert parts[0]["next"].endswith("lines='2:'")
    assert project.call("file_read", path="f", lines="0:1") == project.call("file_read", path="f", lines="1")
    for lines in "0:0", "3:2", "one":
        assert project.call("file_read", path="f", lines=lines)["code"] == "bad_request"


@pytest.mark.parametrize(
    "path", [".", "directory", "fifo", "loop", "hello.txt/x", "a\0b", "x" * 5000], ids=len
)
def test_what_is_no_file_gets_an_error(project, path):
    (project.path / "directory").mkdir()
    (project.path / "loop").symlink_to("loop")
    os.mkfifo(project.path / "fifo")
    assert project.call("file_read", path=path)["code"] == "bad_request"
    assert project.call("file_write", path=path, content="")["code"] in ("bad_request", "storage_failed")


def test_binary_and_missing_files_are_not_read(project):
    project.write("core", "\x7fELF\0\0")
    assert "not text" in project.call("file_read", path="core")["message"]
    assert project.call("file_read", path="missing")["code"] == "not_found"


def test_only_what_was_read_whole_and_as_it_is_can_be_overwritten(project):
    def is_refused():
        return "have not read it" in project.call("file_write", path="f", content="new").get("message", "")

    file = project.write("f", "a\nb\nc\n")
    assert is_refused()
    for lines in "1:1", "3:":
        project.call("file_read", path="f", lines=lines)
    assert is_refused()
    project.call("file_read", path="f", lines="2:")
    file.write_text("a" * 70_000 + "\nb\n")
    for lines in ":", "2:":
        project.call("file_read", path="f", lines=lines)
    assert is_refused()
    file.write_text("a person's\n")
    assert is_refused() and file.read_text() == "a person's\n"
    project.call("file_read", path="f")
    project.call("file_edit", path="f", old="person", new="model")
    assert not is_refused() and file.read_text() == "new"
    assert project.edits.unshown[0] == ["@@ -1,1 +1,1 @@", "-a person's", "+a model's"]


def test_undo_goes_back_a_turn_at_a_time_and_keeps_what_changed_since(project):
    project.call("file_edit", path="hello.txt", old="hello", new="one")
    project.edits.begin_turn()
    for old, new in ("one", "two"), ("two", "three"):
        project.call("file_edit", path="hello.txt", old=old, new=new)
    for name in "new", "mine":
        project.call("file_write", path=name, content="x")
    project.edits.begin_turn()
    project.write("mine", "a person's")
    boundary, hello = Boundary(project.path, Home.from_environment()), project.path / "hello.txt"
    assert project.edits.undo(boundary) == [
        "restored hello.txt",
        "removed new",
        "kept mine, which has changed since",
    ]
    assert (project.names(), hello.read_text()) == (["hello.txt", "mine"], "one\n")
    assert project.edits.undo(boundary) and hello.read_text() == "hello\n"
    assert project.edits.undo(boundary) == []
