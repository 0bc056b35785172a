"""Files of the workspace that have another name outside it."""

import os

import pytest

from ttyhelm.paths import Home
from ttyhelm.sandbox import hard_links, watches
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.hard_links import MOST_MOUNTS, separate


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.hardlink_to(target)
    return path


def separated(workspace):
    return separate(Boundary(workspace, Home.from_environment()), [], lambda: None)


def test_no_command_changes_a_file_outside_through_a_link(project):
    linked = link(project.path / "data/linked", project.secret)
    before = project.secret.stat()
    result = project.sh(
        "chmod 777 data/linked; mv data moved; ln data/linked new; echo x >new; echo x >data/linked"
    )
    assert "hard links to files outside the workspace are read-only, as in data/linked" in result["next"]
    assert project.secret.read_text() == "MARKER\n" and project.secret.stat().st_mode == before.st_mode
    assert linked.samefile(project.secret)
    assert project.sh("ln hello.txt twin")["exit_code"] == 0
    assert project.sh("echo both >twin; echo x >data/beside; cat hello.txt")["stdout"] == "both\n"


def test_packages_from_a_cache_get_copies_and_stay_writable(project):
    project.secret.chmod(0o755)
    names = ".venv/lib/python3/site-packages/a/a.py", "node_modules/.pnpm/a/index.js"
    first, second = (link(project.path / name, project.secret) for name in names)
    result = project.sh("true >hello.txt")
    assert "2 were replaced by copies" in result["said"][0]
    assert first.samefile(second) and first.read_text() == "MARKER\n"
    assert (first.stat().st_mode, first.stat().st_mtime) == (0o100755, project.secret.stat().st_mtime)
    result = project.sh(f"echo x >{names[0]} && rm -r .venv node_modules")
    assert (result["exit_code"], result["said"], project.secret.read_text()) == (0, [], "MARKER\n")


def test_a_whole_tree_of_links_is_read_only_and_the_rest_is_not(project):
    for number in range(2 * MOST_MOUNTS):
        link(project.path / f"data/{number}/file", project.secret)
    project.sh("for f in data/*/file hello.txt; do echo x >$f; done")
    assert (project.secret.read_text(), (project.path / "hello.txt").read_text()) == ("MARKER\n", "x\n")
    for number in range(2 * MOST_MOUNTS):
        link(project.path / str(number), project.secret)
    assert "Read-only" in project.sh("echo x >0")["stderr"] and project.secret.read_text() == "MARKER\n"


@pytest.mark.parametrize("mode", ["0", "400", "100"])
def test_closing_a_directory_does_not_hide_a_link(project, mode):
    link(project.path / "data/linked", project.secret)
    project.sh(f"chmod {mode} data")
    project.sh("chmod 700 data; echo x >data/linked")
    (project.path / "data").chmod(0o700)
    assert project.secret.read_text() == "MARKER\n"


@pytest.mark.parametrize("allowed_watches", [0, 8, 100_000])
def test_links_are_followed_as_they_come_and_go_at_either_end(tmp_path, monkeypatch, allowed_watches):
    (limit := tmp_path / "limit").write_text(str(allowed_watches))
    monkeypatch.setattr(watches, "_MAX_WATCHES", limit)
    (workspace := tmp_path.resolve() / "workspace").joinpath("src").mkdir(parents=True)
    (own := workspace / "src/own").touch()
    assert separated(workspace).read_only == []
    for _ in range(2):
        backup = link(tmp_path / "backup", own)
        assert separated(workspace).read_only == [own]
        backup.unlink()
        assert separated(workspace).read_only == []
    brought = link(workspace / "src/brought", limit)
    assert separated(workspace).read_only == [brought]


def test_a_package_file_that_is_large_or_cannot_be_copied_stays_linked(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    workspace = tmp_path.resolve() / "workspace"
    for name, size in ("large", hard_links.LARGEST_COPY + 1), ("small", 1):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
    large, small = (link(workspace / "node_modules" / name, tmp_path / name) for name in ("large", "small"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "chown", refuse)
        assert separated(workspace) == ([large, small], 0)
    assert sorted(large.parent.iterdir()) == [large, small]
    assert separated(workspace) == ([large], 1)
