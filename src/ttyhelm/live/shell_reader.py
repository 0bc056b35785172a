"""Reads a terminal's output: markers go to the shell's state, and the rest to the screen."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import DaemonLost, Error, ShellChanged, Unreachable
from ttyhelm.journal import events
from ttyhelm.journal.events import EVERYONE, Event
from ttyhelm.journal.journal import Ending
from ttyhelm.live.console import Console, durable_hint
from ttyhelm.live.courier import Courier
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.spill import Spill
from ttyhelm.live.state import OpenRun, Phase
from ttyhelm.modes import PASTE_OFF, RESET_MODES
from ttyhelm.plain import plain
from ttyhelm.shell import framing, locales, verbatim
from ttyhelm.shell.echo_suppressor import EchoSuppressor
from ttyhelm.shell.markers import Marker, MarkerScanner
from ttyhelm.shell.trap_filter import TrapFilter

_CLOSE_AFTER_EXIT_S = 3.0
_PROGRAMS_TURN = (Phase.RUNNING, Phase.OTHER_PROGRAM)


class ShellReader:
    """The reader of a shell's output. It records what markers mean, and keeps our lines off the screen."""

    def __init__(self, console: Console, keyboard: Keyboard) -> None:
        self._console = console
        self._keyboard = keyboard
        self._human_commands = keyboard.commands
        self._state = console.state
        self.scanner = MarkerScanner(console.journal.header.token)
        self.courier = Courier(console)
        self.is_asking_status = False
        self.answer: Marker | None = None  # to our last question
        self.raw_sink: Callable[[bytes], None] | None = None  # takes the open run's output from the screen
        self.spill: Spill | None = None  # the open run's shell has gone
        self._traps = TrapFilter()
        self._suppressor: EchoSuppressor | None = None
        self._verbatim_echo: verbatim.Echo | None = None  # its end is where the output starts
        self._may_have_set_modes = True  # a program has printed an escape since the modes were last reset
        console.on_output = self._read
        console.unfinished_marker = lambda: self.scanner.held
        console.on_replaced = self._terminal_replaced
        console.on_end.append(self._session_ended)

    def suppress_echo(self, line: bytes, verbatim_echo: verbatim.Echo | None = None) -> None:
        """Keeps the output off the screen until a marker answers the line that is about to be typed."""
        self._suppressor, self._verbatim_echo, self.answer = EchoSuppressor(line), verbatim_echo, None
        self._human_commands.saw_own_line()

    def release_echo(self, showing: Callable[[EchoSuppressor], bytes] = EchoSuppressor.as_it_came) -> None:
        """Shows what was kept back, or something in its place."""
        if suppressor := self._suppressor:
            self._suppressor, self.is_asking_status = None, False
            # An answer to a query in there would now arrive as the command's input.
            self._console.show(showing(suppressor), answer=False)

    def ask_status(self, line: bytes) -> None:
        """Types a line that an `abandoned` marker answers."""
        self.suppress_echo(line)
        self.is_asking_status = True
        self._console.write(line)

    def end_unstarted(self, error: Error) -> None:
        """Ends the open run, which surely has not begun."""
        if run := self._console.runs.current:
            self.release_echo(lambda echo: echo.as_command(run.command) + error.message.encode() + b"\r\n")
            self._record(self._state.end_run(error))

    def abandon_run(self) -> None:
        """Ends the open run, whose end will never be marked, and which nobody need collect."""
        if run := self._state.run:
            reason = "the command became the shell that later commands run in"
            self._record(self._state.end_run(ShellChanged(reason)))
            self._console.record(events.Delivered(run.serial, 0, final=True, reader=EVERYONE))

    def saw_enter(self) -> None:
        """Call it after a person's lone Enter. ash echoes none for a line that ends at the margin."""
        if self._newline_takes_line and self._console.screen.cursor[0] == 0:
            self._human_commands.open_run()

    @property
    def _newline_takes_line(self) -> bool:
        """Whether the next one shows that dash or ash has taken a person's line. They give no other sign."""
        state = self._state
        return state.untaken and not (state.announces_lines or state.typed_ahead)

    def _read(self, data: bytes) -> None:
        for piece in self.scanner.feed(data):
            if self.spill:
                self.spill.hear(b"." if isinstance(piece, Marker) else piece)  # a marker is a sign of life
            elif not isinstance(piece, Marker):
                self._pass_on(piece)
            elif not self._state.is_replayed(piece):
                self._follow(piece)
            elif self._state.phase is Phase.RUNNING:
                self._pass_on(self.scanner.as_output(piece))
        # An outer shell without helpers gives no marker. A command that has left whole may yet be heard from.
        if self._may_spill and (self.raw_sink or self._console.transport.backlog) and self._has_relay_gone():
            self._begin_spill()
        self._keyboard.saw_output()

    @property
    def _may_spill(self) -> bool:
        """Whether the open run has input that another shell would get in bulk, if ours went now."""
        if not (self.raw_sink or self.courier.is_in_pieces) or self.spill or not (run := self._state.run):
            return False
        return bool(self.raw_sink) if run.begun else run.sent and self.courier.is_in_pieces

    def _has_relay_gone(self) -> bool:
        """Whether the local job that led to our shell, such as ssh, is known to have left the terminal."""
        context, transport = self._state.context, self._console.transport
        if not (context and context.behind_relay and context.group and transport.pid):
            return False
        return transport.foreground_group() not in (None, context.group)

    def _begin_spill(self) -> None:
        """Puts off the end of the run, whose shell has gone, until its input and the echo are over."""
        self.spill = Spill(self._console, self._end_spill)

    def _end_spill(self) -> None:
        self._record(self._state.lose_shell())
        self._console.show(b"\r\n")

    def _pass_on(self, output: bytes) -> None:
        console, state = self._console, self._state
        if self._suppressor:
            self._suppress(self._suppressor, output)
        elif self.raw_sink and state.run:
            self.raw_sink(output)
        elif self._newline_takes_line and b"\n" in output:
            echo, newline, rest = output.partition(b"\n")
            console.show(echo + newline)
            self._human_commands.open_run()
            console.show(rest)
        else:
            console.show(self._traps.feed(output))
            self._may_have_set_modes |= state.phase in _PROGRAMS_TURN and b"\x1b" in output
            if not console.prompt_drawn and not state.run:
                console.prompt_drawn = _shows_text(output[-256:])

    def _suppress(self, suppressor: EchoSuppressor, output: bytes) -> None:
        run, recent = self._state.run, suppressor.tail + output
        rest = self._verbatim_echo.feed(output) if self._verbatim_echo else None
        if flood := suppressor.absorb(output.removesuffix(rest or b"")):
            self._console.show(flood, answer=False)
        self.courier.hear(output)
        may_be_refused = run and not run.begun and (not run.sent or self.courier.has_fenced)
        if rest is not None and run:
            self._record([events.RunBegan(run.serial, crlf=True)])
            self._pass_on(rest)
        elif run and may_be_refused and framing.is_refusal(recent, run.marker_id):
            self.release_echo(EchoSuppressor.as_nothing)
            self._record(self._state.lose_shell("the command did not run"))

    def _follow(self, marker: Marker) -> None:
        console, suppressor, run = self._console, self._suppressor, self._state.run
        if held := self._traps.release():
            console.show(held)
        match marker.kind:
            case "reading":
                self._serve(marker.fields[0])
            case "refused" if run and run.marker_id == marker.fields[0]:
                self.end_unstarted(self._why_refused(marker.fields[1]))
            case "start" if len(marker.fields) == 1:
                marker.fields.append("\r\n" if not suppressor or suppressor.saw_crlf else "\n")
            case "hooks":
                self._end_if_broken_off(marker.fields[0])
            case "prompt":
                self._human_commands.saw_prompt(marker.fields)
                console.last_prompt, console.prompt_drawn = time.monotonic(), False
                self._end_if_broken_off(marker.fields[0])
            case "end" if suppressor and self._verbatim_echo and self._state.run:
                if not self._verbatim_echo.whole:
                    console.missed("the output could not be told from the echo")
                self._record([events.RunBegan(self._state.run.serial, crlf=True)])
            case "end" if run and run.marker_id == marker.fields[0] and (run.interrupted or not run.begun):
                self._allow_for_loss(run, has_succeeded=marker.fields[1] == "0")
            case "abandoned" if self.is_asking_status:
                self.release_echo(EchoSuppressor.as_nothing)
            case "detour" if not self.raw_sink:
                console.missed("the shell's output goes through a pipe")
            case "hello" | "ready" | "context" | "locale":
                self.release_echo(EchoSuppressor.as_nothing)
                self.answer, console.prompt_drawn = marker, False
                console.last_run_end = time.monotonic()
                if marker.kind == "ready":
                    self._greeted(*marker.fields)
        happened = self._state.react(marker)
        if self._may_spill and any(isinstance(each, events.ShellLost) for each in happened):
            self._begin_spill()
            happened = happened if marker.kind == "exit" else []  # which notes a status, and ends no run
        self._record(happened)
        if marker.kind == "line" and self._state.entered_by == "human":
            self._human_commands.open_run()
        elif marker.kind == "end" and run and not self._state.run:
            console.prompt_drawn = False
        elif marker.kind == "hooks" and self._state.in_hooks and not self._state.run:
            self._reset_modes()
            console.prompt_drawn = False

    def _allow_for_loss(self, run: OpenRun, *, has_succeeded: bool) -> None:
        """Prepares the end of a run that may have lost output: Ctrl-C makes a terminal drop what it holds."""
        if (suppressor := self._suppressor) and not run.begun and not suppressor.has_flooded:
            output, crlf = suppressor.take_output(), suppressor.saw_crlf
            self._record([events.RunBegan(run.serial, crlf=crlf)])
            self._console.missed("the command's start was lost")
            self._pass_on(output)
        elif run.interrupted and has_succeeded and not run.is_raw:
            self._console.missed("Ctrl-C came as the command ended")

    def _serve(self, marker_id: str) -> None:
        """Gives the shell the lines that it is waiting for, or none if they have been withdrawn."""
        console, serial = self._console, int(marker_id.partition(".")[2])
        run = console.runs.by_serial.get(serial)
        if self.courier.awaits(marker_id):
            if run:
                console.record(events.RunSent(serial))
                is_own = run.context.group == console.transport.pid and not run.context.behind_relay
                # Otherwise signals must stay off: a subshell that reads may outlive Ctrl-C, and read on.
                if is_own and self.courier.is_read_bare:
                    console.transport.set_line_mode()
            keys = self.courier.deliver(serial)
            if self._suppressor:
                self._suppressor.expect_lines(keys)
        elif not serial:
            self.courier.call_off_greeting()
        elif run and serial == console.runs.last_serial and run.start is None:
            self.courier.call_off(serial)

    def _end_if_broken_off(self, shell: str) -> None:
        """Ends the run if that shell's prompt shows that a Ctrl-C, none of ours, ended the reading."""
        run = self._state.run
        is_reading = run and run.sent and not run.begun and run.marker_id.startswith(f"{shell}.")
        if is_reading and not self._state.typed_since_run:
            self.end_unstarted(self.courier.refusal())
            self._console.record(events.CalledOff())  # its last line is still to come

    def _why_refused(self, reason: str) -> Error:
        if reason == "locale":
            return locales.unfit()
        if self._state.typed_since_run:
            cause = "the command was cut off on its way to the shell, and did not run"
            kind = DaemonLost if self._state.run and self._state.run.gap else Unreachable
            return kind(cause, "it is safe to send it again with " + step("run"))
        return self.courier.refusal()

    def _reset_modes(self) -> None:
        """Undoes what a program that is over did to the screen, for us and for all who watch."""
        if self._may_have_set_modes and not self._console.ending:
            self._may_have_set_modes = False
            # To a wait for text, that switch means that a line editor has taken a line.
            takes_pastes = self._console.screen.bracketed_paste
            self._console.show(RESET_MODES if takes_pastes else RESET_MODES.replace(PASTE_OFF, b""))

    def _record(self, happened: Iterable[Event]) -> None:
        """Records events, each after the output that belongs before it."""
        console = self._console
        for event in happened:
            run = console.runs.current
            if isinstance(event, events.RunBegan) and run:
                held = self._suppressor.as_it_came() if self._suppressor else b""
                event.took_pastes = PASTE_OFF in held
                self.release_echo(lambda echo: echo.as_command(run.command))  # noqa: B023
            elif isinstance(event, events.RunEnded) and run:
                self.courier.withdraw()
                if event.error and event.error["code"] == ShellChanged.code:
                    event.error = self._owning_up(event.error)
                    if not self.spill:
                        self.courier.recall()
                if self.raw_sink or self.spill:
                    self._end_input()
                self.release_echo()
                console.release_masked()
                event.duration_s, console.last_run_end = run.duration_s, time.monotonic()
            elif isinstance(event, events.ShellLost) and event.exit_code is not None and run:
                asyncio.get_running_loop().call_later(_CLOSE_AFTER_EXIT_S, self._stop_waiting, run.serial)
            console.record(event)
            if isinstance(event, events.RunEnded | events.Prompted):
                self._reset_modes()

    def _end_input(self) -> None:
        """Ends a raw stream or a spill. Its input is not for the shell, nor the next run's output for it."""
        if self.spill:
            self.spill.cancel()
        elif self._state.run and self._state.run.begun and not self._console.ending:
            self._console.transport.discard_input()
        self.raw_sink = self.spill = None

    def _owning_up(self, error: dict[str, Any]) -> dict[str, Any]:
        """The error for a lost shell, with a warning if another may have got lines without their fence."""
        run = self._state.run
        if not run or run.begun or not self.courier.is_in_pieces or self._has_relay_gone():
            return error
        consequence = "and the shell that is there now may have run some of the command's lines"
        return self._state.shell_changed(consequence).with_steps()

    def _stop_waiting(self, serial: int) -> None:
        """Ends a run whose shell has exited, unless the session has closed or an outer shell has spoken."""
        state = self._state
        if state.run and state.run.serial == serial and state.exit_code is not None and not self.spill:
            self._record(state.end_run(state.exit_code))
            self._console.changed.notify()

    def _greeted(self, shell: str, pid: str, user: str, host: str, goes_on: str = "") -> None:
        self.abandon_run()
        transport = self._console.transport
        is_program = int(pid) == transport.leader == transport.foreground_group()
        job = None if is_program else transport.foreground()
        # The foreground may be a program that the next prompt calls.
        group = transport.leader if int(pid) == transport.leader else transport.foreground_group()
        is_remote, helpers = bool(job and job.is_remote), framing.helpers_version()
        greeted = events.Greeted(shell, user, host, group, is_program, is_remote, helpers, bool(goes_on))
        self._console.record(greeted)

    def _terminal_replaced(self) -> None:
        self.release_echo()
        self._record(self._state.lose_shell())

    def _session_ended(self, ending: Ending) -> None:
        self.release_echo()
        self._console.show(self._traps.release() + self.scanner.held, answer=False)
        self._console.forget_secrets()
        header = self._console.journal.header
        self._record(self._state.close(ending.reason, ending.exit_code, durable_hint(header)))


@lru_cache  # a prompt is mostly the same as the last
def _shows_text(output: bytes) -> bool:
    return bool(plain(output).strip())
