"""The installed `wt`, as one user in one directory runs it."""

import json
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from tests.support.fork_server import LOCALE, ForkServer
from tests.support.processes import end_leftovers
from tests.support.programs import PATH, SCRIPTS, program
from tests.support.waiting import WORK_S

PROMPT = "ready>"
AS_MACOS = {"PYTHONPATH": str(Path(__file__).with_name("macos"))}  # for whoever starts a daemon


@dataclass(frozen=True)
class Outcome:
    status: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode()


@dataclass(frozen=True)
class Wt:
    env: dict[str, str]
    cwd: Path
    executable: Path = SCRIPTS / "wt"
    spawned: list[subprocess.Popen] = field(default_factory=list)
    earlier_journals: frozenset[Path] = frozenset()  # what other tests left in a shared WT_HOME
    forks: ForkServer | None = None  # runs the commands that are waited for

    @classmethod
    def fresh(cls, root, wt_home, forks=None):
        """A new user under `root`, with an empty workspace and nothing from the developer's environment."""
        home, workspace = root / "home", root / "workspace"
        workspace.mkdir()
        # Without this folder, fish starts a background job that reads every manual page.
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)
        for rc_file in (".bashrc", ".zshrc"):
            (home / rc_file).write_text(f"PS1='{PROMPT} '\n")
        env = {"HOME": str(home), "WT_HOME": str(wt_home), "PATH": PATH, "SHELL": program("bash")}
        env |= LOCALE | {"TERM": "xterm-256color"}
        return cls(env, workspace, earlier_journals=frozenset(wt_home.glob("state/sessions/*")), forks=forks)

    @property
    def home(self):
        return Path(self.env["HOME"])

    @property
    def wt_home(self):
        return Path(self.env["WT_HOME"])

    def with_env(self, **variables):
        return replace(self, env=self.env | variables)

    def inside(self, directory):
        path = self.cwd / directory
        path.mkdir(parents=True, exist_ok=True)
        return replace(self, cwd=path)

    def add_to_rc(self, name, text):
        with (self.home / name).open("a") as rc_file:
            rc_file.write(text + "\n")

    def configure(self, toml):
        self.wt_home.mkdir(parents=True, exist_ok=True)
        (self.wt_home / "config.toml").write_text(toml)

    def relax_default_policy(self):
        """Lets changes through on remotes, as `relaxed` does, for tests whose subject is not policy."""
        self.wt_home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (path := self.wt_home / "policy.toml").exists():
            path.write_text('[policies.guarded]\ndefault = "allow"\n')

    def spawn(self, *args):
        """Start `wt` without waiting for it. See `finish`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([self.executable, *map(str, args)], env=self.env, cwd=self.cwd, **pipes)
        self.spawned.append(process)
        return process

    def __call__(self, *args, stdin=b""):
        return self._forked(args, stdin) or finish(self.spawn(*args), stdin)

    def as_person(self, *args):
        """Runs `wt` with a terminal on its stdin."""
        master, slave = os.openpty()
        with os.fdopen(master), os.fdopen(slave) as terminal:
            if outcome := self._forked(args, slave):
                return outcome
            command = [self.executable, *map(str, args)]
            done = subprocess.run(
                command,
                env=self.env,
                cwd=self.cwd,
                stdin=terminal,
                capture_output=True,
                timeout=WORK_S,
            )
        return Outcome(done.returncode, done.stdout, done.stderr.decode())

    def _forked(self, args, stdin):
        command = [self.executable, *map(str, args)]
        done = self.forks and self.forks.run(command, env=self.env, cwd=self.cwd, stdin=stdin)
        return done and Outcome(done.returncode, done.stdout, done.stderr.decode())

    def ok(self, *args, stdin=b""):
        """The stdout of a command that must succeed."""
        outcome = self(*args, stdin=stdin)
        assert outcome.status == 0, outcome
        return outcome.stdout

    def json(self, *args, status=0, stdin=b""):
        """The one object that the command prints with --json, once its exit status is checked."""
        options_end = args.index("--") if "--" in args else len(args)
        outcome = self(*args[:options_end], "--json", *args[options_end:], stdin=stdin)
        assert outcome.status == status, outcome
        return json.loads(outcome.stdout)

    def error(self, *args, stdin=b""):
        """The code, message and hint of a command that must be refused."""
        reply = self.json(*args, status=255, stdin=stdin)
        assert reply["ok"] is False
        return reply["error"]

    def daemon(self):
        return psutil.Process(self.json("daemon", "status")["pid"])

    def files_holding(self, text):
        """This test's files that contain `text`: those of ttyhelm, the user and the workspace."""
        found = []
        for root in self.wt_home, self.home, self.cwd:
            for folder, _, names in os.walk(root):
                if Path(folder) in self.earlier_journals:
                    continue
                for path in (Path(folder, name) for name in names):
                    with suppress(FileNotFoundError):  # the daemon renames and deletes files meanwhile
                        if path.is_file() and text.encode() in path.read_bytes():
                            found.append(path)
        return found

    def end_clients(self):
        for process in self.spawned:
            with process:
                process.kill()

    def stop_daemon(self):
        outcome = self.as_person("daemon", "stop")  # an agent's is refused while a person holds a keyboard
        assert end_leftovers(self.wt_home) == [], f"processes outlived `wt daemon stop`: {outcome}"


def finish(process, stdin=b""):
    stdout, stderr = process.communicate(stdin, timeout=WORK_S)
    return Outcome(process.returncode, stdout, stderr.decode())


def shared_daemon(root):
    """The body of a fixture: a WT_HOME for many tests, whose daemon is stopped after them."""
    owner = Wt.fresh(root, root / "wt")
    yield owner.wt_home
    owner.stop_daemon()
