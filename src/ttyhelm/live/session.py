"""A session, and the way of a byte into it: caller, keyboard, journal, transport."""

import asyncio
import socket
import time
from collections.abc import Callable, Sequence

from ttyhelm.api.errors import BadRequest, Busy, ShellChanged, TooLarge
from ttyhelm.api.results import Interrupted, Snapshot, Status
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.journal import events
from ttyhelm.journal.journal import Journal
from ttyhelm.live.console import Console
from ttyhelm.live.keyboard import Keyboard, is_report
from ttyhelm.live.run import Run
from ttyhelm.live.runner import Order, Runner
from ttyhelm.live.verbatim_runner import VerbatimRunner
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.appearance import is_prompt, is_shell_prompt
from ttyhelm.shell.echo import Typing
from ttyhelm.shell.entry import Entry
from ttyhelm.shell.framing import Mode
from ttyhelm.terminal.keys import encode_keys, encode_text
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Transport

CTRL_C = b"\x03"
INTERRUPT_S = 2.0
_FORKING_S = 0.3
_SECRET_WAIT_S = 2.0
_HUMAN_NOTE_S = 1.0  # finer timing would say too much about a password


class Session:
    def __init__(self, journal: Journal, screen: Screen | Callable[[], Screen], transport: Transport) -> None:
        self.journal = journal
        self.header = journal.header
        self.console = Console(journal, screen, transport)
        self.runner = (VerbatimRunner if self.header.framing == "verbatim" else Runner)(self.console)
        self.keyboard = Keyboard(self.console, self.runner.reader.prompt)
        self.typing = Typing()
        self.input_offset = 0  # output from here on may answer the last input
        self.agent_driven = self.header.started_by == "agent"
        self.shell_lines = 0  # how many have been entered by hand
        self._entry = Entry()
        self.lent_for: str | None = None  # while the stream is lent, other input would corrupt the payload
        self._prompt = self.runner.reader.prompt
        self._human_noted = 0.0
        self._users = 0
        self.console.on_human_typed = self._saw_human_keys

    def __enter__(self) -> "Session":
        """Its screen and output stay readable within the block, even if it ends meanwhile."""
        self._users += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        self.retire_if_unused()

    def retire_if_unused(self) -> None:
        if not self._users and self.header.ending:
            if not self.header.record:
                self.journal.output.delete()
            self.console.close()

    @property
    def policy(self) -> str:
        """The one that governs agents here."""
        identity = self.console.book.identity
        is_remote = self.header.remote or (identity is not None and identity.host != socket.gethostname())
        return self.header.policy or ("guarded" if is_remote else "open")

    @property
    def place(self) -> tuple[int, ...]:
        """Changes when the same command could come to mean something else."""
        book = self.console.book
        # With no helpers in the shell, any line may have changed its directory.
        return (book.moves,) if self.header.framing == "exact" else (book.last_number, self.shell_lines)

    @property
    def entry(self) -> Entry:
        """What stands on the input line, and whether that is a shell's."""
        entry = self._entry
        if entry.at_shell and entry.text != "":
            return entry
        is_bare = not self.console.screen.alt_screen and self._shows_shell_prompt()
        # Keys that were meant for a program may have been left over for the shell.
        return Entry("" if is_bare or entry.text == "" else None, is_bare or self._prompt.shell is not None)

    async def start_run(
        self,
        command: str,
        caller: Caller,
        deadline: float,
        *,
        adopt: bool = False,
        label: str | None = None,
        mode: Mode | None = None,
    ) -> Run:
        """Call it in a `runner.turn`. The screen and the log show `label` in place of the command."""

        def admit(*, anywhere: bool = adopt) -> None:  # to adopt a shell is to move
            self._admit(caller)
            if not anywhere and caller.approved_for not in (None, self.place):
                raise moved_since_approval()

        admit(anywhere=False)
        order = Order(command, label, caller, deadline, adopt, "lent" if self.lent_for else mode, admit)
        run = await self.runner.start(order)
        self.typing, self._entry = Typing(), Entry()
        return run

    def send_text(self, caller: Caller, text: str, *, enter: bool, keys: Sequence[str] = ()) -> None:
        screen = self.console.screen
        typed = encode_text(text, bracketed_paste=screen.bracketed_paste) + b"\r" * enter
        self.press(caller, typed + encode_keys(keys, application_cursor=screen.application_cursor))

    def send_keys(self, caller: Caller, names: list[str]) -> None:
        self.press(caller, encode_keys(names, application_cursor=self.console.screen.application_cursor))

    async def send_secret(self, caller: Caller, secret: str, *, enter: bool) -> None:
        """What no program reads goes to the shell, which would run it and keep it in its history."""
        keys = encode_text(secret, bracketed_paste=False)
        if b"\r" in keys.removesuffix(b"\r"):
            raise BadRequest("a secret is one line", "send each line once it is asked for")
        give_up = time.monotonic() + _SECRET_WAIT_S
        while not self._may_be_asking():
            if time.monotonic() > give_up:
                raise BadRequest(
                    "nothing is asking for a secret", "look with `wt snapshot`, and send it then"
                )
            await self.console.pulse.wait(time.monotonic() + _SECRET_WAIT_S / 20)
            self.console.check_live()
        self._admit_keys(caller)
        self.journal.note(events.Secret(caller.id))
        self.console.mask.secrets += [line for line in keys.split(b"\r") if line]
        self._write(keys + b"\r" * enter, private=True)

    def human_typed(self, keys: bytes) -> None:
        """Keys from someone who is looking at the terminal. They are never recorded."""
        transport = self.console.transport
        if is_report(keys) and self.agent_driven and not self.keyboard.hold:
            return  # a click or a change of focus is no wish to take over
        if self.lent_for:
            if CTRL_C not in keys:
                return
            keys = CTRL_C  # anything else would corrupt the payload
        if keys == CTRL_C:
            transport.discard_backlog()
        if transport.backlog <= MAX_COMMAND_BYTES:
            self.console.write(keys)
            self._saw_human_keys(keys)

    async def interrupt(self, caller: Caller) -> Interrupted:
        console = self.console
        run = console.book.current
        self.press_ctrl_c(caller)
        await console.pulse.until(
            lambda: console.ending or (run.finished if run else self._is_at_prompt()),
            time.monotonic() + INTERRUPT_S,
        )
        if not run:
            return Interrupted(state="done" if self._is_at_prompt() else "running", exit_code=None)
        if run.finished:
            console.book.disown(run)
        return Interrupted(state="done" if run.finished else "running", exit_code=run.exit_code)

    def press_ctrl_c(self, caller: Caller) -> None:
        self._admit_keys(caller)
        self.console.transport.discard_backlog()
        self.press(caller, CTRL_C)
        if (run := self.console.book.current) and run.duration_s < _FORKING_S:
            # A shell swallows a Ctrl-C that comes just as it starts to read, or to fork.
            asyncio.get_running_loop().call_later(_FORKING_S, self._repeat_ctrl_c, run)

    def snapshot(self, *, scrollback: bool = False) -> Snapshot:
        screen = self.console.screen
        cols, rows = screen.size
        return Snapshot(
            cols=cols,
            rows=rows,
            lines=screen.lines(),
            cursor=list(screen.cursor),
            alt_screen=screen.alt_screen,
            title=screen.title,
            scrollback=screen.history() if scrollback else None,
        )

    def status(self) -> Status:
        console = self.console
        status = stored_status(self.journal)
        status.cols, status.rows = console.screen.size
        if identity := console.book.identity:
            status.host, status.user = identity.host, identity.user
        if not console.ending:
            status.state = "login_pending" if console.login_pending else "live"
            status.keyboard = self.keyboard.holder
            status.policy = self.policy
            status.running = self.runner.readiness.holder()
            status.pid = console.transport.pid
        return status

    def press(self, caller: Caller, keys: bytes) -> None:
        self._admit_keys(caller)
        if self.console.transport.backlog + len(keys) > MAX_COMMAND_BYTES:
            raise TooLarge("over 4 MB of input would be waiting for the terminal", "put the data in a file")
        if caller.kind == "human":
            self._note_human()
        else:
            self.journal.note(events.Input(caller.id, keys.decode(errors="backslashreplace")))
        at_prompt = self._prompt.shell or (not self.console.book.identity and self._shows_shell_prompt())
        screen = self.console.screen
        self.typing.add(b"" if self.console.transport.hides_input() else keys, screen.before_cursor())
        self.typing.in_line_editor = keys.endswith(b"\r") and self._line_editor_reads()
        self._write(keys)
        if at_prompt and b"\r" in keys and caller.kind == "agent":
            self._prompt.last_line = self.typing.last_entered

    def _repeat_ctrl_c(self, run: Run) -> None:
        if not run.finished and (run.start is None or not is_prompt(self.console.screen.before_cursor())):
            self._write(CTRL_C)

    def _write(self, keys: bytes, *, private: bool = False) -> None:
        self._follow_entry(keys, private)
        self._saw_keys(keys)
        self.console.write(keys)

    def _saw_human_keys(self, keys: bytes) -> None:
        self.keyboard.take(keys)
        self._note_human()
        self._follow_entry(keys, private=True)
        self._saw_keys(keys)

    def _follow_entry(self, keys: bytes, private: bool) -> None:
        self._entry, lines = self.entry.after(keys)
        self.shell_lines += len(lines) * self._entry.at_shell
        if private and self._entry.text:  # it must not turn up in an approval
            self._entry = self._entry._replace(text=None)

    def _saw_keys(self, keys: bytes) -> None:
        self._prompt.saw_input(keys)
        self.input_offset = self.console.offset

    def _admit(self, caller: Caller) -> None:
        self.console.check_live()
        self.keyboard.admit(caller.kind)
        self.agent_driven |= caller.kind == "agent"

    def _admit_keys(self, caller: Caller) -> None:
        self._admit(caller)
        if self.lent_for:
            raise Busy(f"the terminal is lent to {self.lent_for}", "wait for that to end, or stop it")

    def _note_human(self) -> None:
        run = self.console.book.current
        is_news = not self._prompt.disturbed or self._prompt.shell or (run and not run.human_typed)
        if (is_news and not self._prompt.draft) or time.monotonic() - self._human_noted > _HUMAN_NOTE_S:
            self._human_noted = time.monotonic()
            self.console.book.note(events.HumanTyped())

    def _may_be_asking(self) -> bool:
        if self._prompt.shell or self._shows_shell_prompt():
            return False
        foreground = self.console.transport.foreground()
        return not foreground or foreground.is_relay or foreground.reading is not False

    def _line_editor_reads(self) -> bool:
        """Just after a run the shell's own is not up yet, but will get what is typed."""
        screen, prompt = self.console.screen, self._prompt
        is_due = prompt.takes_pastes and not self.console.book.current and not prompt.disturbed
        return is_due or (screen.bracketed_paste and not screen.alt_screen)

    def _is_at_prompt(self) -> bool:
        if self.console.book.identity:
            return self._prompt.shell is not None
        return self.console.has_responded() and self._shows_shell_prompt()

    def _shows_shell_prompt(self) -> bool:
        return is_shell_prompt(self.console.screen.before_cursor())


def moved_since_approval() -> ShellChanged:
    return ShellChanged("the terminal has changed since the request was held, so nothing ran", "ask again")


def stored_status(journal: Journal) -> Status:
    """What the header alone tells."""
    header, ending = journal.header, journal.header.ending
    return Status(
        name=header.name,
        target=header.target,
        transport=header.transport,
        state="ended",
        keyboard="agent",
        workspace=header.workspace,
        cols=header.cols,
        rows=header.rows,
        started_at=header.started_at,
        exit_code=ending.exit_code if ending else None,
        reason=ending.reason if ending else None,
        framing=header.framing,
        transient=header.transient,
        journal=str(journal.directory),
    )
