"""`wt agent` with a person: the prompt, Ctrl-C, and approvals."""

import asyncio
import os
import re
import signal
import sys
import termios
from contextlib import suppress
from typing import Any

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead

from ttyhelm.agent.events import Call, Replied, Said, Usage
from ttyhelm.agent.loop import Agent
from ttyhelm.api.approvals import ApprovalInfo, Approve, Deny, ListApprovals
from ttyhelm.api.errors import Denied, Error
from ttyhelm.api.grants import ApproveAlways, OfferGrant
from ttyhelm.api.record import Request
from ttyhelm.cli.connection import client
from ttyhelm.cli.grants import describe_grant
from ttyhelm.cli.output import notify
from ttyhelm.cli.policy import describe
from ttyhelm.cli.turns import Shown, describe_usage, held_error
from ttyhelm.paths import Home
from ttyhelm.tools.tool import brief

_LEAVING = ("exit", "quit", "/exit", "/quit")
_COMMAND = re.compile(r"/[a-z?]*")  # a prompt may begin with a path
_HELP = """\
/undo    take back the file edits of the last turn that made any
/clear   begin a new conversation
/help    show this
/exit    leave; so does Ctrl-D
Ctrl-C cancels a turn. Up and Ctrl-R find earlier prompts.
When asked to allow a command: y runs it once, a allows it always, and anything else denies it.
`wt grants` lists what is always allowed, and `wt revoke ID` ends it."""
_JOBS_CHECKED_S = 0.5
_RECALLED_MESSAGES = 8
_SANDBOX_GRANT_S = 30 * 86400


def converse(agent: Agent) -> None:
    if os.isatty(0) and os.isatty(1):
        asyncio.run(_Repl(agent).run())
    else:
        _converse_unattended(agent)


def _converse_unattended(agent: Agent) -> None:
    """A turn for each line, with nobody to approve."""
    agent.observer = shown = Shown()
    held: list[str] = []
    for line in (raw.decode(errors="replace").strip() for raw in sys.stdin.buffer):
        if line in _LEAVING:
            break
        if _COMMAND.fullmatch(line):
            _obey(line, agent, shown)
        elif line:
            agent.chat(line)
            shown.end_line()
            notify(describe_usage(agent.usage))
            held += agent.toolbox.held.values()
    if error := held_error(held, agent.conversation.id):
        raise error


def _obey(command: str, agent: Agent, shown: Shown) -> None:
    if command == "/undo":
        lines = agent.undo() or ["there are no edits to take back"]
    elif command == "/clear":
        earlier = [f"To go back: wt agent --resume {agent.conversation.id}"] * bool(
            agent.conversation.messages
        )
        agent.clear()
        lines = [f"new conversation {agent.conversation.id}", *earlier]
    else:
        lines = (
            _HELP.split("\n") if command in ("/help", "/?", "/") else [f"there is no {command}; see /help"]
        )
    for line in lines:
        shown.line(line)


class _Repl:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._person = agent.observer = _Person()
        self._session = PromptSession[str]("> ", history=_history())

    async def run(self) -> None:
        agent, person = self._agent, self._person
        resumed = "resumed " if agent.conversation.messages else ""
        person.line(f"{agent.model.name} in {agent.workspace}, {resumed}conversation {agent.conversation.id}")
        person.line("Ctrl-C cancels a turn; exit or Ctrl-D leaves; /help tells more.", dim=True)
        self._recall()
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, person.cancel_turn)
        with suppress(EOFError):
            while (text := (await self._next_input()).strip()) not in _LEAVING:
                if text:
                    await self._turn(text)
        if agent.conversation.messages:
            person.line(f"To continue: wt agent --resume {agent.conversation.id}", dim=True)

    def _recall(self) -> None:
        """Shows how a resumed conversation ended: its last prompt, and its last steps."""
        messages, person = self._agent.conversation.messages, self._person
        start = max(len(messages) - _RECALLED_MESSAGES, 0)
        prompt = [each for each in messages[:start] if isinstance(each, Said)][-1:]
        for message in [*prompt * (start > 0 and not isinstance(messages[start], Said)), *messages[start:]]:
            if isinstance(message, Said):
                person.line(f"> {brief(message.text, 400)}", dim=True)
            elif isinstance(message, Replied):
                person.text(message.text)
                person.end_line()
                for call in message.calls:
                    person.calling(call)

    async def _turn(self, text: str) -> None:
        agent, person, is_command = self._agent, self._person, _COMMAND.fullmatch(text)
        try:
            if is_command:
                _obey(text, agent, person)
            else:
                person.turn = asyncio.create_task(agent.achat(text))
                await person.turn
        except asyncio.CancelledError:
            click.echo("\r", nl=False)  # over the terminal's own ^C
            person.notice("cancelled")
        except Error as error:
            person.notice(f"{error.code}: {error}")
        if not is_command and agent.usage != Usage():
            person.line(describe_usage(agent.usage), dim=True)
        person.end_line()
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
        super().__init__(renders=True)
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

    async def _ask(self, held: ApprovalInfo) -> Request[ApprovalInfo]:
        offer, no_offer, terms = None, "", OfferGrant(id=held.id)
        if not any(each["session"] for each in held.places):  # a grant that the sandbox holds can last
            terms.seconds = _SANDBOX_GRANT_S
        try:
            offer = await asyncio.to_thread(self._client.call, terms)
        except Denied as refusal:
            no_offer = refusal.message
        self.line(" Approval needed ", reverse=True, bold=True)
        click.echo(describe(held) + (f"\nAlways would:\n{describe_grant(offer)}" if offer else ""))
        # What was typed before the question is no answer to it.
        termios.tcflush(0, termios.TCIFLUSH)
        clear_typeahead(self._session.input)
        lines = held.text.count("\n") + 1
        choices = f"y, {'always, ' * bool(offer)}n, or a note that says why not"
        question = f"Allow {f'all {lines} lines' if lines > 1 else 'it'}? [{choices}] "
        while True:
            try:
                said = (await self._session.prompt_async([("bold", question)], handle_sigint=False)).strip()
            except (KeyboardInterrupt, EOFError):
                self._wants_to_stop = True  # once the denial is collected, or it would answer a later request
                return Deny(id=held.id, note="the user cancelled the turn")
            if said.lower() in ("y", "yes"):
                return Approve(id=held.id)
            if said.lower() not in ("a", "always"):
                return Deny(id=held.id, note="" if said.lower() in ("n", "no") else said)
            if offer:
                return ApproveAlways(id=held.id, scope=offer.scope, expires_at=offer.expires_at)
            self.notice(no_offer)


def _history() -> FileHistory:
    home = Home.from_environment()
    home.create()
    path = home.state / "agent-history"
    path.touch(0o600)
    return FileHistory(path)
