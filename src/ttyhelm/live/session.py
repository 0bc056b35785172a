"""A session, and the way of a key into it: keyboard, policy, journal, terminal."""

import asyncio
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Busy, TooLarge
from ttyhelm.api.results import HumanCommand, Interrupted
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.charsets import UTF8
from ttyhelm.journal import events
from ttyhelm.journal.journal import Ending, Journal
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View, asks_for_password, takes_secret
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.operations import Run
from ttyhelm.live.password_guard import PasswordGuard
from ttyhelm.live.program_end import ProgramEnd
from ttyhelm.live.readiness import END_RAW_RUN
from ttyhelm.live.scheduler import Order, Permit, Scheduler, no_verdict
from ttyhelm.live.secrets import SHORTEST_MASKED
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.live.state import RAW_KINDS, Phase, Surroundings, line_end_of
from ttyhelm.policy.caller import Caller, default_policy
from ttyhelm.shell import locales
from ttyhelm.shell.echo import EchoFilter
from ttyhelm.shell.input_line import InputLine
from ttyhelm.shell.prompts import is_prompt, prompt_kind
from ttyhelm.terminal.keys import encode_keys, encode_text, is_report
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Transport

CTRL_C = b"\x03"
INTERRUPT_S = 2.0
_FORKING_S = 0.3
_DISCARDING_S = 5.0
_SECRET_WAIT_S = 2.0
_SECRET_READ_S = 0.5
_PROMPT_GONE = "the password prompt has ended, so your keys were not typed; press Escape to type again"


class Session:
    """One terminal, live or ended. Commands go in through its `scheduler`, and keys through `press`."""

    def __init__(
        self, journal: Journal, ledger: Ledger, screen: Screen | Callable[[], Screen], transport: Transport
    ) -> None:
        self.journal = journal
        self.header = journal.header
        self.ledger = ledger
        self.state = ledger.shell
        self.runs = ledger.runs
        self.console = Console(journal, ledger, screen, transport)
        self.keyboard = Keyboard(self.console)
        self.reader = ShellReader(self.console, self.keyboard)
        self.password_guard = PasswordGuard(self.console)  # second, so that it masks the reader's last output
        self.scheduler = Scheduler(self.console, self.keyboard, self.reader)
        self.echo = EchoFilter()
        self.agent_driven = ledger.agent_driven
        self.screen_matches: dict[str, set[tuple[str, str]]] = {}  # by reader: see `wait_text`
        self.handing_over = asyncio.Lock()  # the shell's variables, to its holder: see `side_stream.py`
        self.handed_over_after: int | None = None  # so many commands
        self.handover_serial = 0  # of the run that did it
        self.seen_by_holder: Surroundings | None = None  # while a command beside the shell is judged
        self.approved_forwards: list[str] = []  # along with its start, and not yet made
        self.is_retired = False  # its screen is closed: the registry can read it back
        self._users = 0
        self._locale_fit_at = -1, -1  # the counts of lines and commands then: any other may change it
        self._watched: ProgramEnd | None = None
        self.console.on_human_typed = lambda keys: self._saw_human_keys(keys, "far keyboard")
        self.console.on_end.append(self._settle_kills)

    def __enter__(self) -> "Session":
        """Keeps the screen and output readable within the block, even if the session ends meanwhile."""
        self._users += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        self.retire_if_unused()

    def retire_if_unused(self) -> None:
        if not self._users and self.header.ending:
            self.is_retired = True
            if not self.header.record:
                self.journal.output.delete()
            self.console.close()

    @property
    def is_remote(self) -> bool:
        """Whether commands run on another host: its target's, or that of a shell that was adopted."""
        context = self.state.context
        return self.header.remote or bool(
            context and (context.behind_relay or context.host != socket.gethostname())
        )

    @property
    def policy(self) -> str:
        """The name of the policy that governs agents here."""
        return self.header.policy or default_policy(remote=self.is_remote)

    @property
    def surroundings(self) -> Surroundings:
        """Where the request that is being judged would run."""
        return self.seen_by_holder or self.state.surroundings

    @property
    def raw_run(self) -> Run | None:
        """The transfer or `wsh` command that has the terminal. Other input would corrupt its payload."""
        run = self.runs.current
        return run if run and run.kind in RAW_KINDS else None

    def view(self) -> View:
        return View(self.console)

    def input_line(self, view: View) -> InputLine:
        """What stands on the input line, and whether Enter would hand it to a shell."""
        line, state = self.state.line, self.state
        if line.at_shell or state.awaits_answer:
            return line
        if not view.alt_screen and prompt_kind(view.line) == "shell" and line.owner == "agent":
            return InputLine(at_shell=True)  # what an agent typed was used up by a program
        if state.phase is Phase.AT_PROMPT and state.may_run_unannounced:
            return line._replace(at_shell=_seems_at_shell(view))
        is_next = state.phase is Phase.PROMPT_DUE and not state.typed_ahead and line.is_empty
        return line._replace(at_shell=is_next or state.untaken or state.phase is Phase.AT_PROMPT)

    def is_at_prompt(self) -> bool:
        state = self.state
        if state.phase is Phase.AT_PROMPT and state.may_run_unannounced:
            return _seems_at_shell(self.view())
        if state.context and state.phase is not Phase.DISCONNECTED:
            return state.phase is Phase.AT_PROMPT
        return self.console.has_responded() and prompt_kind(self.view().line) == "shell"

    async def start_run(self, order: Order) -> Run:
        """Types a command. Call it in a `scheduler.slot`."""
        self.agent_driven |= order.caller.kind == "agent"
        run = await self.scheduler.start(order)
        self.echo, self.screen_matches = EchoFilter(), {}
        return run

    async def run_internal(
        self, command: str, label: str, caller: Caller, deadline: float, permit: Permit = no_verdict
    ) -> Run:
        """Runs a command of our own, which the screen shows as `label`. It may outlast the deadline."""
        run = await self.start_run(Order(command, caller, permit, deadline, "internal", label))
        await self.console.changed.until(lambda: run.finished, deadline)
        return run

    def encode(
        self, text: str, *, enter: bool = False, keys: Sequence[str] = (), click: Sequence[int] | None = None
    ) -> bytes:
        """The bytes for a click, some text, Enter and named keys, in the modes that the program asked for."""
        screen = self.console.screen
        clicked = b"" if click is None else screen.click(click)
        if clicked and not screen.alt_screen and self.input_line(self.view()).at_shell:
            raise BadRequest(
                "the shell is at its prompt, and would take a click for text", "use keys instead"
            )
        typed = encode_text(text, bracketed_paste=screen.bracketed_paste) + b"\r" * enter
        return clicked + typed + encode_keys(keys, application_cursor=screen.application_cursor)

    def send_keys(self, caller: Caller, names: Sequence[str]) -> None:
        self.press(caller, self.encode("", keys=names))

    async def get_ready_for(self, caller: Caller, keys: bytes) -> None:
        """Waits until keys would not be thrown away, and refuses any that would be misread. Then `press`."""
        console, last = self.console, self.runs.by_serial.get(self.runs.last_serial)
        if keys and last and last.kind in (*RAW_KINDS, "interaction"):
            # Until its prompt, the shell discards what may have been meant for that run's program.
            await console.changed.until(
                lambda: self.state.phase is not Phase.PROMPT_DUE, console.last_run_end + _DISCARDING_S
            )
        await self._check_locale(caller, keys)

    async def _check_locale(self, caller: Caller, keys: bytes) -> None:
        is_ascii = keys.isascii() and self.state.line.text.isascii()
        if is_ascii or not keys or self.console.transcoder.encoding != UTF8:
            return
        line, state = self.input_line(self.view()), self.state
        if not line.at_shell or self._locale_fit_at == (state.entries, state.commands):
            return
        self.admit_keys(caller)
        if line.is_empty:
            with suppress(Busy):
                await self.scheduler.check_locale(caller)
                self._locale_fit_at = state.entries, state.commands
                return
        locales.check_unasked(line.text + keys.decode(errors="replace"))

    def press(self, caller: Caller, keys: bytes, permit: Permit = no_verdict) -> None:
        """Types keys. They pass the queue, but neither a person's hold nor the permit."""
        console, view = self.console, self.view()
        self.admit_keys(caller)
        if console.transport.backlog + len(keys) > MAX_COMMAND_BYTES:
            raise TooLarge("over 4 MB of input would be waiting for the terminal", "put the data in a file")
        console.transcoder.to_terminal(keys)  # what is unfit is refused before it is judged or recorded
        approval = permit()
        text, line = keys.decode(errors="backslashreplace"), self.input_line(view)
        draft, entered = line.after(text)
        typed = [each.text for each in (*entered, draft)]
        is_secret = any(typed) and not line.at_shell and asks_for_password(view)
        self._expect_echo(typed if not is_secret else [""], view, keys)
        if is_secret and prompt_kind(view.line) == "password":
            console.hide([each.encode() for each in typed[:1] if len(each) >= SHORTEST_MASKED])
        if is_secret and line_end_of(text) == "enter":
            self.password_guard.answered()
        elif is_secret:
            console.veil(keys)
        if caller.kind == "human":
            self.keyboard.saw_keys(text, view, at_shell=line.at_shell)
        elif is_secret:
            console.record(events.Secret(caller.id, line_end_of(text)))
        else:
            if line.is_empty and not self.state.line.is_empty:
                console.record(events.LineCleared())
            console.record(events.Input(caller.id, text, line.at_shell, approval))
        console.write(keys)
        console.transport.secure_input()

    async def send_secret(self, caller: Caller, secret: str, permit: Permit, *, enter: bool) -> None:
        """Types a secret once something asks for it. It is masked in the output, and is in no file.

        Only the prompt for a password or a code needs no permit: a REPL would run the text.
        """
        console, keys = self.console, encode_text(secret, bracketed_paste=False)
        if b"\r" in keys.removesuffix(b"\r"):
            raise BadRequest("a secret is one line", "send each line once it is asked for")
        console.transcoder.to_terminal(keys, is_secret=True)
        give_up, run = time.monotonic() + _SECRET_WAIT_S, self.runs.current
        shell_reads = (Phase.AT_PROMPT, Phase.PROMPT_DUE, Phase.TYPED, Phase.GREETING)
        while self.state.phase in shell_reads or not takes_secret(self.view()):
            if time.monotonic() > give_up or (run and run.finished):
                look = "look with " + step("snapshot")
                hint = look + ", and send it at its prompt; or use " + step("ask_human")
                raise BadRequest("nothing is asking for a secret, so it was not typed", hint)
            await console.changed.wait(time.monotonic() + _SECRET_WAIT_S / 20)
            console.check_live()
        view = self.view()
        is_guess = not view.reading
        self.admit_keys(caller)
        if not (asks_for_password(view) or prompt_kind(view.line) == "login"):
            permit()
        console.hide([line for line in keys.split(b"\r") if line])
        console.veil(keys)
        keys += b"\r" * enter
        console.record(events.Secret(caller.id, "enter" if keys.endswith(b"\r") else "none"))
        self.password_guard.answered()
        console.write(keys)
        console.transport.secure_input()
        if is_guess:
            await self._take_back_if_unread()

    async def _take_back_if_unread(self) -> None:
        """Removes a secret that only seemed to be asked for, before the shell comes to read and run it."""
        transport, give_up = self.console.transport, time.monotonic() + _SECRET_READ_S
        while time.monotonic() < give_up:
            await asyncio.sleep(_SECRET_READ_S / 25)
            if not transport.has_unread_input():
                return
        transport.discard_unread_input()
        hint = "look with " + step("snapshot") + ", and send it at its prompt"
        raise BadRequest("nothing read the secret, so it was taken back", hint)

    def human_typed(self, keys: bytes, by: str) -> str | None:
        """Types the keys of someone who is looking at the terminal, or says why not. None is recorded."""
        transport = self.console.transport
        if not (keys := self.console.transcoder.typeable(keys)):
            return f"the terminal's encoding, {self.header.encoding}, lacks what you typed"
        if self.console.is_reconnecting and not is_report(keys) and transport.answer_login(keys):
            return None
        if is_report(keys) and (self.raw_run or (self.agent_driven and not self.keyboard.hold)):
            return None  # a click or a change of focus is no wish to take over
        if run := self.raw_run:
            if CTRL_C not in keys:
                return f"only Ctrl-C gets through during {run.command[:80]}, so your keys were not typed"
            keys = CTRL_C
        if not is_report(keys) and not (keys := self.password_guard.filter(keys)):
            return _PROMPT_GONE if self.password_guard.refuses_keys else None
        if keys == CTRL_C and not (run and run.kind == "transfer"):  # which would wait for its block's end
            transport.discard_backlog()
        if transport.backlog > MAX_COMMAND_BYTES:
            return "the terminal has yet to read 4 MB of input, so your keys were not typed"
        self.console.write(keys)
        self._saw_human_keys(keys, by)
        return None

    async def interrupt(self, caller: Caller) -> Interrupted:
        """Presses Ctrl-C, and waits a moment for its effect. Raises if that goes unseen with the shell."""
        run = self.runs.current
        end = self.watch_end(run)
        self.press_ctrl_c(caller)
        await self.console.changed.until(
            lambda: self.console.ending or (run.finished if run else self.is_at_prompt()),
            time.monotonic() + INTERRUPT_S,
        )
        end.check()
        return self.report_interrupt(run, caller)

    def watch_end(self, run: Run | None) -> ProgramEnd:
        """Call it before the first key that is to end a program."""
        self._watched = ProgramEnd(self.console, run, is_remote=self.is_remote)
        return self._watched

    def report_interrupt(self, run: Run | None, caller: Caller) -> Interrupted:
        """Tells the caller whether the run, or else whatever held the terminal, is over."""
        is_over = run.finished if run else bool(self.console.ending) or self.is_at_prompt()
        if run and is_over:
            self.console.record(events.Delivered(run.serial, 0, final=True, reader=caller.reader))
        return Interrupted(state="done" if is_over else "running", exit_code=run.exit_code if run else None)

    def press_ctrl_c(self, caller: Caller) -> None:
        self.admit_keys(caller)
        self.console.transport.discard_backlog()
        self.press(caller, CTRL_C)
        if (run := self.runs.current) and run.duration_s < _FORKING_S:
            # A shell swallows a Ctrl-C that comes just as it starts to read, or to fork.
            asyncio.get_running_loop().call_later(_FORKING_S, self._repeat_ctrl_c, run)

    def tell_human_commands(self, caller: Caller) -> list[HumanCommand]:
        """What people have run here since this agent was last told. One that has ended is told once."""
        commands = self.runs.human_commands(caller.reader) if caller.kind == "agent" else []
        if ended := [each.run for each in commands if each.state != "running"]:
            self.console.record(events.Told(caller.reader, max(ended) - (self.header.runs_before or 0)))
        return commands

    def admit_keys(self, caller: Caller) -> None:
        self.console.check_live()
        self.keyboard.admit(caller.kind)
        self.agent_driven |= caller.kind == "agent"
        if run := self.raw_run:
            raise Busy(f"the terminal carries the raw stream of {run.command}", END_RAW_RUN)

    def _settle_kills(self, _: Ending) -> None:
        """Gives each run that is being killed its last state, before anybody hears of the session's end."""
        for run in (each for each in self.runs.recent() if each.state == "cancelling"):
            end = self._watched if self._watched and self._watched.run is run else self.watch_end(run)
            if doubt := end.doubt():
                self.console.record(events.Cancelling(run.serial, given_up=True, lost=doubt.message))
            else:
                self.console.record(events.Killed(run.serial, clean=True))

    def _expect_echo(self, typed: list[str], view: View, keys: bytes) -> None:
        state = self.state
        # Just after a run the shell's line editor is not up yet, but it will get what is typed.
        is_due = state.takes_pastes and not state.run and not state.typed_since_run
        self.echo.expect(typed[:-1], typed[-1], view.line)
        self.echo.in_line_editor = keys.endswith(b"\r") and (
            is_due or (view.paste_mode and not view.alt_screen)
        )
        self.screen_matches = {}

    def _repeat_ctrl_c(self, run: Run) -> None:
        if run.finished or self.keyboard.has_half_line:
            return
        if run.start is None or not is_prompt(self.view().line):
            self.scheduler.press(CTRL_C.decode())

    def _saw_human_keys(self, keys: bytes, by: str) -> None:
        self.keyboard.take(by, answers_asks=not is_report(keys))
        if not is_report(keys):
            view = self.view()
            self.keyboard.saw_keys(
                keys.decode(errors="replace"), view, at_shell=self.input_line(view).at_shell
            )
        if keys == b"\r":
            self.reader.saw_enter()


def _seems_at_shell(view: View) -> bool:
    return view.program.is_shell if view.program else prompt_kind(view.line) == "shell"
