"""Showing an agent's turn. Nothing that a model or a tool wrote can act on the terminal."""

import json
import re
import shutil
from collections.abc import Collection
from typing import Any

import click

from ttyhelm.agent.events import Call, Usage
from ttyhelm.agent.observer import Observer
from ttyhelm.api.advice import step
from ttyhelm.api.errors import NeedsApproval
from ttyhelm.cli.markdown import MarkdownStream
from ttyhelm.cli.output import notify, one_line
from ttyhelm.tools.tool import brief

# Control characters but tab and newline, and those that reorder text.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_OUTPUT_FIELDS = ("stdout", "stderr", "output", "screen")
_FIRST_LINES, _LAST_LINES = 2, 4  # of an output
_SHOWN_DIFF_LINES = 200
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_IN_THE_DIFF = ("content", "old", "new")  # arguments
_SANDBOX_BLAMED = re.compile(r"sandbox: .*?(?=; |\. |$)")  # the rest is advice for the model


def harmless(text: str) -> str:
    return _ACTIVE.sub(lambda found: one_line(found[0]), text)


def held_error(approvals: Collection[str], conversation: str) -> NeedsApproval | None:
    """What an unattended run ends with, if some of its work still waits for a person."""
    if not (ids := list(dict.fromkeys(approvals))):
        return None
    hint = (
        "a person runs "
        + step("approve", id=ids[0])
        + f", and then `wt agent --resume {conversation}` goes on"
    )
    return NeedsApproval(
        f"some of the work is not done, as it waits for approval {', '.join(ids)}", hint, ids[0]
    )


def describe_usage(usage: Usage) -> str:
    cost = "cost not known" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {cost}"


class Unattended(Observer):
    """For -p, where standard output is for the answer alone."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Any]] = []

    def calling(self, call: Call) -> None:
        notify(_heading(call))

    def returned(self, call: Call, result: dict[str, Any]) -> None:
        self.calls.append({"tool": call.tool, "arguments": call.arguments, "result": result})
        if "error" in result:
            notify(_failure(result["error"]))
        for blame in _SANDBOX_BLAMED.findall(result.get("next") or ""):
            notify(blame)

    def edited(self, diff: list[str]) -> None:
        for line in _diff_lines(diff):
            notify(line)

    def notice(self, text: str) -> None:
        notify(text)


class Shown(Observer):
    """Foreign text is indented and cannot style itself, so it cannot pass for a question of ours."""

    def __init__(self, *, renders: bool = False) -> None:
        self._mid_line = False
        self._markdown = MarkdownStream(harmless) if renders else None

    def text(self, piece: str) -> None:
        if self._markdown:
            return self._markdown.add(piece)
        for line in harmless(piece).splitlines(keepends=True):
            click.echo(line if self._mid_line else f"  {line}", nl=False)
            self._mid_line = not line.endswith("\n")
        return None

    def edited(self, diff: list[str]) -> None:
        for line in _diff_lines(diff):
            self.line(f"    {line}", fg=_DIFF_COLOURS.get(line[0]))

    def calling(self, call: Call) -> None:
        self.line(f"* {_heading(call)}", fg="cyan")

    def returned(self, call: Call, result: dict[str, Any]) -> None:
        if "error" in result:
            return self.line(f"    {_failure(result['error'])}", fg="red")
        lines = [line for field in _OUTPUT_FIELDS for line in (result.get(field) or "").splitlines()]
        width = max(shutil.get_terminal_size().columns - 6, 20)
        if (more := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:  # a test run's verdict is at its end
            lines[_FIRST_LINES:-_LAST_LINES] = [f"({more} more lines)"]
        for line in lines:
            self.line(f"    {brief(one_line(line.expandtabs()), width)}", dim=True)
        remarks = {
            f"exit code {result.get('exit_code')}": result.get("exit_code"),
            f"{result.get('state')}": result.get("state") not in (None, "done"),
        }
        if (said := ", ".join(remark for remark, holds in remarks.items() if holds)) or not lines:
            self.line(f"    ({said or 'done'})", dim=True)
        for blame in _SANDBOX_BLAMED.findall(result.get("next") or ""):
            self.line(f"    {blame}", fg="yellow")
        return None

    def notice(self, text: str) -> None:
        self.line(f"! {text}", fg="yellow")

    def line(self, text: str, **style: Any) -> None:
        self.end_line()
        click.secho(one_line(text), **style)

    def end_line(self) -> None:
        if self._markdown:
            self._markdown.flush()
        if self._mid_line:
            click.echo()
        self._mid_line = False


def _heading(call: Call) -> str:
    arguments = (
        f"{key}={brief(json.dumps(each, ensure_ascii=False))}"
        for key, each in call.arguments.items()
        if key not in _IN_THE_DIFF
    )
    return brief(" ".join([call.tool, *arguments]), 400)


def _diff_lines(diff: list[str]) -> list[str]:
    lines = [brief(line[0] + line[1:].expandtabs(), 1000) for line in diff]
    more = len(lines) - _SHOWN_DIFF_LINES
    return lines[:_SHOWN_DIFF_LINES] + [f"({more} more lines)"] * (more > 0)


def _failure(error: dict[str, str]) -> str:
    return brief(f"{error['code']}: {error['message']}", 400)
