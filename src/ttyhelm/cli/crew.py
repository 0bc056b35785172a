"""`wt crew`."""

import sys
from typing import Any

import click

from ttyhelm.api.crew import SEAT_TIMEOUT_S, TURN_TIMEOUT_S, Pane, TurnResult, change_remarks
from ttyhelm.api.errors import BadRequest, Error
from ttyhelm.cli.connection import client
from ttyhelm.cli.durations import parse_seconds
from ttyhelm.cli.options import SplitCommand, TakesText, json_option
from ttyhelm.cli.output import STILL_RUNNING, one_line, remark, report, table
from ttyhelm.client.crew import Crew

timeout_option = click.option(
    "--timeout",
    type=parse_seconds,
    default=TURN_TIMEOUT_S,
    metavar="S",
    help="Stop waiting after S seconds, and exit 124 (default 600; 0: never).",
)
background_option = click.option("--background", is_flag=True, help="Print a job's id once it is submitted.")


@click.group(short_help="Seat other coding agents in panes, and lead them.")
def crew() -> None:
    """Each member runs as its interactive self. Watch with `wt ui` or `wt attach -s PANE`.

    \b
    Example:
      wt crew seat codex && wt crew send codex-1 'Review my last commit.'
    """


@crew.command("list")
@json_option
def list_crew() -> None:
    """List the roster, and this repository's panes.

    \b
    Example:
      wt crew list
    """
    members, panes = Crew(client()).members(), Crew(client()).panes()
    rows = [[each.member, each.label, each.reason or "yes"] for each in members]
    text = table([["MEMBER", "NAME", "AVAILABLE"], *rows])
    if rows := [[p.pane, p.member, p.state, p.evidence, p.branch or "", p.cwd] for p in panes]:
        text += "\n\n" + table([["PANE", "MEMBER", "STATE", "EVIDENCE", "BRANCH", "DIRECTORY"], *rows])
    report({"members": members, "panes": panes}, text)


class _TakesArguments(SplitCommand):
    """The member's own words must follow `--`: it would take a stray one for a task."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.split(args, operands=1)[1][:1] not in ([], ["--"]) and not ctx.resilient_parsing:
            raise click.UsageError("give one MEMBER, and put -- before its own arguments", ctx)
        return super().parse_args(ctx, args)


@crew.command(cls=_TakesArguments)
@click.argument("member")
@click.argument("args", metavar="[-- ARG...]", nargs=-1)
@click.option("--worktree", is_flag=True, help="Give it a branch and a checkout of its own.")
@click.option("--cwd", metavar="DIR", help="Any directory of the repository. Default: this checkout's root.")
@click.option("--name", metavar="NAME", help="The pane's name. Default: MEMBER-1, MEMBER-2, ...")
@click.option("--resume", is_flag=True, help="Bring back the member's last conversation, or that of --name.")
@click.option(
    "--record/--no-record", default=False, help="Keep the output after the pane ends (default: no)."
)
@click.option("--timeout", type=parse_seconds, default=SEAT_TIMEOUT_S, metavar="S", help="Default 60.")
@json_option
def seat(member: str, **options: Any) -> int:
    """Start a member, and print its pane's name. The words after -- are its own arguments.

    \b
    Example:
      wt crew seat claude --worktree --name parser -- --model opus
    """
    pane = Crew(client()).seat(member, **options)
    report(pane.as_dict(), pane.pane)
    if pane.branch:
        remark(f"{pane.pane} works in {pane.cwd}, on the branch {pane.branch}")
    remark(*_state_remarks(pane))
    return STILL_RUNNING if pane.state == "working" else 0


@crew.command(cls=TakesText)
@click.argument("pane")
@click.argument("message")
@background_option
@click.option("--as-command", is_flag=True, help="Let a leading / or ! be the member's own command.")
@timeout_option
@json_option
def send(pane: str, message: str, background: bool, as_command: bool, timeout: float) -> int:
    """Submit a message, and print the reply. `-` reads it from stdin, and an empty one presses Enter.

    Exits 1 if the turn fails, and 124 while it goes on.

    \b
    Example:
      wt crew send codex-1 'Why does test_login fail?'
    """
    result = Crew(client()).send(
        pane, _read(message), background=background, as_command=as_command, timeout=timeout
    )
    return _conclude(result)


@crew.command()
@click.argument("pane")
@click.argument("option")
@timeout_option
@json_option
def answer(pane: str, option: str, timeout: float) -> int:
    """Pick an option of the open dialog, by its label, the start of it, or its number.

    \b
    Example:
      wt crew answer claude-1 'Yes, I trust this folder'
    """
    return _conclude(Crew(client()).answer(pane, option, timeout=timeout))


@crew.command()
@click.argument("pane")
@click.option("--wait", is_flag=True, help="Wait while it works, and print the latest reply instead.")
@timeout_option
@json_option
def peek(pane: str, wait: bool, timeout: float) -> int:
    """Print a pane's screen. Its state goes to stderr.

    \b
    Example:
      wt crew peek codex-1
    """
    result = Crew(client()).peek(pane, wait=timeout if wait else None)
    if wait:
        return _conclude(result)
    report(result.as_dict(), result.screen)
    remark(*_failure_remarks(result))
    remark(*_state_remarks(result) or [f"{result.pane} is idle (by its {result.evidence})"])
    return 0


@crew.command()
@click.argument("pane")
@click.argument("paths", metavar="[PATH...]", nargs=-1)
@click.option("--last-turn", is_flag=True, help="Only what its last turn changed.")
@json_option
def diff(pane: str, paths: tuple[str, ...], last_turn: bool) -> int:
    """Print what a member has changed, committed or not. A PATH starts at its checkout's root.

    Exits 1 if the diff had to be cut.

    \b
    Example:
      wt crew diff codex-1
    """
    found = Crew(client()).diff(pane, *paths, last_turn=last_turn)
    text = found.diff.removesuffix("\n")
    report(found.as_dict(), (_printable(text) if sys.stdout.isatty() else text) or None)
    remark(*found.notices or ([] if text else [f"{found.pane} has no changes to show"]))
    return int(found.truncated)


@crew.command()
@click.argument("pane")
@json_option
def dismiss(pane: str) -> None:
    """End a member, and everything that it started. A worktree that holds any work is kept.

    \b
    Example:
      wt crew dismiss codex-1
    """
    ended = Crew(client()).dismiss(pane)
    report(ended.as_dict())
    if ended.kept:
        remark(ended.kept)


@crew.command(cls=TakesText)
@click.argument("message")
@background_option
@timeout_option
@json_option
def broadcast(message: str, background: bool, timeout: float) -> int:
    """Send a message to every live pane. Exits 1 if any did not take it, or failed.

    \b
    Example:
      wt crew broadcast 'Review my last commit.'
    """
    results = Crew(client()).broadcast(_read(message), background=background, timeout=timeout)
    parts = (f"== {each.pane} ==\n{_printable(each.job or each.reply)}".rstrip() for each in results)
    report({"results": results}, "\n".join(parts))
    remark(*(text for each in results for text in _turn_remarks(each)))
    return 1 if any(each.error or each.failed for each in results) else max(map(_status, results))


def _read(message: str) -> str:
    if message == "-" and not (message := sys.stdin.buffer.read().decode(errors="replace")):
        raise BadRequest("stdin is empty", "to press Enter, give '' as the message")
    return message


def _conclude(result: TurnResult) -> int:
    report(result.as_dict(), _printable(result.job or result.reply) or None)
    remark(*_turn_remarks(result))
    return _status(result)


def _status(result: TurnResult) -> int:
    if result.failed or result.turn_state == "withdrawn":
        return 1
    goes_on = result.state in ("working", "blocked", "unknown") and not result.finished
    return STILL_RUNNING if goes_on and not result.job else 0


def _printable(text: str) -> str:
    return "\n".join("\t".join(map(one_line, line.split("\t"))) for line in text.split("\n"))


def _turn_remarks(result: TurnResult) -> list[str]:
    if result.error:
        return [f"{result.pane}: {result.error['code']}: {Error.from_dict(result.error)}"]
    possible = {
        f"the reply of {result.pane} was read from its screen": result.reply_source == "screen",
        "a part of the reply may be missing": result.incomplete,
        "the turn was cancelled": result.cancelled,
    }
    remarks = [each for each, holds in possible.items() if holds]
    remarks += change_remarks(result.as_dict()) + _state_remarks(result)
    if result.turn_state == "running":
        remarks.append(f"the turn's id is {result.id}")
    return _failure_remarks(result) + ([] if result.job else remarks)


def _failure_remarks(result: TurnResult) -> list[str]:
    if result.turn_state == "withdrawn":
        return [f"the last message to {result.pane} was not submitted: {result.reason or 'it was not taken'}"]
    if result.turn_state == "submitting":
        return [f"it is not yet known whether {result.pane} has taken the last message"]
    return [f"the turn of {result.pane} failed: {result.reason}"] if result.failed else []


def _state_remarks(pane: Pane) -> list[str]:
    name = pane.pane
    if pane.options:
        options = [f"  {number}. {label}" for number, label in enumerate(pane.options, 1)]
        return [*(pane.question or "").splitlines(), *options, f"blocked: use `wt crew answer {name} OPTION`"]
    return {
        "idle": [],
        "working": [f"{name} is still working: peek later, or wait with `wt crew peek {name} --wait`"],
        "blocked": [f"{name} is blocked on a dialog with no options: answer it in `wt attach -s {name}`"],
        "unknown": [f"{name} shows no composer, and may be in a dialog: see `wt attach -s {name}`"],
        "exited": [f"{name} has exited"],
    }[pane.state]
