"""A scratch workspace under a scratch home, and the local tools at work in it."""

import codecs
import multiprocessing
import os
import pwd
import tempfile
from pathlib import Path
from unittest import mock

import msgspec
import pytest

from tests.support.git import git
from tests.support.programs import require
from ttyhelm.api.errors import Error, NeedsApproval
from ttyhelm.paths import Home
from ttyhelm.sandbox import find_sandbox
from ttyhelm.sandbox.credentials import Credentials
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.local import local_tools
from ttyhelm.tools.local_edits import Edits


class Project:
    """`approved` stands for the human's answer, and `asked` keeps the questions."""

    def __init__(self, root, user):
        self.root, self.user = root, user
        self.home = root / "home"
        self.path = self.home / "project"
        self.secret = self.home / "secret"
        self.sandboxed = True
        self.asked = []
        self.edits, self.credentials = Edits(), Credentials()
        self.path.mkdir(parents=True)
        self.secret.write_text("MARKER\n")
        self.write("hello.txt", "hello\n")

    def write(self, name, text, mode=0o644):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def git(self, *args):
        require("/usr/bin/git")
        return git(self.path, "-c", "safe.directory=*", *args)

    def commit(self):
        for args in ["init"], ["add", "."], ["commit", "-m", "first"]:
            self.git(*args)

    def configure(self, toml, name="config.toml"):
        config = Home.from_environment().config
        config.mkdir(parents=True, exist_ok=True)
        (config / name).write_text(toml)

    def names(self):
        return sorted(each.name for each in self.path.iterdir())

    def run(self, command, approved=True, **arguments):
        return self.call("run_command", approved, command=command, **arguments)

    def sh(self, script, **arguments):
        return self.run(["sh", "-c", script], **arguments)

    def call(self, name, approved=False, **arguments):
        """The result's fields, or an error's."""
        if self.sandboxed and name == "run_command":
            require("sandbox")
        if self.user:
            # A fork, since that user may not be able to read this Python's files.
            codecs.lookup("utf-8-sig")
            for path in self.root, *self.root.rglob("*"):
                os.lchown(path, self.user.pw_uid, self.user.pw_gid)
            with multiprocessing.get_context("fork").Pool(1, become, [self.user]) as pool:
                result, self.asked, self.edits, self.credentials = pool.apply(
                    self._call, [name, approved, arguments]
                )
        else:
            result, self.asked, self.edits, self.credentials = self._call(name, approved, arguments)
        return result

    def _call(self, name, approved, arguments):
        def ask(request):
            asked.append((request.text, request.reason))
            if not approved:
                raise NeedsApproval(request.reason)

        asked, context = [], Context(Scope("test", self.path))
        context.client.call = ask
        confined = self.sandboxed and name == "run_command"
        sandbox = find_sandbox(self.path, context.client.home, fail) if confined else None
        (tool,) = (each for each in local_tools(sandbox, self.edits, self.credentials) if each.name == name)
        try:
            result = msgspec.to_builtins(tool.run(context, arguments)) | {"said": context.notices}
        except Error as error:
            result = error.as_dict()
        return result, asked, self.edits, self.credentials


def fail(reason):
    raise AssertionError(f"no sandbox: {reason}")


def become(user):
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


@pytest.fixture(params=["root", "ordinary"] if os.getuid() == 0 else ["ordinary"])
def project(request):
    user = pwd.getpwnam("nobody") if request.param == "ordinary" and os.getuid() == 0 else None
    # Not tmp_path, which only its owner can enter. Not /tmp, where the sandbox has one of its own.
    with tempfile.TemporaryDirectory(prefix="ttyhelm-test-", dir="/var/tmp") as root:
        project = Project(Path(root), user)
        env = {"HOME": str(project.home), "PATH": "/usr/bin:/bin", "OPENAI_API_KEY": "MARKER"}
        with mock.patch.dict(os.environ, env, clear=True):
            yield project
