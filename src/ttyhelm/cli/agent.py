"""`wt agent`."""

import json
import os
import select
import sys
from typing import TYPE_CHECKING

import click

from ttyhelm.api.errors import Error
from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import FAILED, notify, remark, wants_json, write

if TYPE_CHECKING:
    from ttyhelm.agent.loop import Agent

_SILENT_STDIN_S = 3


@click.command(short_help="Chat with the built-in agent, which runs commands in a sandbox.")
@click.option("-p", "--prompt", help="Answer this and leave. Piped input is added to it.")
@click.option("--model", metavar="PROVIDER:NAME", help="Default: $WT_MODEL, else config.toml's.")
@click.option(
    "--resume", is_flag=False, flag_value="", metavar="[ID]", help="Default: this workspace's latest."
)
@json_option
def agent(prompt: str | None, model: str | None, resume: str | None) -> int:
    """A small coding agent. Unless you approve more, its commands write only the workspace, with no network.

    \b
    Examples:
      wt agent --model anthropic:claude-sonnet-5-5
      git diff | wt agent -p 'review this'
    """
    if wants_json() and prompt is None:
        raise click.UsageError("--json needs -p")
    from ttyhelm.agent.loop import Agent  # seconds of imports, which `wt --help` must not pay

    with Agent(model, resume=resume is not None and (resume or True)) as chosen:
        if warning := chosen.toolbox.warning:
            notify(warning)
        if prompt is not None:
            return _answer_once(chosen, "\n\n".join(filter(None, [prompt, _piped_input()])))
        from ttyhelm.cli.repl import converse

        converse(chosen)
        return 0


def _answer_once(agent: "Agent", prompt: str) -> int:
    import msgspec

    from ttyhelm.cli.turns import Unattended, describe_usage, harmless, held_error

    agent.observer = observer = Unattended()
    try:
        answer = agent.chat(prompt)
    except Error as error:
        if agent.conversation.messages:
            error.advice += f"; `wt agent --resume {agent.conversation.id}` continues"
        raise
    held = held_error(agent.toolbox.held.values(), agent.conversation.id)
    if wants_json():
        fields = {"answer": answer, "conversation": agent.conversation.id, "tool_calls": observer.calls}
        failure = {"error": held.as_dict()} if held else {}
        usage = {"usage": msgspec.to_builtins(agent.usage)}
        answer = json.dumps({"ok": not held, **fields, **usage, **failure})  # ASCII cannot act on a terminal
    write(harmless(answer).rstrip("\n").encode() + b"\n")
    remark(describe_usage(agent.usage))
    if held and not wants_json():
        raise held
    return FAILED if held else 0


def _piped_input() -> str:
    if os.isatty(0):
        return ""
    if not select.select([0], [], [], _SILENT_STDIN_S)[0]:
        notify("waiting for the end of standard input; with nothing to pipe, add </dev/null")
    return sys.stdin.buffer.read().decode(errors="replace")
