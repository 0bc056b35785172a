"""The one rule for whether a command may be typed now. No I/O, and no clock.

Anything but a shell at its prompt would take the command as its own input.
"""

from enum import Enum, auto

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import Busy
from ttyhelm.live.foreground import View, is_set_up_to_ask
from ttyhelm.live.state import Phase, ShellState
from ttyhelm.shell.prompts import QUESTIONS, is_menu, is_phrase, is_plainly_shell, may_be_prompt, prompt_kind
from ttyhelm.transports.base import Foreground

TYPEAHEAD_S = 0.05  # a second line that was typed ahead shows itself within this
PROMPT_TEXT_S = 1.0
_AFTER_INPUT_S = 1.5  # what was just typed, such as `cd` or a pager's `q`, gets this long to finish
_SLOW_PROMPT_S = 5.0
_ODD_PROMPT_S = 1.0
_STEADY_PROMPT_S = 0.02
_SHOWN_CHARACTERS = 80
_SHOWN_LINES = 12  # enough for a menu

END_RAW_RUN = "wait for that to end, or end the process that asked for it"


class Move(Enum):
    """What the scheduler does next."""

    TYPE = auto()
    WAIT = auto()
    PRESS_ENTER = auto()  # an empty line is the least that draws a new prompt marker
    BUSY = auto()
    SHELL_CHANGED = auto()
    LOGIN_REQUIRED = auto()


def known_shell(state: ShellState, view: View, *, prompt_has_text: bool) -> Move:
    """The next move for a shell that has our helpers, and so marks its prompts.

    `prompt_has_text` says whether its prompts have shown any so far.
    """
    if state.phase is Phase.DISCONNECTED and not state.run:
        return Move.SHELL_CHANGED
    is_free = not _has_draft(state) or _hook_has_read_draft(state, view)
    if state.phase is Phase.AT_PROMPT and is_free and _holds_foreground(state, view):
        return _at_free_prompt(state, view, prompt_has_text)
    if state.phase in (Phase.PROMPT_DUE, Phase.OTHER_PROGRAM) and state.in_hooks:
        return _in_hooks(state, view)
    if state.phase is Phase.PROMPT_DUE and not state.typed_since_run:  # it is next, marker or no marker
        if view.quiet_for > TYPEAHEAD_S and view.prompt_drawn and prompt_kind(view.line) in QUESTIONS:
            return Move.BUSY if view.quiet_for > _ODD_PROMPT_S else Move.WAIT
        patience = _SLOW_PROMPT_S if state.marks_prompts else TYPEAHEAD_S
        return Move.WAIT if view.since_run < patience else Move.TYPE
    if _input_is_recent(state, view):
        return Move.WAIT
    if state.phase is Phase.AT_PROMPT and not _holds_foreground(state, view):
        return Move.SHELL_CHANGED if view.job and view.job.is_shell else Move.BUSY
    return Move.TYPE if _is_editing_without_marker(state, view) else Move.BUSY


def new_shell(state: ShellState, view: View, *, vouched: bool) -> Move:
    """The next move for what may be a shell, with no marker to go by. `vouched`: the caller says it is."""
    if state.phase is Phase.TYPED:  # the prompt on the screen is the one that our line has taken
        return Move.WAIT
    if view.connecting:  # what looks like a shell may be the gateway's own
        return Move.LOGIN_REQUIRED if view.login_pending and not _input_is_recent(state, view) else Move.WAIT
    if _seems_ready(state, view, vouched):
        return Move.TYPE
    is_recent = _input_is_recent(state, view)
    if view.login_pending and view.quiet_for > TYPEAHEAD_S and not is_recent:
        return Move.LOGIN_REQUIRED
    if view.alt_screen and prompt_kind(view.line) == "shell" and not (vouched or is_recent):
        return Move.BUSY  # tmux's status line may never let it settle
    has_settled = view.quiet_for > _ODD_PROMPT_S and _wants_other_input(state, view)
    return (
        Move.BUSY if has_settled or (state.typed_since_run and not is_recent and not vouched) else Move.WAIT
    )


def verbatim_shell(state: ShellState, view: View, *, vouched: bool) -> Move:
    """The next move before each command of a shell that gets no helpers."""
    if state.run and _input_is_recent(state, view):
        return Move.WAIT
    if state.run and not vouched:
        return Move.BUSY
    if state.phase is Phase.DISCONNECTED and state.commands and not vouched:
        return Move.SHELL_CHANGED
    move = new_shell(state, view, vouched=vouched)
    # With no greeting, we would learn of tmux only after the command had run.
    return Move.BUSY if move is Move.TYPE and view.alt_screen else move


def running_program(state: ShellState, view: View, outer_line: str | None = None) -> str | None:
    """What holds the terminal while no run is open, if that is not a shell at its prompt."""
    if state.phase is Phase.AT_PROMPT and _holds_foreground(state, view):
        return None
    if view.program and not view.program.is_shell:
        return view.program.command
    if prompt_kind(view.line) == "shell":  # a nested one, whose own last line has ended
        return outer_line
    return state.last_line or outer_line


def busy(state: ShellState, view: View, running: str | None, session: str) -> Busy:
    """Why nothing can be typed. `running` is what holds the terminal, where that is known."""
    elsewhere = "open a second shell with " + step("start_like", session=session)
    if state.phase is Phase.AT_PROMPT and _has_draft(state):
        return Busy(
            "a half-typed line is at the prompt", "clear it with " + step("interrupt") + ", or " + elsewhere
        )
    if view.alt_screen and prompt_kind(view.line) == "shell":
        return in_multiplexer()
    may_be_asking = state.in_hooks or not state.context  # a prompt hook, or a start-up file
    shown = last_shown(view) if may_be_asking else "".join(view.last_lines[-1:])
    cause = "the terminal is not at a shell's prompt: it shows " + (repr(shown) if shown else "nothing yet")
    if running:
        line = " ".join(running.split())
        cause = f"`{line[:_SHOWN_CHARACTERS]}{'…' * (len(line) > _SHOWN_CHARACTERS)}` holds the terminal"
        if shown and may_be_asking and not state.run:
            cause += f", and shows {shown!r}"
    if state.run and state.run.is_raw:
        return Busy(cause, f"{END_RAW_RUN}, or " + elsewhere)
    use = "use " + (step("wait_done") + ", " if state.run else Advice())
    otherwise = step("option_adopt_shell") + " if it is a shell, or " + elsewhere
    is_persons = state.run.by_hand if state.run else state.entered_by == "human"
    if running and is_persons:
        return Busy(f"{cause}. A person started it, so ask them before you stop it", use + otherwise)
    return Busy(cause, use + step("send") + " or " + step("interrupt") + ", " + otherwise)


def last_shown(view: View) -> str:
    """The end of the screen, which has the question or the menu, if there is one."""
    return "\n".join(view.last_lines[-_SHOWN_LINES:])


def may_have_answered(shown: str) -> str:
    """What to add to the error for a line of ours that got no answer. `shown` is what it was typed at."""
    return f". Our line was typed at {shown!r}, and may have answered a question there" if shown else ""


def in_multiplexer() -> Busy:
    by_keys = "use " + step("send") + " and " + step("snapshot")
    return Busy(
        "the shell seems to be inside tmux or the like, which hides where a command ends, so nothing ran",
        "leave it (" + step("detach_tmux") + " for tmux), or " + by_keys,
    )


def _at_free_prompt(state: ShellState, view: View, prompt_has_text: bool) -> Move:
    # What was typed during slow prompt hooks reaches the shell only now.
    has_just_prompted = state.typed_since_run and view.since_prompt < _AFTER_INPUT_S
    if view.quiet_for < TYPEAHEAD_S and (has_just_prompted or _input_is_recent(state, view)):
        return Move.WAIT
    if state.may_run_unannounced and not view.program:
        return Move.PRESS_ENTER if prompt_kind(view.line) == "shell" or view.prompt_erased else Move.BUSY
    # A line typed before the line editor is up would be echoed twice, and hide the prompt.
    is_drawing = prompt_has_text and not view.prompt_drawn and view.since_prompt < PROMPT_TEXT_S
    return Move.WAIT if is_drawing else Move.TYPE


def _in_hooks(state: ShellState, view: View) -> Move:
    """A hook that fails or is interrupted keeps the prompt's marker from coming. Then looks must decide."""
    if _is_at_unmarked_prompt(state, view):
        return Move.TYPE
    has_settled = view.quiet_for > _ODD_PROMPT_S and not _input_is_recent(state, view)
    is_asking = has_settled and (view.prompt_drawn or view.reading) and _wants_other_input(state, view)
    return Move.BUSY if is_asking else Move.WAIT


def _is_at_unmarked_prompt(state: ShellState, view: View) -> bool:
    is_question = prompt_kind(view.line) in (*QUESTIONS, "repl") or is_menu(view.line) or is_phrase(view.line)
    if is_question or view.alt_screen or _has_draft(state):
        return False
    if view.program and not _is_line_editor(view):
        return False
    if view.paste_mode:  # the line editor is up, whatever the prompt looks like or a job has printed since
        return view.quiet_for > TYPEAHEAD_S
    is_steady = view.quiet_for > (_ODD_PROMPT_S if state.marks_prompts else TYPEAHEAD_S)
    return is_steady and view.prompt_drawn and not state.takes_pastes and may_be_prompt(view.line)


def _hook_has_read_draft(state: ShellState, view: View) -> bool:
    """Whether an agent's keys went to a hook's `read -n1`. A line editor would show them after its prompt."""
    is_early = state.announces_lines and state.input_offset <= state.prompt_offset
    is_plain = state.line.owner == "agent" and state.line.exact
    return is_early and is_plain and not view.line.endswith(state.line.text[-2:])


def _has_draft(state: ShellState) -> bool:
    """Whether the input line holds text that must be kept.

    Keys that an agent meant for a program do not count: what is left of them is erased.
    """
    return not state.line.is_empty and (state.line.at_shell or state.line.owner == "human")


def _holds_foreground(state: ShellState, view: View) -> bool:
    """Whether the shell itself has the terminal.

    Right after a run the foreground may be a program that the prompt itself calls.
    """
    return not state.typed_since_run or not state.context or view.group == state.context.group


def _input_is_recent(state: ShellState, view: View) -> bool:
    """Whether keys may still be on their way to the shell.

    What was typed during a run reaches the shell, if at all, only as that ends.
    """
    return state.typed_since_run and min(view.since_input, view.since_run) < _AFTER_INPUT_S


def _is_editing_without_marker(state: ShellState, view: View) -> bool:
    """Whether the shell seems to be at a prompt that it has not marked.

    Something typed by hand, such as `source ~/.bashrc`, may have taken our prompt hook away.
    """
    if (state.run and not state.run.by_hand) or _has_draft(state) or not _holds_foreground(state, view):
        return False
    return _is_line_editor(view) and prompt_kind(view.line) == "shell"


def _is_line_editor(view: View) -> bool:
    return view.program is not None and view.program.is_shell and view.program.line_editing


def _seems_ready(state: ShellState, view: View, vouched: bool) -> bool:
    """Whether something has shown itself to be a shell at its prompt. Mere silence shows nothing."""
    kind, program = prompt_kind(view.line), view.program
    if kind in QUESTIONS or (program and (program.reading is False or not (program.is_shell or vouched))):
        return False
    if is_phrase(view.line) and not vouched:  # `read -e` and `vared` use the shell's own line editor
        return False
    if _is_line_editor(view) and view.paste_mode and view.line and not _has_draft(state):
        return vouched or not is_menu(view.line)
    if (view.alt_screen or (program and _is_outside_its_editor(program))) and not vouched:
        return False
    if is_plainly_shell(view.line) or (vouched and kind == "shell"):
        if view.paste_mode and not state.typed_since_run:  # its line editor is up
            return True
        return view.quiet_for > (TYPEAHEAD_S if state.typed_since_run else _STEADY_PROMPT_S)
    if vouched:
        return bool(view.line or program or not view.job) and view.quiet_for > _ODD_PROMPT_S
    if is_menu(view.line) or (kind == "repl" and not program) or _has_draft(state):
        return False
    if program and may_be_prompt(view.line) and (program.line_editing or _has_no_editor(program)):
        return view.quiet_for > TYPEAHEAD_S
    return view.paste_mode and view.quiet_for > (TYPEAHEAD_S if kind == "shell" else _ODD_PROMPT_S)


def _is_outside_its_editor(shell: Foreground) -> bool:
    """Whether a shell that has a line editor is in line mode, as it is for a `read` in a start-up file."""
    words = shell.command.split()
    return words[0].endswith(("bash", "zsh")) and "--noediting" not in words and not shell.line_editing


def _has_no_editor(shell: Foreground) -> bool:
    return shell.command.split()[0].endswith(("dash", "/sh", "-sh")) or shell.command.split()[0] == "sh"


def _wants_other_input(state: ShellState, view: View) -> bool:
    if view.program and (state.run or view.reading is not None):
        return state.run is not None or bool(view.reading)
    if view.alt_screen or prompt_kind(view.line) or may_be_prompt(view.line) or is_set_up_to_ask(view):
        return True
    if view.paste_mode and is_phrase(view.line):
        return True
    return not view.line and prompt_kind("".join(view.last_lines[-1:])) == "confirmation"
