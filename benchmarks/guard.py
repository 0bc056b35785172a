"""What policy and the sandbox add to a command."""

import time
from pathlib import Path

from benchmarks.harness import Contender, Row, WrongResult, latencies, ratio
from benchmarks.scratch import output_of
from ttyhelm.paths import Home
from ttyhelm.policy.files import load_policy
from ttyhelm.sandbox import find_sandbox
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.local import local_tools

LINE = "cd /var/log && sudo dmesg -T | grep -i xid | tail -n 20 2>/dev/null"
BARE = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
    --proc /proc --dev /dev --tmpfs /tmp"""
ALLOW_TOUCH = '[[rules]]\nprogram = "touch"\ndecision = "allow"\nreason = "it is timed"\n'
DIRECTORIES, FILES_IN_EACH = 1000, 10


def verdict() -> list[Row]:
    """Judging a typical line, with the check that no policy file has changed."""
    config = Home.from_environment().config

    def judging(name: str) -> Contender:
        return Contender(name, lambda: load_policy(name, config, ".").judge(LINE).decision, "allow")

    return latencies([judging("guarded"), judging("read-only")], rounds=1000)


def sandbox() -> list[Row]:
    """All of run_command against a bare bubblewrap start. One that writes looks for nested repositories."""
    home, small, large = Home.from_environment(), _repository("small", 0), _repository("large", DIRECTORIES)
    home.create()
    (home.config / "policy.toml").write_text(ALLOW_TOUCH)
    bare_line = [*BARE.split(), "--bind", str(small), "/ws", "--chdir", "/ws", "true"]
    files = f"{DIRECTORIES * FILES_IN_EACH:,} files"
    contenders = [
        Contender("bare bubblewrap", lambda: output_of(*bare_line), b""),
        _running(f"reading, {files}", large, "true"),
        _running("writing, no files", small, "touch new"),
        _running(f"writing, {files}", large, "touch new"),
    ]
    began = time.perf_counter()
    contenders[-1].work()
    first = Row(f"the first to write, {files}", 1000 * (time.perf_counter() - began), "ms", note="once")
    bare, *ours = rows = latencies(contenders, rounds=100)
    added = [Row(f"added in {row.name}", row.value - bare.value, "ms") for row in ours]
    return [*rows, first, *(ratio(row, bare, ("<=", 2)) for row in added)]


def _repository(name: str, directories: int) -> Path:
    workspace = Path(name).resolve()
    output_of("git", "init", "--quiet", name)
    for number in range(directories):
        (directory := workspace / str(number)).mkdir()
        for file in range(FILES_IN_EACH):
            (directory / str(file)).touch()
    return workspace


def _running(name: str, workspace: Path, command: str) -> Contender:
    reasons: list[str] = []
    if not (found := find_sandbox(workspace, Home.from_environment(), reasons.append)):
        raise WrongResult(f"there is no sandbox: {reasons[0]}")
    run_command, scope = local_tools(found)[0], Scope("benchmark", workspace)
    return Contender(
        name, lambda: getattr(run_command.function(Context(scope), command), "exit_code", None), 0
    )
