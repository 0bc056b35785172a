"""Trees and worktrees, against real git."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.git import commit_all, git, make_repository
from ttyhelm.api.errors import BadRequest, StorageFailed, TooLarge
from ttyhelm.crew import trees as trees_module
from ttyhelm.crew.git import Checkout, repository_of
from ttyhelm.crew.trees import MAX_FILE_BYTES, Trees
from ttyhelm.crew.worktrees import Worktree


@pytest.fixture
def repo(tmp_path):
    return make_repository(
        tmp_path / "my repo", {"a": "1\n", "b": "2\n", "d/c": "3\n", ".gitignore": "*.log\n"}
    )


@pytest.fixture
def trees(repo, tmp_path):
    return Trees(checkout_at(repo), tmp_path / "trees")


def checkout_at(directory):
    return Checkout.around(Path(directory), {"PATH": os.environ["PATH"], "GIT_DIR": "/elsewhere"})


def add_worktree(repo):
    (worktree := Worktree.plan(checkout_at(repo), "m")).create({})
    return worktree, Path(worktree.path), checkout_at(worktree.path)


def test_each_kind_of_change_is_found_and_the_repository_is_only_read(repo, trees):
    git(repo, "config", "core.splitIndex", "true")
    git(repo, "config", "core.fsmonitor", "touch monitored")
    (repo / "b").write_text("the user's own\n")
    git(repo, "-c", "core.fsmonitor=", "add", "b")
    (repo / ".git/index.lock").touch()  # the member is in the middle of a commit
    stored = {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}
    before = trees.record()
    (repo / "a").write_text("9\n")  # with the same size, and within the second
    shutil.rmtree(repo / "d")
    for name in "d", "x.log", "-é *\n":
        (repo / name).write_text("new\n")
    (repo / "large").write_bytes(bytes(MAX_FILE_BYTES + 1))
    (repo / "link").symlink_to("/etc/passwd")
    os.mkfifo(repo / "pipe")
    git(repo, "-c", "core.fsmonitor=", "init", "--quiet", "nested")
    after = trees.record()
    assert trees.changed(before, after) == ["-é *\n", "a", "d", "d/c", "large", "link"]
    assert trees.changed(before, after, ["a", "d", "*"], ["d"]) == ["a"]
    patch = trees.patch(before, after).data.decode()
    assert "-1\n+9\n" in patch
    assert "Binary files /dev/null and b/large differ" in patch
    assert stored == {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}


def test_a_commit_changes_no_file_and_a_conflict_is_no_obstacle(repo, trees):
    git(repo, "switch", "--quiet", "--create", "other")
    (repo / "a").write_text("other\n")
    before = trees.record()
    commit_all(repo)
    assert trees.record() == before
    git(repo, "switch", "--quiet", "main")
    (repo / "a").write_text("main\n")
    commit_all(repo)
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "other")
    assert b"+<<<<<<< HEAD" in trees.patch(before, trees.record()).data


def test_a_change_inside_a_submodule_is_listed_under_its_name(repo, trees, tmp_path):
    library = make_repository(tmp_path / "library", {"x": "1\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit_all(repo)
    states = [trees.record()]
    assert trees.changed("HEAD", states[0]) == []
    for text in "2\n", "3\n":
        (repo / "lib/x").write_text(text)
        states.append(trees.record())
        assert trees.changed(*states[-2:]) == ["lib"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
def test_another_users_repository_is_left_to_git_to_refuse(repo, trees):
    for path in repo, repo / ".git":
        os.chown(path, 12345, -1)
    with pytest.raises(StorageFailed, match=r"safe\.directory"):
        trees.record()


def test_past_a_limit_it_says_so(repo, trees, monkeypatch):
    before = trees.record()
    for name in "ab":
        (repo / name).write_text("line\n" * 100)
    monkeypatch.setattr(trees_module, "MAX_DIFF_BYTES", 200)
    data, truncated = trees.patch(before, trees.record())
    assert (truncated, data.endswith(b"+line\n")) == (True, True)
    monkeypatch.setattr(trees_module, "MAX_UNCOMMITTED", 1)
    with pytest.raises(TooLarge):
        trees.record()


def test_only_a_worktree_that_the_repository_knows_belongs_to_it(repo, tmp_path):
    _, path, checkout = add_worktree(repo)
    assert repository_of(str(path)) == repository_of(str(repo))
    assert git(repo, "status", "--porcelain") == ""
    (other := tmp_path / "other").mkdir()
    for git_dir in checkout.git_dir, repo / ".git":
        (other / ".git").write_text(f"gitdir: {git_dir}\n")
        assert repository_of(str(other)) == str(other)


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (lambda path: (path / "a").write_text("x"), "uncommitted"),
        (lambda path: (path / "new").touch(), "uncommitted"),
        (commit_all, "not merged"),
        (lambda path: (path / "notes.log").touch(), "ignored files, such as notes.log"),
        (lambda path: git(path, "switch", "--detach"), "no longer on that branch"),
        (lambda path: git(path, "update-index", "--assume-unchanged", "a"), "not to look at"),
        (lambda path: git(path, "worktree", "lock", "."), "locked"),
    ],
)
def test_a_worktree_that_holds_work_stays(repo, work, reason):
    git(repo, "config", "status.showUntrackedFiles", "no")
    worktree, path, checkout = add_worktree(repo)
    work(path)
    assert reason in worktree.remove(checkout)
    assert (path / "a").exists()
    assert Worktree.plan(checkout_at(repo), "m").branch == "ttyhelm/m-2"


def test_a_merged_worktree_goes_and_can_come_back(repo):
    worktree, path, checkout = add_worktree(repo)
    (path / "a").write_text("fixed\n")
    commit_all(path)
    (repo / "b").write_text("meanwhile\n")
    commit_all(repo)
    git(path, "rebase", "main")
    assert worktree.fork_point(checkout) == git(repo, "rev-parse", "main").strip()
    shutil.rmtree(path)
    worktree = worktree.restored(checkout_at(repo), {})
    git(repo, "merge", worktree.branch)
    assert worktree.remove(checkout) is None
    assert (path.exists(), git(repo, "branch")) == (False, "* main\n")
    worktree.restored(checkout_at(repo), {})
    assert (path / "a").read_text() == "fixed\n"


def test_a_repository_with_no_commit_has_trees_but_no_worktree(tmp_path):
    git(tmp_path, "init", "--quiet", "new")
    trees = Trees(checkout := checkout_at(tmp_path / "new"), tmp_path / "trees")
    before = trees.record()
    (tmp_path / "new/a").touch()
    assert trees.changed(before, trees.record()) == ["a"]
    with pytest.raises(BadRequest, match="no commit"):
        Worktree.plan(checkout, "m")
