"""How a run's result is asked for and printed, by `run`, `wait --done` and `output` alike."""

from binascii import b2a_base64
from typing import Any, TypedDict

import click

from ttyhelm.api.requests import DEFAULT_TIMEOUT_S
from ttyhelm.api.results import RunResult, caveats
from ttyhelm.cli.durations import parse_seconds
from ttyhelm.cli.output import STILL_RUNNING, remark, report, wants_json, write
from ttyhelm.client.session import OnOutput

JSON_OUTPUT_BYTES = 30_000

timeout_option = click.option(
    "--timeout",
    type=parse_seconds,
    default=DEFAULT_TIMEOUT_S,
    metavar="S",
    help="Stop waiting after S seconds, or a time such as 5m, and exit 124 (default 120; 0: never).",
)
until_input_option = click.option(
    "--until-input", is_flag=True, help="Return early if the command waits for the terminal."
)
raw_option = click.option("--raw", is_flag=True, help="The bytes, escapes and all, instead of plain text.")
capture_option = click.option(
    "--capture", metavar="X.raw.log", help="Also write X.raw.log, X.plain and X.snapshot.json."
)
max_output_option = click.option(
    "--max-output",
    type=click.IntRange(min=0),
    default=JSON_OUTPUT_BYTES,
    metavar="BYTES",
    help="With --json, keep the head and tail of a longer output (default 30000; 0: all).",
)


class Delivery(TypedDict):
    raw: bool
    max_output: int | None
    on_output: OnOutput | None


def delivery(raw: bool, max_output: int) -> Delivery:
    """JSON needs the output kept; otherwise it streams, and none is."""
    if wants_json():
        return Delivery(raw=raw, max_output=max_output or None, on_output=None)
    return Delivery(raw=raw, max_output=0, on_output=write)


def capture_for(capture: str | None, session: str | None) -> str | None:
    """For one of several sessions, X.raw.log becomes X.SESSION.raw.log."""
    return capture and f"{capture.removesuffix('.log').removesuffix('.raw')}.{session}.raw.log"


def result_fields(result: RunResult) -> dict[str, Any]:
    fields = result.as_dict()
    del fields["stream_redrawn"]  # with --json nothing is streamed
    if (raw := fields.pop("raw")) is not None:
        fields["output_base64"] = b2a_base64(raw, newline=False).decode()
    return fields


def conclude(result: RunResult, **more_fields: object) -> int:
    """Prints what is left to say, and gives the exit status."""
    report(result_fields(result) | more_fields)
    remark(*remarks(result))
    return STILL_RUNNING if result.exit_code is None else result.exit_code


def remarks(result: RunResult, name: str | None = None) -> list[str]:
    session = f"-s {name or result.session}"
    seems = "seems to wait for input (inferred from the screen)" if result.inferred else "waits for input"
    possible = {
        f"still running: `wt wait --done {session}` gives the rest, `wt interrupt {session}` stops it": (
            result.state == "running"
        ),
        f"the command {seems}: answer with `wt send {session} --enter TEXT`": (
            result.state == "waiting_input" and not result.asks_secret
        ),
        f"if that is a shell, `wt run {session} --adopt-shell -- COMMAND` runs in it": result.at_shell,
        f"the command asks for a secret: have a person type it, with `wt ask-human {session} MESSAGE`, "
        f"or pipe it into `wt send {session} --secret --enter`": result.asks_secret,
        "the session has ended": result.session_ended,
    }
    return (
        result.takeover_remarks
        + [text for text, holds in possible.items() if holds]
        + caveats(result, streamed=True)
    )
