"""Installed outside the checkout, `wt` works with no other step. These tests need a package index."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support.programs import CHECKOUT, DEVELOPER_ENV
from tests.support.sampling import slow

pytestmark = [pytest.mark.own_daemon, pytest.mark.timeout(600)]

UV = (sys.executable, "-m", "uv")


def call(*command, cwd, **variables):
    env = DEVELOPER_ENV | variables
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture
def repository(tmp_path):
    """A repository with the working tree committed, so that uncommitted changes are tested too."""
    copy = tmp_path / "repository"
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.decode().split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    call("git", "init", "--quiet", cwd=copy)
    call("git", "add", ".", cwd=copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    call("git", *identity, "commit", "--message", "Snapshot", cwd=copy)
    return copy


def from_wheel(repository):
    call(*UV, "build", cwd=repository)  # by way of the sdist
    (wheel,) = repository.glob("dist/*.whl")
    return shutil.move(wheel, repository.parent)


def from_git_url(repository):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, *slow(from_git_url)])
@pytest.mark.needs("git")
def test_install_and_run(wt, tmp_path, repository, source):
    tools, scripts = tmp_path / "tools", tmp_path / "bin"
    options = ("--python", sys.executable, "--constraints", CHECKOUT / "constraints.txt")
    places = {"UV_TOOL_DIR": tools, "UV_TOOL_BIN_DIR": scripts}
    call(*UV, "tool", "install", *options, source(repository), cwd=tmp_path, **places)
    shutil.rmtree(repository)
    (package,) = tools.glob("*/lib/*/site-packages/ttyhelm")
    assert (package / "py.typed").exists() and (package / "web/built/page.js").exists()
    for script in ("wt", "ttyhelm"):
        installed = replace(wt.with_env(PATH=os.defpath), executable=scripts / script)
        assert installed.ok("run", "--", "echo", "hello") == "hello\n"
