"""Showing an agent's turn. Nothing that a model or a tool wrote can act on the terminal."""

import json
import re
import shutil
from typing import Any

import click

from ttyhelm.agent.events import Call
from ttyhelm.agent.observer import Observer
from ttyhelm.cli.output import notify, one_line
from ttyhelm.tools.tool import brief

# Control characters but tab and newline, and those that reorder text.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_OUTPUT_FIELDS = ("stdout", "stderr", "output", "screen")
_SHOWN_LINES = 5


def harmless(text: str) -> str:
    return _ACTIVE.sub(lambda found: one_line(found[0]), text)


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

    def notice(self, text: str) -> None:
        notify(text)


class Shown(Observer):
    """Foreign text is indented and cannot style itself, so it cannot pass for a question of ours."""

    def __init__(self) -> None:
        self._mid_line = False

    def text(self, piece: str) -> None:
        for line in harmless(piece).splitlines(keepends=True):
            click.echo(line if self._mid_line else f"  {line}", nl=False)
            self._mid_line = not line.endswith("\n")

    def calling(self, call: Call) -> None:
        self.line(f"* {_heading(call)}", fg="cyan")

    def returned(self, call: Call, result: dict[str, Any]) -> None:
        if "error" in result:
            return self.line(f"    {_failure(result['error'])}", fg="red")
        lines = [line for field in _OUTPUT_FIELDS for line in (result.get(field) or "").splitlines()]
        width = max(shutil.get_terminal_size().columns - 6, 20)
        for line in lines[:_SHOWN_LINES]:
            self.line(f"    {brief(one_line(line.expandtabs()), width)}", dim=True)
        remarks = {
            f"{len(lines) - _SHOWN_LINES} more lines": len(lines) > _SHOWN_LINES,
            f"exit code {result.get('exit_code')}": result.get("exit_code"),
            f"{result.get('state')}": result.get("state") not in (None, "done"),
        }
        if (said := ", ".join(remark for remark, holds in remarks.items() if holds)) or not lines:
            self.line(f"    ({said or 'done'})", dim=True)
        return None

    def notice(self, text: str) -> None:
        self.line(f"! {text}", fg="yellow")

    def line(self, text: str, **style: Any) -> None:
        self.end_line()
        click.secho(one_line(text), **style)

    def end_line(self) -> None:
        if self._mid_line:
            click.echo()
        self._mid_line = False


def _heading(call: Call) -> str:
    arguments = (
        f"{key}={brief(json.dumps(each, ensure_ascii=False))}" for key, each in call.arguments.items()
    )
    return brief(" ".join([call.tool, *arguments]), 400)


def _failure(error: dict[str, str]) -> str:
    return brief(f"{error['code']}: {error['message']}", 400)
