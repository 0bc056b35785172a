"""Follows the shell through its markers: where runs start and end, and when it is at its prompt."""

import asyncio
import time
from collections.abc import Callable

from ttyhelm.api.errors import Busy, DaemonLost, Error, SessionEnded, ShellChanged
from ttyhelm.journal import events
from ttyhelm.journal.journal import Ending
from ttyhelm.live.console import Console
from ttyhelm.modes import PASTE_OFF
from ttyhelm.shell import framing
from ttyhelm.shell.markers import Marker, MarkerScanner
from ttyhelm.shell.prompt import Prompt
from ttyhelm.shell.veil import Veil
from ttyhelm.shell.verbatim import Echo

ADOPT_HINT = "to run in the shell that is there now, pass --adopt-shell"
_CLOSE_AFTER_EXIT_S = 3.0


class ShellReader:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._book = console.book
        self.scanner = MarkerScanner(console.journal.header.token)
        self.prompt = Prompt()
        self.veil: Veil | None = None
        self.answer: Marker | None = None  # to the last line of a greeting
        self.shell_gone = False  # the book's shell is known to have left the terminal
        self.borrower: Callable[[bytes], None] | None = None  # takes the current run's output
        self.run_ended_at = 0.0
        self._typed_run: str | None = None
        self._echo: Echo | None = None  # under verbatim framing, its end is where the output starts
        self._exit_status: int | None = None
        console.on_output = self._read
        console.on_replaced = self._terminal_replaced
        console.on_end.append(self._session_ended)

    def type_veiled(self, line: bytes, run_id: str | None = None, *, echo: Echo | None = None) -> None:
        """Types one of our own lines, after clearing whatever may lie unread before it."""
        console, prompt = self._console, self.prompt
        if prompt.disturbed or console.answered or console.transport.traits.answers_queries:
            line = framing.KILL_LINE + line
        prompt.disturbed = prompt.typed_ahead = console.answered = False
        prompt.left()
        console.forget_secrets()
        self.veil, self.answer = Veil(), None
        self._typed_run, self._echo = run_id, echo
        console.write(line)

    def lift_veil(self, showing: Callable[[Veil], bytes] = Veil.as_it_came) -> None:
        if veil := self.veil:
            self.veil = None
            # An answer to a query in there would now arrive as the command's input.
            self._console.show(showing(veil), answer=False)

    def adopt(self) -> None:
        """Takes the shell that is there now for the one that commands run in."""
        if run := self._book.current:
            self._finish(None, ShellChanged("the command became the shell that later commands run in"))
            self._book.disown(run)
        self.shell_gone = self.prompt.announces_lines = False

    def _read(self, data: bytes) -> None:
        for piece in self.scanner.feed(data):
            if isinstance(piece, Marker):
                self._follow(piece)
            else:
                self._pass_on(piece)

    def _pass_on(self, output: bytes) -> None:
        if self.veil:
            recent = self.veil.tail[-64:] + output
            rest = self._echo.feed(output) if self._echo else None
            self.veil.absorb(output.removesuffix(rest or b""))
            if rest is not None:
                self._begin(crlf=True)
                self._pass_on(rest)
            elif self._typed_run and framing.is_refusal(recent, self._typed_run):
                self.lift_veil(Veil.as_nothing)
                self._lose_shell("the command did not run")
        elif self.borrower and self._book.current:
            self.borrower(output)
        else:
            self._console.show(output)
            if self.prompt.shell or self.answer:
                self.prompt.saw_output(output)

    def _follow(self, marker: Marker) -> None:
        run = self._book.current
        match marker.kind, marker.fields:
            case "start", [run_id, newline] if run and run.id == run_id:
                self._begin(crlf="\r" in newline)
            case "end", [run_id, status]:
                self._shell_spoke(run_id.partition(".")[0])
                if run and run.id == run_id:
                    self._end(int(status))
            case "abandoned", [_, status]:
                self.lift_veil(Veil.as_nothing)
                unknown = ShellChanged(
                    "the prompt came back, but not the command's status", "check what it did"
                )
                self._finish(int(status) or None, None if int(status) else unknown)
            case "prompt", [shell, status]:
                self._at_prompt(shell, int(status))
            case "exit", [shell, status] if self._is_ours(shell):
                self._shell_exited(int(status))
            case "moved", _:
                self._book.moves += 1
            case "line", _:
                self.prompt.took_line()
            case "detour", _ if not self.borrower:
                self._console.missed("the shell's output goes through a pipe")
            case "hello", _:
                self._answered(marker)
            case "ready", [shell, pid, user, host]:
                self._answered(marker)
                self._greeted(shell, int(pid), user, host)

    def _begin(self, *, crlf: bool) -> None:
        if run := self._book.current:
            self.prompt.takes_pastes = self.veil is not None and PASTE_OFF in self.veil.tail
            self.lift_veil(lambda veil: veil.as_command(run.command))
            self.prompt.left()
            self._book.note(events.RunBegan(run.number, crlf))

    def _end(self, status: int) -> None:
        if self.veil and self._echo:
            if not self._echo.whole:
                self._console.missed("the output could not be told from the echo")
            self._begin(crlf=True)
        self._finish(status)

    def _answered(self, marker: Marker) -> None:
        self.lift_veil(Veil.as_nothing)
        self.prompt.left()
        self.answer = marker

    def _greeted(self, shell: str, pid: int, user: str, host: str) -> None:
        self.adopt()
        transport = self._console.transport
        group = transport.foreground_group()
        self._book.note(events.Greeted(shell, user, host, group, is_program=pid == group == transport.pid))

    def _at_prompt(self, shell: str, status: int) -> None:
        self._shell_spoke(shell)
        if run := self._book.current:
            if run.start is not None:
                self._finish(status)  # the shell abandoned the line
            elif run.incomplete and self.prompt.disturbed:
                self._finish(None, DaemonLost("it is unknown whether the command ran", "check what it did"))
            elif self.prompt.disturbed:
                self._finish(None, Busy("the command was interrupted before it started", "run it again"))
            else:
                return  # a line editor is redrawing the prompt that we type at
        if self.prompt.disturbed and self.prompt.shell is None:
            self._console.journal.note(events.Prompted(shell))
        self.prompt.appeared(shell)

    def _shell_spoke(self, shell: str) -> None:
        if self._book.identity and not self._is_ours(shell):
            run = self._book.current
            if run and run.start is None:
                return  # our line is on its way to that other shell, which will refuse it
            self._lose_shell("the command's status is unknown")

    def _is_ours(self, shell: str) -> bool:
        return self._book.identity is not None and self._book.identity.shell == shell

    def _lose_shell(self, consequence: str) -> None:
        self.shell_gone = True
        if self._exit_status is not None:
            self._finish(self._exit_status)
        elif run := self._book.current:
            where = f"{run.identity.user}@{run.identity.host}"
            self._finish(None, ShellChanged(f"the shell on {where} is gone, and {consequence}", ADOPT_HINT))

    def _terminal_replaced(self) -> None:
        self.lift_veil()
        self._lose_shell("the command's status is unknown")
        self.prompt.left()

    def _shell_exited(self, status: int) -> None:
        """Whether the session goes with the shell shows in a moment: it closes, or an outer shell speaks."""
        self.shell_gone = True
        if (run := self._book.current) and run.start is not None:
            self._exit_status = status

            def stop_waiting() -> None:
                if self._book.current is run:
                    self._finish(status)

            asyncio.get_running_loop().call_later(_CLOSE_AFTER_EXIT_S, stop_waiting)

    def _session_ended(self, ending: Ending) -> None:
        self.lift_veil()
        self._console.show(self.scanner.held, answer=False)
        self._console.forget_secrets()
        run = self._book.current
        status = self._exit_status
        if status is None and run and run.start is not None and run.identity.is_program:
            status = ending.exit_code  # the command replaced our EXIT trap, or the shell itself
        if status is None:
            message = f"the session ended before the command did: {ending.reason}"
            self._finish(None, SessionEnded(message, "its status is unknown; check before you run it again"))
        else:
            self._finish(status)

    def _finish(self, status: int | None, error: Error | None = None) -> None:
        if run := self._book.current:
            self.lift_veil()
            self._console.release_masked()
            self._exit_status, self.run_ended_at = None, time.monotonic()
            ended = self._console.ending is not None
            why = error.as_dict() if error else None
            self._book.note(events.RunEnded(run.number, status, ended, why, run.duration_s, run.being_ended))
            self._console.pulse.fire()
