"""`wt agent` with a person: the prompt, Ctrl-C, and approvals."""

import asyncio
import os
import signal
import sys
import termios
from contextlib import suppress
from typing import Any

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead

from ttyhelm.agent.events import Call
from ttyhelm.agent.loop import Agent
from ttyhelm.api.approvals import ApprovalInfo, Approve, Deny, ListApprovals
from ttyhelm.api.errors import Denied, Error
from ttyhelm.cli.connection import client
from ttyhelm.cli.policy import describe
from ttyhelm.cli.turns import Shown
from ttyhelm.paths import Home

_LEAVING = ("exit", "quit", "/exit", "/quit")
_JOBS_CHECKED_S = 0.5


def converse(agent: Agent) -> None:
    if os.isatty(0) and os.isatty(1):
        asyncio.run(_Repl(agent).run())
    else:
        _converse_unattended(agent)


def _converse_unattended(agent: Agent) -> None:
    """A turn for each line, with nobody to approve."""
    agent.observer = shown = Shown()
    for line in (raw.decode(errors="replace").strip() for raw in sys.stdin.buffer):
        if line in _LEAVING:
            break
        if line:
            agent.chat(line)
            shown.end_line()


class _Repl:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._person = agent.observer = _Person()
        self._session = PromptSession[str]("> ", history=_history())

    async def run(self) -> None:
        agent, person = self._agent, self._person
        resumed = "resumed " if agent.conversation.messages else ""
        person.line(f"{agent.model.name} in {agent.workspace}, {resumed}conversation {agent.conversation.id}")
        person.line("Ctrl-C cancels a turn; exit or Ctrl-D leaves.", dim=True)
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, person.cancel_turn)
        with suppress(EOFError):
            while (text := (await self._next_input()).strip()) not in _LEAVING:
                if text:
                    await self._turn(text)
        if agent.conversation.messages:
            person.line(f"To continue: wt agent --resume {agent.conversation.id}", dim=True)

    async def _turn(self, text: str) -> None:
        self._person.turn = asyncio.create_task(self._agent.achat(text))
        try:
            await self._person.turn
        except asyncio.CancelledError:
            click.echo("\r", nl=False)  # over the terminal's own ^C
            self._person.notice("cancelled")
        except Error as error:
            self._person.notice(f"{error.code}: {error}")
        self._person.end_line()
        click.echo()

    async def _next_input(self) -> str:
        """What the person types, or the news of a job."""
        self._news = ""
        watch = asyncio.create_task(self._wake_for_jobs())
        try:
            text = await self._session.prompt_async(handle_sigint=False)
        except KeyboardInterrupt:
            text = ""
        finally:
            watch.cancel()
        if self._news:
            self._person.notice(self._news)
        return text

    async def _wake_for_jobs(self) -> None:
        toolbox, prompt = self._agent.toolbox, self._session.app
        with suppress(Error):  # the news keeps until the next tool call
            while self._agent.conversation.messages:
                await asyncio.sleep(_JOBS_CHECKED_S)
                any_running = await asyncio.to_thread(toolbox.has_running_jobs)
                if prompt.is_done or self._session.default_buffer.text:  # a half-typed line is not idle
                    continue
                if news := toolbox.news_of_jobs():
                    self._news = news
                    prompt.exit(result=f"[{news}. Use job_output if you need its result.]")
                if news or not any_running:
                    break


class _Person(Shown):
    """The only holder of a client that may approve. No tool is given it."""

    is_person = True

    def __init__(self) -> None:
        super().__init__()
        self.turn: asyncio.Task[str] | None = None
        self._client = client(quiet=True)
        self._session = PromptSession[str]()
        self._wants_to_stop = False

    def cancel_turn(self) -> None:
        self._wants_to_stop = False
        if self.turn:
            self.turn.cancel()

    def returned(self, call: Call, result: dict[str, Any]) -> None:
        super().returned(call, result)
        if self._wants_to_stop:
            self._wants_to_stop = False
            raise asyncio.CancelledError  # cancel() would let the reply's next call begin

    async def decide(self, approval: str) -> bool:
        try:
            listed = await asyncio.to_thread(self._client.call, ListApprovals())
            if not (held := next((each for each in listed if each.id == approval), None)):
                return False
            await asyncio.to_thread(self._client.call, await self._ask(held))
        except Error as error:
            self.notice(str(error))
            return not isinstance(error, Denied)  # after any other, the tool tells how things stand
        return True

    async def _ask(self, held: ApprovalInfo) -> Approve | Deny:
        self.line(" Approval needed ", reverse=True, bold=True)
        click.echo(describe(held))
        # What was typed before the question is no answer to it.
        termios.tcflush(0, termios.TCIFLUSH)
        clear_typeahead(self._session.input)
        lines = held.text.count("\n") + 1
        question = (
            f"Allow {f'all {lines} lines' if lines > 1 else 'it'}? [y, n, or a note that says why not] "
        )
        try:
            said = (await self._session.prompt_async([("bold", question)], handle_sigint=False)).strip()
        except (KeyboardInterrupt, EOFError):
            self._wants_to_stop = True  # once the denial is collected, or it would answer a later request
            return Deny(id=held.id, note="the user cancelled the turn")
        if said.lower() in ("y", "yes"):
            return Approve(id=held.id)
        return Deny(id=held.id, note="" if said.lower() in ("n", "no") else said)


def _history() -> FileHistory:
    home = Home.from_environment()
    home.create()
    path = home.state / "agent-history"
    path.touch(0o600)
    return FileHistory(path)
