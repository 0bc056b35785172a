"""Commands and files in the workspace, for an agent that has none of its own. MCP does not offer them."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import BadRequest, Denied
from ttyhelm.config import SettingsFile
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.places import Place
from ttyhelm.sandbox import Sandbox
from ttyhelm.sandbox.base import Unconfined
from ttyhelm.sandbox.boundary import check_text
from ttyhelm.sandbox.execution import Limit, Outcome, execute
from ttyhelm.tools import local_files
from ttyhelm.tools.context import Cancelled, Context
from ttyhelm.tools.tool import Effect, Result, Tool, tool

_OPERATOR = re.compile(r"\|\|?|&&|;|\d?>>?|<|2>&1")
_SANDBOX_SYMPTOM = re.compile(
    "Read-only file system|resource busy|Network is unreachable|not permitted|resolve host|name resolution"
)

Command = Annotated[str | list[str], Meta(description="A program and its arguments, as a line or a list.")]
Deadline = Annotated[float, Meta(gt=0, le=3600, description="Seconds, after which it is killed.")]


class Executed(Result):
    exit_code: int | None
    stdout: str
    stderr: str
    truncated: bool
    binary: bool = False
    stopped_by: Limit | None = None


def local_tools(sandbox: Sandbox | None) -> list[Tool]:
    @tool(Effect.ANYTHING, open_world=sandbox is None)
    def run_command(context: Context, command: Command, timeout: Deadline = 120.0) -> Executed:
        """Run one program in the workspace, such as `ls -l` or `cat FILE`. There is no shell: ; | > * ~ and
        $() are plain characters, and there is no cd. Expect no network, and nothing outside the workspace.
        What does more than read waits for the user's approval."""
        return _run(context, sandbox or Unconfined(local_files.boundary_of(context)), _argv(command), timeout)

    return [run_command, *local_files.TOOLS]


def _argv(command: str | list[str]) -> list[str]:
    try:
        argv = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise BadRequest(f"cannot split the command: {error}", "give a list of arguments") from None
    if not argv or not argv[0] or argv[0].startswith("-"):
        raise BadRequest("the command names no program", "start it with one, as in `ls -l`")
    for word in argv:
        check_text(word)
    return argv


def _run(context: Context, sandbox: Sandbox, argv: list[str], timeout: float) -> Executed:
    def watch(output: bytes) -> None:
        if context.client.cancelled_at:
            raise Cancelled
        context.show_output(output)

    limits = SettingsFile(context.client.home.config / "config.toml").current().sandbox
    _admit(context, sandbox, argv)
    outcome = execute(sandbox, argv, limits, timeout, writes=not _only_reads(argv), watcher=watch)
    context.notices += outcome.undone
    streams = outcome.stdout, outcome.stderr
    return Executed(
        outcome.exit_code,
        outcome.stdout.text(),
        outcome.stderr.text(),
        truncated=any(each.truncated for each in streams),
        binary=any(each.binary for each in streams),
        stopped_by=outcome.stopped_by,
        next="; ".join(_remarks(outcome, sandbox, argv)) or None,
    )


def _admit(context: Context, sandbox: Sandbox, argv: list[str]) -> None:
    """Checks the layers in order, so that nobody is asked about what would be refused anyway."""
    workspace = str(sandbox.boundary.workspace)
    place = Place(directory=workspace, workspace=workspace)
    verdict = load_policy("workspace", context.client.home.config, workspace).judge_argv(argv, place)
    if verdict.decision == "deny":
        raise Denied(f"deny list: `{verdict.part or argv[0]}`: {verdict.reason}", "do not try another way")
    if argv[0] in ("cd", "pushd"):
        hint = "give paths from there, or use an option such as `make -C`"
        raise Denied(f"workspace as cwd: every command starts in {workspace}", hint)
    sandbox.boundary.check_arguments(argv)
    reasons = [f"allow-list: {verdict.reason}"] if verdict.decision == "ask" else []
    if isinstance(sandbox, Unconfined):
        reasons.append("no sandbox: it would run with all your rights")
    if reasons:
        reason = "; ".join(reasons)
        try:
            context.client.call(AskApproval(text=shlex.join(argv), reason=reason))
        except Denied as error:
            raise Denied(f"{error.message} ({reason})", error.advice) from None


def _only_reads(argv: list[str]) -> bool:
    """By our own rules alone. Such a command gets nothing to write to, in case a rule is wrong."""
    return load_policy("read-only", Path(os.devnull)).judge_argv(argv).effect == "read"


def _remarks(outcome: Outcome, sandbox: Sandbox, argv: list[str]) -> list[str]:
    failed, streams = outcome.exit_code != 0, (outcome.stdout, outcome.stderr)
    met_sandbox = not isinstance(sandbox, Unconfined) and _SANDBOX_SYMPTOM.search(outcome.stderr.text())
    possible = {
        f"it reached its {outcome.stopped_by} limit, and was killed with all that it started": (
            outcome.stopped_by
        ),
        "the middle of the output was left out: narrow the command": any(each.truncated for each in streams),
        "binary output is not shown: try od or strings": any(each.binary for each in streams),
        "no shell ran it, so operators were plain arguments": any(map(_OPERATOR.fullmatch, argv)),
        "sandbox: there is no network, and only the workspace is writable, without .git and the like": (
            failed and met_sandbox
        ),
    }
    return [remark for remark, holds in possible.items() if holds]
