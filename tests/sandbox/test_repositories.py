"""What is remembered of a workspace is always what a new walk through it would find."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.programs import unavailable
from ttyhelm.paths import Home
from ttyhelm.sandbox import watches
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.repositories import find_repositories

NAMES = ["a", "b", "c", "a", "b", "c", ".git", "HEAD", "commondir"]


@pytest.fixture
def workspace(tmp_path):
    (path := tmp_path.resolve() / "workspace").mkdir()
    return path


def found_in(workspace):
    return set(find_repositories(Boundary(workspace, Home.from_environment())))


def walk(workspace):
    found = set()
    for directory, subdirectories, files in os.walk(workspace):
        names = {*subdirectories, *files}
        subdirectories[:] = set(subdirectories) - {".git"}
        found |= {Path(directory, name) for name in names & {".git"}}
        if {"HEAD", "commondir"} <= names:
            found |= {Path(directory, name) for name in ("HEAD", "config", "config.worktree", "hooks")}
    return found


def change_something(workspace, rng):
    here, there = (workspace.joinpath(*rng.choices(NAMES, k=rng.randint(1, 3))) for _ in range(2))
    changes = [
        lambda: here.mkdir(parents=True),
        lambda: (here / ".git").mkdir(parents=True),
        lambda: here.rename(there),
        lambda: here.rename(workspace.with_name(there.name)),
        lambda: workspace.with_name(there.name).rename(here),
        lambda: here.symlink_to(there),
        lambda: shutil.rmtree(here),
        here.touch,
        here.unlink,
    ]
    with suppress(OSError):
        rng.choice(changes)()


@pytest.mark.parametrize("allowed_watches", [0, 20, 100_000])
@pytest.mark.parametrize("seed", range(3))
def test_any_changes_are_followed(workspace, tmp_path, monkeypatch, seed, allowed_watches):
    (limit := tmp_path / "limit").write_text(str(allowed_watches))
    monkeypatch.setattr(watches, "_MAX_WATCHES", limit)
    rng = random.Random(seed)
    for _ in range(150):
        for _ in range(rng.randint(1, 6)):
            change_something(workspace, rng)
        assert found_in(workspace) == walk(workspace)
    assert walk(workspace)


@pytest.mark.parametrize("replaced", [".", "inner"])
def test_a_directory_is_replaced_while_something_holds_the_old_one(workspace, replaced):
    (directory := workspace / replaced).mkdir(exist_ok=True)
    assert not found_in(workspace)
    held = os.open(directory, os.O_RDONLY)  # the kernel reports its end only when this is closed
    directory.rmdir()
    (directory / ".git").mkdir(parents=True)
    assert found_in(workspace) == {directory / ".git"}
    os.close(held)


def test_more_changes_than_the_kernel_will_queue(workspace):
    for name in "busy", "quiet":
        (workspace / name).mkdir()
    assert not found_in(workspace)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        for name in "busy", ".":
            os.utime(workspace / name)
    (workspace / "quiet/.git").mkdir()
    assert found_in(workspace) == {workspace / "quiet/.git"}


@pytest.mark.needs("sandbox", "unshare")
def test_one_mount_takes_the_place_of_another(workspace):
    for path in workspace / "disk", workspace / "../empty", workspace / "../repository/.git":
        path.mkdir(parents=True)
    script = """if True:
        import subprocess, sys
        from tests.sandbox.test_repositories import Path, found_in
        workspace = Path(sys.argv[1])
        subprocess.run("mount --bind ../empty disk", shell=True, check=True, cwd=workspace)
        assert not found_in(workspace)
        subprocess.run("umount disk; mount --bind ../repository disk", shell=True, check=True, cwd=workspace)
        print(*found_in(workspace))"""
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", script, workspace]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert printed == f"{workspace}/disk/.git\n"


def test_only_what_has_changed_is_listed_again(workspace, monkeypatch):
    if not watches.Watches(workspace).add(str(workspace)):
        unavailable("this file system is not watched")
    for name in "changed", "unchanged":
        (workspace / name).mkdir()
    found_in(workspace)
    (workspace / "changed/HEAD").touch()
    (workspace / "unchanged/file").touch()  # which cannot make a repository
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    found_in(workspace)
    assert listed == [str(workspace / "changed")]


def test_directories_are_swapped_during_a_walk_and_swapped_back(workspace, monkeypatch):
    for name in "a/lib/.git", "b/lib":
        (workspace / name).mkdir(parents=True)

    def swap():
        for old, new in ("a", "spare"), ("b", "a"), ("spare", "b"):
            (workspace / old).rename(workspace / new)

    def list_then_swap(path, scandir=os.scandir):
        entries = list(scandir(path))
        if path == str(workspace / "a"):
            swap()
        return entries

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", list_then_swap)
        found_in(workspace)
    swap()
    assert found_in(workspace) == {workspace / "a/lib/.git"}
