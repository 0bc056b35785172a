"""`wt interact` and `wt interact-script`."""

from pathlib import Path

import click

from ttyhelm.api.interaction import ServeInteraction
from ttyhelm.cli.connection import client
from ttyhelm.cli.options import TakesCommand, command_argument, json_option, session_option
from ttyhelm.cli.output import notify, one_line, report, wants_json
from ttyhelm.client.session import call_starting


@click.command(cls=TakesCommand, short_help="Start a program, and drive it step by step over HTTP.")
@session_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, help="Default: 8765. 0 picks a free one."
)
@click.option("--prompt", metavar="REGEX", help="The program's prompt, where it is not found by itself.")
@click.option(
    "--no-token", is_flag=True, help="No secret in the URL: any user of this machine can then use it."
)
@json_option
@command_argument
def interact(name: str | None, port: int, prompt: str | None, no_token: bool, words: tuple[str, ...]) -> None:
    """Start a program in the session, print a URL that drives it, and return.

    The routes are GET /health, /summary and /snapshot, and POST /command, /send, /drain and /close.

    \b
    Example:
      url=$(wt interact -- gdb ./app core)
      curl -s -X POST "$url/command" -d '{"send": "bt"}'
    """
    request = ServeInteraction(
        session=name, command=" ".join(words), prompt=prompt, port=port, token=not no_token
    )
    served = call_starting(client(), request)
    report(served.as_dict(), served.url)


@click.command(short_help="Play fixed send-and-expect steps.")
@session_option
@json_option
@click.argument("file", metavar="FILE.toml", type=click.Path(path_type=Path))
def interact_script(name: str | None, file: Path) -> int:
    """Start the file's program and play its steps. Exits 1 if one fails.

    \b
    Example:
      wt interact-script smoke.toml
    """
    from ttyhelm.client.script import load_script, play

    caller, verdicts = client(), []
    for verdict in play(caller, name, load_script(caller, file)):
        verdicts.append(verdict)
        if not wants_json():
            title = f"step {verdict.number}: {one_line(verdict.name)}"
            if verdict.passed:
                report({}, f"ok    {title}")
            else:
                report({}, "\n".join([f"FAIL  {title}", *(f"  | {row}" for row in verdict.screen or ())]))
                notify(f"{title}: {verdict.problem}")
    passed = all(verdict.passed for verdict in verdicts)
    report({"passed": passed, "steps": verdicts})
    return int(not passed)
