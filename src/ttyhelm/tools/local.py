"""Commands and files in the workspace, for an agent that has none of its own. MCP does not offer them."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ttyhelm.api.errors import NotFound
from ttyhelm.config import SettingsFile
from ttyhelm.policy.files import load_policy
from ttyhelm.sandbox import Sandbox
from ttyhelm.sandbox.base import Launch, Unconfined
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.credentials import Credentials
from ttyhelm.sandbox.execution import Limit, Outcome, execute
from ttyhelm.sandbox.git import Repositories, Stored, discreet
from ttyhelm.sandbox.toolchains import find_toolchains, project_path
from ttyhelm.tools.context import Cancelled, Context
from ttyhelm.tools.local_admission import admit, judge
from ttyhelm.tools.local_diagnosis import diagnose
from ttyhelm.tools.local_edits import Edits
from ttyhelm.tools.local_files import disclosure, file_tools
from ttyhelm.tools.local_syntax import pipeline
from ttyhelm.tools.tool import Effect, Result, Tool, joined, tool

Command = Annotated[str | list[str], Meta(description="A line, or one program and its arguments as a list.")]
Deadline = Annotated[float, Meta(gt=0, le=3600, description="Seconds, after which it is killed.")]
Directory = Annotated[str, Meta(description="A directory of the workspace, relative to it.")]
Access = Annotated[
    Literal["sandbox", "network", "secrets", "outside"],
    Meta(
        description="Leave it out, unless a result says to use it: the others need approval each time. "
        "network: as for npm install. secrets: it can open .env and keys. outside: no sandbox, as for git "
        "commit."
    ),
]

_BEYOND_THE_SANDBOX = {
    "network": "network: it could send the workspace anywhere, and reach this machine's ports",
    "secrets": "secrets: it could open the workspace's .env files and keys",
    "outside": "no sandbox: it would run with all your rights",
}
_READER_LEFT = 128 + signal.SIGPIPE


class Executed(Result):
    exit_code: int | None
    stdout: str
    stderr: str
    truncated: bool
    binary: bool = False
    stopped_by: Limit | None = None
    exit_codes: list[int] = []  # of each program of a pipeline


def local_tools(
    sandbox: Sandbox | None, edits: Edits | None = None, credentials: Credentials | None = None
) -> list[Tool]:
    edits, credentials = edits or Edits(), credentials or Credentials()
    repositories = Repositories(sandbox, credentials) if sandbox else None

    @tool(Effect.ANYTHING, open_world=sandbox is None)
    def run_command(
        context: Context,
        command: Command,
        timeout: Deadline = 120.0,
        cwd: Directory = ".",
        access: Access = "sandbox",
    ) -> Executed:
        """Run a program in the workspace, such as `ls -l`, `cat FILE` or `git log | head`. The project's
        virtual environment is active. There is no shell: quotes and | work, and ; && > * ~ $ are refused.
        Expect no network, and nothing outside the workspace. What does more than read waits for the user's
        approval."""
        runner = sandbox if sandbox and access != "outside" else Unconfined()
        deadline = time.monotonic() + timeout

        def tick() -> None:
            if context.was_cancelled:
                raise Cancelled
            if time.monotonic() > deadline:
                raise TimeoutError("it takes longer than the command's timeout")

        def in_git(launch: Launch) -> Stored:
            return repositories.reached_by(launch, tick) if repositories and access != "outside" else Stored()

        stages = pipeline(command)
        launches, stored = _admitted(
            context, credentials, stages, cwd, access if sandbox else "outside", in_git
        )
        with ExitStack() as stack:
            if not isinstance(runner, Unconfined):
                launches = [
                    stack.enter_context(discreet(*each)) for each in zip(launches, stored, strict=True)
                ]
            return _run(context, runner, launches, timeout)

    return [run_command, *file_tools(edits, credentials)]


def _admitted(
    context: Context,
    credentials: Credentials,
    stages: list[list[str]],
    cwd: str,
    access: str,
    in_git: Callable[[Launch], Stored],
) -> tuple[list[Launch], list[Stored]]:
    limits = SettingsFile(context.client.home.config_file).current().sandbox
    boundary = Boundary(context.workspace, context.client.home, limits.readable)
    if not os.path.isdir(directory := boundary.inside(cwd)):  # noqa: PTH112  (Path's raises for a long name)
        raise NotFound(f"there is no directory {cwd!r}", "give `cwd` relative to the workspace")
    verdicts = [judge(context, argv, directory) for argv in stages]
    toolchains, withheld = find_toolchains(boundary), credentials.withheld(boundary)
    named = {
        path for argv in stages for path in boundary.check_arguments(argv, directory, toolchains.readable)
    }
    shown = [each for each in withheld if each in named]
    hidden = [each for each in withheld if each not in named and access != "secrets"]
    common = Launch([], boundary, limits, directory, toolchains, hidden=hidden, network=access == "network")
    launches = [_launch(common, argv, outside=access == "outside") for argv in stages]
    beyond = [_BEYOND_THE_SANDBOX[access]] if access != "sandbox" else []
    beyond += [disclosure(shown, boundary)] if shown else []
    stored = [in_git(each) for each in launches]
    versions = {version for each in stored for version in each.printed}
    if old := sorted({each.path for each in versions} - {*shown}):
        beyond.append(f"{disclosure(old, boundary)} from git's history")
    beyond += [f"secrets: {each.doubt}" for each in stored if each.doubt]
    admit(context, [each.argv for each in launches], verdicts, directory, beyond)
    credentials.disclose(shown)
    credentials.disclose_versions(versions)
    return launches, stored


def _launch(common: Launch, argv: list[str], *, outside: bool) -> Launch:
    # By our own rules alone. A command that only reads gets nothing to write to, in case a rule is wrong.
    effect = load_policy("read-only", Path(os.devnull)).judge_argv(argv).effect
    launch = replace(common, argv=argv, writes=effect != "read")
    # A program that we know must be the system's, whatever the workspace has by that name.
    if effect == "unknown" or argv[0] in ("pip", "pip3", "npm", "pnpm", "yarn"):
        path = project_path(common.boundary.workspace, common.directory)
        if not outside:
            launch.project_path = path
        elif "/" not in argv[0] and (
            own := [each / argv[0] for each in path if os.access(each / argv[0], os.X_OK)]
        ):
            launch.argv = [str(own[0]), *argv[1:]]  # the person is shown which it is
    return launch


def _run(context: Context, sandbox: Sandbox, launches: list[Launch], timeout: float) -> Executed:
    def watch(output: bytes) -> None:
        if context.was_cancelled:
            raise Cancelled
        context.show_output(output)

    outcome = execute(sandbox, launches, timeout, watch)
    context.notices += outcome.notices
    stdout, stderr, codes = outcome.stdout, outcome.stderr, outcome.exit_codes
    # `pytest | tail` fails if pytest does. `git log | head` does not fail because head has had enough.
    failures = [n for n, code in enumerate(codes) if code and (code != _READER_LEFT or n == len(codes) - 1)]
    remarks = _remarks(outcome)
    if not isinstance(sandbox, Unconfined):
        suspects = [launches[n] for n in failures] if codes else launches
        output = f"{stdout.text()}\n{stderr.text()}"
        remarks += [each for launch in suspects for each in diagnose(launch, output, outcome.hard_linked)]
    return Executed(
        (codes[failures[-1]] if failures else 0) if codes else None,
        stdout.text(),
        stderr.text(),
        truncated=stdout.truncated or stderr.truncated,
        binary=stdout.binary or stderr.binary,
        stopped_by=outcome.stopped_by,
        exit_codes=codes if len(codes) > 1 else [],
        next=joined(*dict.fromkeys(remarks)),
    )


def _remarks(outcome: Outcome) -> list[str]:
    streams = outcome.stdout, outcome.stderr
    possible = {
        f"it reached its {outcome.stopped_by} limit, and was killed with all that it started": (
            outcome.stopped_by
        ),
        "the middle of the output was left out: narrow the command": any(each.truncated for each in streams),
        "binary output is not shown: try od or strings": any(each.binary for each in streams),
    }
    return [remark for remark, holds in possible.items() if holds]
