"""Fixed send-and-expect steps, read from a TOML file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ttyhelm.api import interaction as api
from ttyhelm.api.errors import BadConfig, Error
from ttyhelm.api.record import Record
from ttyhelm.api.requests import CheckKeys, TakeSnapshot
from ttyhelm.client.link import Client
from ttyhelm.client.session import call_starting
from ttyhelm.config import Table, load_toml
from ttyhelm.patterns import compile_pattern, search

Seconds = Annotated[float, Meta(gt=0, le=10**6)]


class ScriptStep(Table):
    """One step of a script: what to send, and what to expect."""

    name: str | None = None
    send: str | None = None  # a line, after which the prompt is awaited
    text: str | None = None  # raw input
    keys: list[str] | None = None
    expect: str | None = None  # in the answer to `send`; else on the screen
    prompt: str | None = None
    timeout: Seconds | None = None
    exit_code: int = 0  # if the program ends in this step


class Script(Table, kw_only=True):
    """A program to start, and the steps to take in it."""

    version: Annotated[int, Meta(ge=1, le=1)] = 1
    command: Annotated[str, Meta(min_length=1)]
    prompt: str | None = None
    timeout: Seconds = 30
    steps: Annotated[list[ScriptStep], Meta(min_length=1)]


class Verdict(Record):
    """Whether one step passed, and what it showed."""

    number: int
    name: str
    passed: bool
    problem: str | None
    output: str
    screen: list[str] | None  # only of a step that failed


def load_script(client: Client, path: Path) -> Script:
    """Reads a script and checks all of it, so that a mistake in the last step is found before the first."""
    script = load_toml(path, Script)
    _check_pattern(script.prompt, f"{path}: prompt")
    for number, step in enumerate(script.steps, 1):
        place = f"{path}: step {number}"
        if step.send is not None and (step.text is not None or step.keys):
            raise BadConfig(f"{place} has `send` beside `text` or `keys`", "make two steps of it")
        if (step.send, step.text, step.keys or None, step.expect) == (None,) * 4:
            raise BadConfig(f"{place} does nothing", "give it `send`, `text`, `keys` or `expect`")
        _check_pattern(step.expect, f"{place}: expect")
        _check_pattern(step.prompt, f"{place}: prompt")
        try:
            client.call(CheckKeys(keys=step.keys or []))
        except Error as error:
            raise BadConfig(f"{place}: {error.message}", error.advice) from None
    return script


def play(client: Client, name: str | None, script: Script) -> Iterator[Verdict]:
    """Runs a script. It stops at the first step that fails, and ends the program either way."""
    session = call_starting(
        client, api.StartInteraction(session=name, command=script.command, prompt=script.prompt)
    ).session
    try:
        for number, step in enumerate(script.steps, 1):
            output, problem = _perform(client, session, step, step.timeout or script.timeout)
            screen = client.call(TakeSnapshot(session=session, ended_too=True)).lines if problem else None
            label = (
                step.name or step.send or step.text or " ".join(step.keys or []) or f"expect {step.expect}"
            )
            yield Verdict(
                number=number, name=label, passed=not problem, problem=problem, output=output, screen=screen
            )
            if problem:
                return
    finally:
        with suppress(Error):
            client.call(api.StepClose(session=session))


def _perform(client: Client, session: str, step: ScriptStep, timeout: float) -> tuple[str, str | None]:
    """Takes one step, and returns its output and what went wrong."""
    try:
        if step.send is None:
            done = client.call(
                api.StepSend(
                    session=session, send=step.text, keys=step.keys, wait_for=step.expect, timeout=timeout
                )
            )
            answer, found = done.screen or "", done.matched
        else:
            done = client.call(
                api.StepCommand(session=session, send=step.send, prompt=step.prompt, timeout=timeout)
            )
            answer = _without_echo(done.plain_output, step.send)
            found = bool(search(compile_pattern(step.expect or ""), answer))
    except Error as error:
        return "", error.message
    if step.expect is not None and not found:
        return answer, f"expected {step.expect!r}"
    if done.timed_out:
        return answer, f"timed out after {timeout:g} s"
    if step.expect is None and done.waiting in ("pager", "question"):
        return answer, f"the program stopped at a {done.waiting}"
    if not done.alive and done.exit_code != step.exit_code:
        return answer, f"the program ended with status {done.exit_code}"
    return answer, None


def _without_echo(output: str, sent: str) -> str:
    unechoed, kept = sent.splitlines() or [""], []
    for line in output.split("\r\n"):
        if unechoed and line.rstrip().endswith(unechoed[0].strip()):
            del unechoed[0]
        else:
            kept.append(line)
    return "\n".join(kept)


def _check_pattern(pattern: str | None, place: str) -> None:
    try:
        compile_pattern(pattern or "")
    except Error as error:
        raise BadConfig(f"{place}: {error.message}", error.advice) from None
