"""Keeps a password from going to the shell when its prompt has stopped waiting for it."""

import re
from collections.abc import Callable
from contextlib import suppress

from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View, asks_for_password
from ttyhelm.live.secrets import SHORTEST_MASKED
from ttyhelm.live.state import Phase
from ttyhelm.live.veil import ANSWERS
from ttyhelm.shell.input_line import CTRL_C, CTRL_U, InputLine
from ttyhelm.shell.prompts import prompt_kind

ESCAPE = b"\x1b"
_ECHOED_MASKS = "*•●"


class PasswordGuard:
    """Follows a password prompt that a person was asked to answer, or has begun to answer.

    If the prompt goes unanswered, as when sudo times out, the shell would echo the password and run it.
    So the person's keys are refused from then on, until they show that they have noticed.
    """

    def __init__(self, console: Console) -> None:
        self._console = console
        self._is_open = False
        self._has_ended: Callable[[], bool] = lambda: True  # the program that asked
        self._begun = InputLine()  # the shell may get this much, so it is masked
        self._question = ""
        self._answered_at = -1
        console.on_end.append(lambda _: self.answered())

    @property
    def begun(self) -> str:
        """What the person has typed of the password."""
        return self._begun.text

    @property
    def refuses_keys(self) -> bool:
        """Whether the prompt has gone unanswered, and no other has taken its place."""
        # Echoed keys, such as asterisks, hide that the prompt is still there. Then only the end tells.
        if not self._is_open or not (self._begun.is_empty or self._has_ended() or self._shell_is_back()):
            return False
        # The words of the prompt that has ended stay on the screen until the shell draws its own.
        is_shells_turn = self._console.state.phase in (Phase.PROMPT_DUE, Phase.AT_PROMPT)
        return (is_shells_turn and self._has_ended()) or not self._prompt_is_shown()

    def expect_answer(self) -> None:
        """Notes the password prompt on the screen, if there is one."""
        if self._prompt_is_shown():
            if self._has_ended():
                self._note(InputLine())
            self._open()

    def resume(self, begun: str) -> None:
        """Takes up a password that a person began under the last daemon. Call it before any new output."""
        if begun and self._console.state.line.owner == "human":
            self._open()
            self._begun = InputLine(begun)
            self._console.veil(begun.encode())

    def filter(self, keys: bytes) -> bytes:
        """What to type for a person's keys. Escape or Ctrl-C ends a refusal, and clears what was begun."""
        if self.refuses_keys:
            if keys not in (ESCAPE, CTRL_C.encode()):
                return b""
            # A line editor would erase the wrong number of cells, as the mask stands in for the keys.
            clearing = "" if self._begun.is_empty else CTRL_U if self._console.runs.current else CTRL_C
            self.answered()
            self._console.changed.notify()
            return clearing.encode() if keys == ESCAPE else keys
        state = self._console.state
        is_at_program = state.run or state.phase is Phase.OTHER_PROGRAM
        if self._is_open or (is_at_program and state.line.owner != "human"):
            self.expect_answer()
        if self._is_open and not ANSWERS.search(keys):
            self._note(self._begun.after(keys.decode(errors="replace"))[0])
            self._console.veil(self._begun.text.encode())
        elif self._is_open:
            self.answered()
        return keys

    def answered(self) -> None:
        self._note(InputLine())
        self._is_open, self._answered_at = False, self._console.offset

    def _open(self) -> None:
        self._is_open, self._has_ended = True, self._console.end_of_program()
        self._question = self._console.screen.before_cursor()

    def _note(self, begun: InputLine) -> None:
        secrets, before = self._console.mask.secrets, self._begun.text
        with suppress(ValueError):
            secrets.remove(before.encode())
        self._begun = begun
        if len(begun.text) >= SHORTEST_MASKED:
            secrets.append(begun.text.encode())
        elif not secrets:
            self._console.release_masked()
        if begun.text != before:
            self._console.on_secrets()

    def _shell_is_back(self) -> bool:
        """Whether a shell's prompt from further up is there again. An unadopted shell gives no other sign."""
        view = View(self._console)
        line = view.line.removeprefix(self._question).lstrip(_ECHOED_MASKS)
        starts = (line[: index + 1] for index, character in enumerate(line) if character == " ")
        prompt = next((each for each in starts if prompt_kind(each) == "shell"), None)
        if not prompt or self._question.startswith(prompt) or view.alt_screen:
            return False
        is_above = any(_timeless(row).startswith(_timeless(prompt)) for row in view.last_lines[:-1])
        return is_above and (not view.program or view.program.is_shell)

    def _prompt_is_shown(self) -> bool:
        console, view = self._console, View(self._console)
        run = console.runs.current
        if console.offset <= self._answered_at or (run and run.start is None):  # ours is typed with no echo
            return False
        return bool(view.line.strip()) and asks_for_password(view)


def _timeless(row: str) -> str:
    """Without its numbers, as a prompt may show the time or a status."""
    return re.sub(r"\d+", "", row)
