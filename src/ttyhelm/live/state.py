"""What the terminal's shell is doing. No I/O, and no clock.

Theory of operation
-------------------
The state changes only by journal events, through `ShellState.apply`. A live session records an event and
applies it; a new daemon reads the same events and applies them, and so knows what the last one knew.
Markers from the shell's helpers are not events. `ShellState.react` says which events a marker means in the
present state, and the caller records those.

A command goes round the loop AT_PROMPT, TYPED, RUNNING, PROMPT_DUE. A line that is entered by hand leads to
OTHER_PROGRAM until the next prompt; a person's is then opened as a run, so that it gets a status. Each shell
that we greet gets an id, and all its markers carry it. A marker with another id, or a refused line, means
that our shell is no longer the one at the terminal: DISCONNECTED. Only adopting the new one, or a prompt
from our own after all, leads out of that.

The user's prompt hooks run before each prompt, and may ask a question. An answer is a line entered by hand,
so they span PROMPT_DUE and OTHER_PROGRAM, and `in_hooks` tells.

A trigger that the table does not list for a phase leaves it as it is. Whether a command may be typed is
decided from this state and a look at the terminal, in `readiness.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import DaemonLost, Error, SessionEnded, ShellChanged, StatusUnknown
from ttyhelm.api.results import CallerKind
from ttyhelm.journal import events
from ttyhelm.journal.events import OURSELVES, Event, LineEnd
from ttyhelm.shell.input_line import CTRL_C, INTERRUPTED, InputLine
from ttyhelm.shell.markers import Marker

RAW_KINDS = ("pipe", "transfer")  # their input and output pass by the screen and the journal
_STATELESS_KINDS = ("job", "launch", "internal", *RAW_KINDS)
_MOST_SENT_LINES = 20
_CHECK_HINT = "check what it did before you run it again"


class Phase(Enum):
    """Where a shell is between one prompt and the next."""

    UNKNOWN = auto()  # no shell has our helpers yet
    GREETING = auto()  # we have asked the shell about itself
    AT_PROMPT = auto()
    TYPED = auto()  # a command is on its way to the shell
    RUNNING = auto()
    PROMPT_DUE = auto()  # the shell has finished something of ours, and its prompt comes next
    OTHER_PROGRAM = auto()  # a line was entered by hand
    DISCONNECTED = auto()  # our shell has left the terminal
    GONE = auto()  # the session has ended


class Trigger(Enum):
    """What moves a shell from one phase to another."""

    ASK = auto()
    ANSWER = auto()
    TYPE = auto()
    BEGIN = auto()
    END = auto()
    HOOKS = auto()
    PROMPT = auto()
    ENTER = auto()
    LOSE = auto()
    CLOSE = auto()


_LIVE = frozenset(Phase) - {Phase.GONE}
_IN_RUN = frozenset({Phase.TYPED, Phase.RUNNING})
_PAST_HOOKS = (Trigger.ANSWER, Trigger.BEGIN, Trigger.PROMPT, Trigger.LOSE)

# For each trigger: the phases in which it counts, and the phase that it leads to.
TRANSITIONS: dict[Trigger, tuple[frozenset[Phase], Phase]] = {
    Trigger.ASK: (_LIVE, Phase.GREETING),
    Trigger.ANSWER: (_LIVE, Phase.PROMPT_DUE),
    Trigger.TYPE: (_LIVE, Phase.TYPED),
    Trigger.BEGIN: (frozenset({Phase.TYPED}), Phase.RUNNING),
    Trigger.END: (_IN_RUN | {Phase.GREETING}, Phase.PROMPT_DUE),
    Trigger.HOOKS: (frozenset({Phase.AT_PROMPT}), Phase.PROMPT_DUE),
    Trigger.PROMPT: (_LIVE - _IN_RUN, Phase.AT_PROMPT),
    Trigger.ENTER: (frozenset({Phase.AT_PROMPT, Phase.PROMPT_DUE}), Phase.OTHER_PROGRAM),
    Trigger.LOSE: (_LIVE, Phase.DISCONNECTED),
    Trigger.CLOSE: (_LIVE, Phase.GONE),
}


class ShellContext(NamedTuple):
    """The shell that commands run in. Policy reads it, and an approval is bound to it."""

    shell: str  # the id that we gave it
    user: str = ""
    host: str = ""
    group: int | None = None  # the local job that it is, or is behind
    is_program: bool = False  # it is the session's own process
    behind_relay: bool = False
    directory: str = ""  # with links resolved, when it was last asked
    helpers: str = ""  # the version that it has
    goes_on: bool = False  # nothing makes it abandon a line


class Surroundings(NamedTuple):
    """What is known, since the last command, of where the next one would run. The rest is None."""

    directory: str | None
    environment: str | None
    stamp: Callable[[str], str | None]  # for a `context_key`


class OpenRun(NamedTuple):
    """The command that was entered and has not ended."""

    serial: int
    marker_id: str
    by_hand: bool
    is_raw: bool
    sent: bool = False  # its lines have followed the wrapper
    begun: bool = False
    gap: bool = False  # markers may have been lost
    followed: bool = False  # the shell may have taken more since, so its last status may be another's
    interrupted: bool = False  # the last key was Ctrl-C
    got_ctrl_c: bool = False  # or an earlier one was: at a prompt, that replaces the last status

    def may_have_another_status(self, *, is_first_report: bool) -> bool:
        """Whether its end may have been lost, so that the status which the shell reports is a later one."""
        return self.gap and (self.followed or (self.got_ctrl_c and not is_first_report))


@dataclass
class ShellState:
    """All that is known of a terminal's shell. The module's docstring has the theory of operation."""

    phase: Phase = Phase.UNKNOWN
    context: ShellContext | None = None
    run: OpenRun | None = None
    line: InputLine = field(default_factory=InputLine)
    line_erased: bool = False  # see HumanTyped
    early_line_offset: int | None = None  # where a person's last line began, if that was before its prompt
    typed_since_run: bool = False  # keys have come since our own last line, and some may lie unread
    typed_ahead: bool = False  # a line was entered while something ran, and the shell may get it
    entered_by: CallerKind = "agent"  # who last pressed Enter
    typed_by: CallerKind | None = None  # whose command or keys the shell may still be acting on
    left_by: CallerKind | None = None  # who made our shell exit
    outer_shells: tuple[str, ...] = ()  # that have spoken since ours went: all but the last have gone too
    untaken: bool = False  # a person entered a line at the prompt, and the shell has yet to run it
    untaken_at_prompt: bool = False  # so when the last prompt came, which may be an earlier line's
    entries: int = 0  # of lines, into whatever was reading: it may have been a shell that we do not know
    in_own_shell: bool = False  # the context is surely the session's own shell, and not an adopted one
    entry_lost: bool = False  # there was a gap after the last one, so its echo may not be whole
    last_line: str | None = None  # what was last entered at a prompt, ours or not, if an agent did that
    outer_line: str | None = None  # what an agent entered at our own shell's, until its next one
    sent_lines: tuple[str, ...] = ()  # the first that agents have entered since a run, an adoption or a loss
    taken_offset: int | None = None  # where that line's echo ends, also if it was typed ahead or recalled
    lines_since_run: int = 0  # that agents entered at the prompt, and that so have no status
    commands: int = 0  # runs, and lines entered at the prompt
    changes: int = 0  # those of them that may have left something in the shell, as jobs and `wsh` do not
    stamps: dict[str, str] = field(default_factory=dict)  # see ContextRead; good until the next command
    environment: str | None = None  # likewise, for exported variables and aliases; "" is as at the greeting
    command_directory: str | None = None  # where the last command started, if the shell had been asked
    last_approval: str | None = None  # that of the last input, if it needed one
    announces_lines: bool = False  # the shell has a marker for taking a line; dash and ash have none
    in_hooks: bool = False  # it is at the user's prompt hooks, or one has failed and cost it the marker
    takes_pastes: bool = False  # its line editor has bracketed paste on, once it is up
    marks_prompts: bool = True  # its last prompt had a marker
    exit_code: int | None = None  # that the shell left with, in the middle of the open run
    prompt_counts: dict[str, int] = field(default_factory=dict)  # by shell
    unmarked_runs: set[str] = field(default_factory=set)  # given up on, so their end markers may yet come
    input_offset: int = 0  # output from here on may answer the last input
    prompt_offset: int = 0
    before_greeting: Phase = Phase.UNKNOWN
    offered_id: str = ""  # by the last greeting, if its answer may have been lost
    offer_stands: bool = False  # no line was entered since, or the shell that took it is back at its prompt

    def apply(self, event: Event) -> None:
        """Moves on by one event."""
        match event:
            case events.RunTyped(beside=False):
                self._open_run(event)
            case events.RunSent() if self.run:
                self.run = self.run._replace(sent=True)
            case events.CalledOff():
                self.typed_since_run = self.typed_ahead = True
            case events.RunBegan() if self.run:
                self.run, self.takes_pastes = self.run._replace(begun=True), event.took_pastes
                self.typed_since_run |= self.run.is_raw  # some of its payload may be left unread
                self._fire(Trigger.BEGIN)
            case events.RunEnded(beside=False):
                if self.run and self.run.begun and event.error:
                    self.unmarked_runs.add(self.run.marker_id)
                # Some hooks come before ours, as zsh's `precmd` does. dash and ash have none.
                self.in_hooks |= self.phase is Phase.RUNNING and self.announces_lines and not event.error
                self.run = self.exit_code = self.typed_by = None
                self._fire(Trigger.END)
            case events.HooksBegan():
                self.in_hooks = True
                self._fire(Trigger.HOOKS)
            case events.Prompted() if self._is_ours(event.shell):
                self.prompt_counts[event.shell] = event.count
                self._prompted(event.offset)
            case events.Prompted() if event.shell == self.offered_id:
                self.offer_stands = True
            case events.Prompted() if self.context:
                self.outer_shells += (event.shell,)
                self._fire(Trigger.LOSE)
            case events.LineTaken():
                self.announces_lines, self.untaken, self.in_hooks = True, False, False
                self.taken_offset = self.taken_offset or event.offset
                self.offer_stands &= self.phase is Phase.GREETING
                self._follow_run(self.run is not None and self.run.begun)
                if self.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE):
                    self._count_command(by_agent=self.entered_by == "agent")
                self._fire(Trigger.ENTER)
            case events.Input():
                self._agent_typed(event)
            case events.Secret():
                self._typed(event, event.line_end, InputLine(exact=event.line_end != "none"))
                self._follow_run(event.line_end == "enter")
            case events.HumanTyped():
                if self.line.owner != "human":
                    self.early_line_offset = None if event.at_shell else event.offset
                line = InputLine(exact=not event.half_line, owner="human", at_shell=event.at_shell)
                self._typed(event, event.line_end, line)
                self.line_erased = event.erased
                self._follow_run(event.line_end == "enter" or event.at_shell)
                if event.line_end == "enter" and event.at_shell:
                    self.untaken, self.last_line = self.phase is Phase.OTHER_PROGRAM, None
                    self._count_command(by_agent=False)
            case events.LineCleared():
                self.line = InputLine()
            case events.Greeting():
                self.before_greeting = self.before_greeting if self.phase is Phase.GREETING else self.phase
                self.offered_id, self.offer_stands = event.shell, True
                self._own_line_typed(Trigger.ASK)
            case events.Unanswered() if self.phase is Phase.GREETING:
                self.phase, self.typed_since_run = self.before_greeting, True
                self.offered_id = self.offered_id if event.may_be_lost else ""
                self._fire(Trigger.ENTER)
            case events.Greeted():
                self.in_own_shell = event.is_program or not (self.context or self.entries)
                self.sent_lines = self.sent_lines if self.in_own_shell and not self.context else ()
                where = event.user, event.host, event.group, event.is_program, event.behind_relay
                self.context = ShellContext(event.shell, *where, helpers=event.helpers, goes_on=event.goes_on)
                self.announces_lines, self.stamps, self.offered_id = False, {}, ""
                self.environment, self.left_by, self.outer_shells = None, None, ()
                self._fire(Trigger.ANSWER)
            case events.HelpersLost() if self.context:
                self.context = self.context._replace(helpers="")
            case events.ContextRead() if self.context:
                self.context = self.context._replace(directory=event.directory)
                self.stamps[event.key] = event.stamp.partition(".")[0]
                self.environment = event.stamp.rpartition(".")[2]
                self._fire(Trigger.ANSWER)
            case events.ShellLost():
                self.left_by = self.left_by if event.exit_code is None else self.typed_by
                self.sent_lines = ()
                self.exit_code = event.exit_code if self.run and self.run.begun else None
                self._fire(Trigger.LOSE)
            case events.Gap():
                self.run, self.typed_since_run = self.run and self.run._replace(gap=True), True
                self.entry_lost = True
                if self.untaken or not self.line.is_empty:  # any part of it may not have arrived
                    self.line = self.line._replace(exact=False)
            case events.Closed():
                self._fire(Trigger.CLOSE)

    @property
    def awaits_answer(self) -> bool:
        """Whether a line of ours has taken the prompt. Its echo is kept back, so the screen does not tell."""
        return self.phase in (Phase.TYPED, Phase.GREETING)

    @property
    def may_run_unannounced(self) -> bool:
        """Whether dash or ash may be running a line that was typed ahead, of which they give no sign."""
        return self.typed_ahead and not self.announces_lines

    @property
    def has_human_line_ahead(self) -> bool:
        """Whether the last line to be ended was one that a person entered while something ran."""
        return self.typed_ahead and self.entered_by == "human"

    @property
    def unfinished_adoption(self) -> str:
        """The id of a shell that we greeted without hearing its answer, if the terminal is still its own."""
        return self.offered_id if self.offer_stands else ""

    @property
    def surroundings(self) -> Surroundings:
        directory = self.context.directory if self.context and self.stamps else None
        return Surroundings(directory, self.environment, self.stamps.get)

    def is_replayed(self, marker: Marker) -> bool:
        """Whether it is an old one that a program prints, as from a recording of this very session."""
        run = self.run if self.phase is Phase.RUNNING else None
        match marker.kind, marker.fields:
            case "hooks" | "prompt", [shell, _, serial, count]:
                is_before_run = run and not run.by_hand and self._is_ours(shell) and int(serial) < run.serial
                return bool(is_before_run) or int(count) <= self.prompt_counts.get(shell, 0)
            case "end", [marker_id, _]:
                return marker_id not in self.unmarked_runs and not (
                    self.run and self.run.marker_id == marker_id
                )
            case "exit", [shell, _]:
                return bool(run) and not self._is_ours(shell)
            case "detour", [marker_id]:
                return not run or run.marker_id != marker_id
            case "abandoned", [marker_id, *_]:
                return not self.run or not marker_id.endswith(f".{self.run.serial}")
            case "hello" | "ready" | "context" | "reading" | "refused" | "start" | "line" | "unguarded", _:
                return run is not None and not (run.gap and marker.kind == "line")
        return False

    def react(self, marker: Marker) -> list[Event]:
        """The events that a marker means now. It changes nothing."""
        run = self.run
        match marker.kind, marker.fields:
            case "start", [marker_id, newline] if run and run.marker_id == marker_id:
                return [events.RunBegan(run.serial, crlf="\r" in newline)]
            case "end", [marker_id, status] if run and run.marker_id == marker_id:
                return self.end_run(int(status))
            case "end", [marker_id, _] if not self._is_ours(marker_id.partition(".")[0]):
                return self._other_shell_spoke(marker_id.partition(".")[0])
            case "prompt", [shell, status, *place] if self._is_ours(shell):
                return self._at_prompt(events.Prompted(shell, int(place[1]) if place else 0), int(status))
            case "prompt", [shell, *_]:
                is_offered = shell == self.offered_id and self.phase is not Phase.GREETING
                return self._other_shell_spoke(shell, is_offered=is_offered)
            case "hooks", [shell, *_]:
                return self._at_hooks(shell, self.react(marker._replace(kind="prompt")))
            case "abandoned", [marker_id, status, *sure] if run and marker_id == f"x{run.marker_id}":
                return self._abandoned(int(status), is_sure=bool(sure))
            case "unguarded", _ if run:
                return [events.Unguarded()]
            case "exit", [shell, status] if self._is_ours(shell):
                return [events.ShellLost(int(status))]
            case "line", _ if not self.announces_lines or not self.awaits_answer:
                return [events.LineTaken()]
            case "locale", _ if self.phase is Phase.GREETING:  # the shell is as it was before the question
                return [events.Unanswered(may_be_lost=False)]
            case "context", [key, stamp, *directory] if self.phase is Phase.GREETING:
                return [events.ContextRead(key, stamp, ";".join(directory))]
        return []

    def end_run(self, outcome: int | Error) -> list[Event]:
        """The events that end the open run, if there is one, with a status or with why it has none."""
        if not self.run:
            return []
        closed = self.phase is Phase.GONE
        if isinstance(outcome, Error):
            return [events.RunEnded(self.run.serial, None, closed, outcome.with_steps())]
        return [events.RunEnded(self.run.serial, outcome, closed)]

    def lose_shell(self, consequence: str = "the command's status is unknown") -> list[Event]:
        """The events for when another shell, or another terminal, has taken the place of ours."""
        outcome = self.shell_changed(f"and {consequence}") if self.exit_code is None else self.exit_code
        return [*self.end_run(outcome), events.ShellLost()]

    def shell_changed(self, consequence: str) -> ShellChanged:
        where = f" on {self.context.user}@{self.context.host}" if self.context else ""
        hint = "to run in the shell that is there now, pass " + step("option_adopt_shell")
        return ShellChanged(f"the shell{where} is gone, {consequence}", hint)

    def close(self, reason: str, program_status: int | None, hint: Advice | str = "") -> list[Event]:
        """The events for the end of the session, once `Closed` has been applied."""
        status = self.exit_code
        if status is None and self.run and self.run.begun and self.context and self.context.is_program:
            status = program_status  # the command replaced our EXIT trap, or the shell itself
        lost = SessionEnded(
            f"the session ended before the command did: {reason}",
            "its status is unknown; check before you run it again" + Advice.of(hint),
        )
        return self.end_run(lost if status is None else status)

    def _fire(self, trigger: Trigger) -> None:
        sources, target = TRANSITIONS[trigger]
        if self.phase in sources:
            self.phase = target
        if trigger in _PAST_HOOKS:
            self.in_hooks = False
        if trigger is Trigger.LOSE:
            self.stamps, self.environment = {}, None

    def _is_ours(self, shell: str) -> bool:
        return self.context is not None and self.context.shell == shell

    def _abandoned(self, status: int, *, is_sure: bool) -> list[Event]:
        """The shell's last status may be that of our own broken hook, and an abandoned line's is never 0."""
        is_own = is_sure or (status == INTERRUPTED if self.context else status != 0)
        run = self.run
        is_own &= not (run and run.may_have_another_status(is_first_report=is_sure))
        unknown = StatusUnknown("the prompt came back, but not the command's status", _CHECK_HINT)
        ended = self.end_run(status if is_own else unknown)
        if not self.context:
            return ended
        shell = self.context.shell
        return [*ended, events.HelpersLost(), events.Prompted(shell, self.prompt_counts.get(shell, 0))]

    def _at_hooks(self, shell: str, at_prompt: list[Event]) -> list[Event]:
        """Ends what a prompt would end, but leaves the shell short of its prompt."""
        ended = [each for each in at_prompt if not isinstance(each, events.Prompted)]
        is_news = self._is_ours(shell) and (ended if self.run else not self.in_hooks)
        return [*ended, events.HooksBegan()] if is_news else ended

    def _at_prompt(self, event: events.Prompted, status: int) -> list[Event]:
        run, prompted = self.run, [event]
        if not run and self.phase is Phase.GREETING and self.typed_since_run:  # keys broke our question off
            return [events.Unanswered(), *prompted]
        if not run:  # a line editor may redraw its prompt, marker and all
            return [] if self.phase in (Phase.AT_PROMPT, Phase.GREETING) else [*prompted]
        is_next_prompt = event.count == self.prompt_counts.get(event.shell, 0) + 1
        if run.begun and run.may_have_another_status(is_first_report=is_next_prompt):
            lost = DaemonLost("the command's end was lost, and the shell has gone on since", _CHECK_HINT)
            return [*self.end_run(lost), *prompted]
        if run.begun:  # the shell abandoned the line, or it was a person's and has no end marker
            return [*self.end_run(status), *prompted]
        if not self.typed_since_run or not (run.sent or run.gap):
            return []
        kind, cause = (DaemonLost, "markers were lost") if run.gap else (StatusUnknown, "it was interrupted")
        unknown = kind(f"it is unknown whether the command ran: {cause} before its start", _CHECK_HINT)
        return [*self.end_run(unknown), *prompted]

    def _other_shell_spoke(self, shell: str, *, is_offered: bool = False) -> list[Event]:
        # It is on its way to that other shell, which will refuse the line.
        is_on_its_way = self.run and not self.run.sent and not self.run.begun
        is_known = self.phase in (Phase.DISCONNECTED, Phase.GREETING) and not self.run
        lost = [] if not self.context or is_on_its_way or is_known else self.lose_shell()
        is_news = shell not in self.outer_shells and (bool(lost) or self.phase is Phase.DISCONNECTED)
        return lost + [events.Prompted(shell)] * (is_offered or is_news)

    def _prompted(self, offset: int) -> None:
        if not self.line.is_empty and not self.line.at_shell:  # the program may have read any part of it
            self.line = self.line._replace(text="", exact=False)
        if self.typed_since_run:  # dash runs a line that was typed ahead, and gives no sign of it
            self.stamps, self.environment = {}, None
        self.untaken_at_prompt, self.outer_line, self.taken_offset = self.untaken, None, None
        self.left_by, self.outer_shells = None, ()
        if self.phase is Phase.OTHER_PROGRAM and not self.typed_ahead:
            self.typed_by = None
        self.last_line, self.marks_prompts, self.untaken, self.prompt_offset = None, True, False, offset
        self._fire(Trigger.PROMPT)

    def _open_run(self, event: events.RunTyped) -> None:
        is_raw = event.lent or event.kind in RAW_KINDS
        self.run = OpenRun(event.run, f"{event.shell}.{event.run}", event.kind == "by_hand", is_raw)
        self.last_approval, self.input_offset, self.untaken = event.approval, event.offset, False
        self.last_line, self.sent_lines, self.typed_by = None, (), event.caller
        self._count_command(by_agent=False, may_leave_state=event.kind not in _STATELESS_KINDS)
        if self.run.by_hand:
            return self._fire(Trigger.TYPE)
        self.marks_prompts &= self.phase is not Phase.PROMPT_DUE
        self.lines_since_run = 0
        return self._own_line_typed(Trigger.TYPE)

    def _own_line_typed(self, trigger: Trigger) -> None:
        self.line, self.entered_by, self.outer_line = InputLine(), "agent", None
        self.typed_since_run = self.typed_ahead = False
        self._fire(trigger)

    def _agent_typed(self, event: events.Input) -> None:
        at_shell = event.at_shell or event.caller == OURSELVES  # we press Enter only at a prompt
        line, entered = self.line._replace(owner="agent", at_shell=at_shell).after(event.text)
        approval = self.last_approval if event.caller == OURSELVES else event.approval
        is_own_prompt = self.context and self.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE)
        self._typed(event, line_end_of(event.text), line)
        self.last_approval = approval
        self._follow_run(event.caller != OURSELVES and (bool(entered) or event.at_shell))
        if event.at_shell and not all(each.is_empty for each in entered):
            self.last_line = entered[-1].text
            self.sent_lines = (*self.sent_lines, self.last_line)[:_MOST_SENT_LINES]
            if is_own_prompt and entered[0].exact:
                self.outer_line = "\n".join(each.text for each in entered)
            self._count_command(by_agent=True)

    def _typed(self, event: Event, line_end: LineEnd, line: InputLine) -> None:
        self.line = InputLine() if line.is_empty else line
        self.typed_since_run, self.last_approval, self.input_offset = True, None, event.offset
        self.typed_by = line.owner
        if run := self.run:
            is_ctrl_c = line_end == "interrupt"
            self.run = run._replace(interrupted=is_ctrl_c, got_ctrl_c=run.got_ctrl_c or is_ctrl_c)
        if line_end != "none":
            self.entered_by, self.untaken = line.owner, False
            self.offer_stands &= line_end != "enter"
            self.entries, self.entry_lost = self.entries + 1, False
            is_behind = self.phase is not Phase.AT_PROMPT or (self.typed_ahead and not line.at_shell)
            self.typed_ahead = line_end == "enter" and is_behind
            self._fire(Trigger.ENTER)

    def _follow_run(self, is_followed: bool) -> None:
        if self.run and is_followed:
            self.run = self.run._replace(followed=True)

    def _count_command(self, *, by_agent: bool, may_leave_state: bool = True) -> None:
        self.commands += 1
        self.changes += may_leave_state
        self.lines_since_run += by_agent
        self.command_directory = self.context.directory if self.context and self.stamps else None
        self.stamps, self.environment = {}, None


def line_end_of(keys: str) -> LineEnd:
    """How the last line that these keys end was ended."""
    entered = InputLine().after(keys.rpartition(CTRL_C)[2])[1]
    return "enter" if entered else "interrupt" if CTRL_C in keys else "none"
