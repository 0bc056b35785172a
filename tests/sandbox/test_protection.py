"""Files that run code later stay as they are, whichever tool tries."""

import fcntl
import multiprocessing
import os

import pytest

from tests.support.programs import require
from tests.support.waiting import wait_until


def refused(project, path):
    return (
        project.call("file_write", path=path, content="x").get("message", "").startswith("read-only path: ")
    )


@pytest.mark.parametrize(
    "path",
    [".git/config", ".ttyhelm/policy.toml", ".envrc", ".vscode/tasks.json", "a/b/.git/hooks/pre-commit"],
)
def test_what_is_there_can_be_neither_changed_nor_moved(project, path):
    file, top = project.write(path, "# before"), path.split("/")[0]
    result = project.sh(f"echo x >{path}; rm -f {path}; mv {top} moved; mv a/b a/moved")
    assert file.read_text() == "# before"
    assert result["next"].startswith("sandbox: ")
    assert refused(project, path)
    assert project.call("file_edit", path=path, old="# before", new="x")["code"] == "denied"
    assert project.call("file_read", path=path)["content"] == "# before"


@pytest.mark.parametrize("name", [".git", ".ttyhelm"])
def test_what_is_read_at_any_moment_cannot_be_made_and_leaves_no_litter(project, name):
    assert "Read-only file system" in project.sh(f"mkdir -p {name}; echo x >{name}/config")["stderr"]
    assert refused(project, f"{name}/config") and refused(project, f"new/{name.upper()}/config")
    assert project.names() == ["hello.txt"]


@pytest.mark.parametrize("path", [".envrc", ".mcp.json", "new/.git", "new/.ttyhelm"])
def test_any_other_that_a_command_makes_is_set_aside(project, path):
    assert refused(project, path)
    (said,) = project.sh(f"mkdir new; echo x >{path}; chmod a-w new")["said"]
    assert said.startswith(f"sandbox: {path} may not be made")
    assert not (project.path / path).exists() and (project.path / f"{path}.blocked").exists()


def test_no_directory_is_left_looking_like_a_bare_repository(project):
    project.write("config", "mine")
    project.sh("mkdir objects refs; echo 'ref: refs/heads/main' >HEAD")
    assert project.names() == ["HEAD.blocked", "config", "hello.txt", "objects", "refs"]
    assert refused(project, "HEAD")


@pytest.mark.parametrize("way", ["link", "hard link", "hooksPath", "dotfile"])
def test_a_protected_file_is_protected_under_its_other_names(project, way):
    project.commit()
    script, hook = project.write("scripts/pre-commit", "# before"), project.path / ".git/hooks/pre-commit"
    {
        "link": lambda: hook.symlink_to("../../scripts/pre-commit"),
        "hard link": lambda: hook.hardlink_to(script),
        "hooksPath": lambda: project.git("config", "core.hooksPath", "scripts"),
        "dotfile": lambda: (project.home / ".bashrc").symlink_to(script),
    }[way]()
    project.sh("echo x >scripts/pre-commit; mv scripts moved")
    assert script.read_text() == "# before"
    assert refused(project, "scripts/pre-commit")


def test_a_link_into_a_protected_directory_is_no_way_in(project):
    project.commit()
    (project.path / "door").symlink_to(".git/hooks")
    assert refused(project, "door/pre-commit")
    assert project.sh("echo x >door/pre-commit")["exit_code"] != 0


def test_a_protected_link_that_is_replaced_is_put_back(project):
    (project.path / ".envrc").symlink_to("hello.txt")
    assert len(project.sh("rm .envrc; echo x >.envrc")["said"]) == 2
    assert (project.path / ".envrc").read_text() == "hello\n"


@pytest.mark.needs("/usr/bin/python3")
def test_setting_aside_follows_no_link_out_of_the_workspace(project):
    (project.path / ".envrc").symlink_to("missing/secret")
    project.run(["python3", "-c", f"import os; os.symlink('{project.home}', 'missing')"])
    assert project.secret.exists()
    assert not (project.path / ".envrc").exists()


def test_git_can_read_in_a_repository_and_in_a_linked_worktree(project):
    project.commit()
    project.git("worktree", "add", "../linked")
    for name in "project", "linked":
        project.path = project.home / name
        project.write("new", "")
        assert project.run("git status --short", approved=False)["stdout"] == "?? new\n"


def test_one_command_writes_at_a_time(project):
    directory = os.open(project.path, os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    assert project.run("touch x")["code"] == "busy"
    assert project.run("ls -A")["stdout"] == "hello.txt\n"
    os.close(directory)


def test_all_is_put_right_though_the_agent_is_killed(project):
    require("sandbox")
    project.user = None
    (project.path / ".bashrc").symlink_to("hello.txt")
    script = "echo x >.envrc; ln -sfn other .bashrc; touch ready; sleep 1000"
    agent = multiprocessing.get_context("fork").Process(target=project.sh, args=[script])
    agent.start()
    try:
        wait_until((project.path / "ready").exists, "the command")
    finally:
        agent.kill()
        agent.join()
    left = [".bashrc", ".bashrc.blocked", ".envrc.blocked", "hello.txt", "ready"]
    wait_until(lambda: project.names() == left, "the clean-up")
    assert (project.path / ".bashrc").readlink().name == "hello.txt"
