"""Steps our own client out of tmux, into a plain shell that attaches it again when it exits.

tmux redraws what a pane prints, so no marker gets through. The order is typed at tmux's own prompt, which
belongs to one client. A `tmux` command in a pane would act on whichever client was active last, and that may
be a person's.
"""

import re
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Busy
from ttyhelm.shell.framing import one_line_script
from ttyhelm.shell.prompts import prompt_kind
from ttyhelm.terminal.keys import encode_keys
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.relays import REMOTE_RELAYS

STEPPED_OUT = (
    "the terminal was inside tmux, so our own client stepped out: commands run in a new shell on tmux's "
    "host, not in its pane"
)
ALT_SCREEN = b"\x1b[?1049h"

_MOUSE_RESET = b"\x1b[?1006l\x1b[?1005l"  # as it starts, tmux sends this, and vim, less and GNU screen do not
_START_BYTES = 400
_USUAL_PREFIXES = b"\x02", b"\x01"  # at an empty prompt, they only move the cursor
_DEFAULT_STATUS = re.compile(r"\[.+ \d+:.*\*")
_ANSWER = re.compile(r"ttyhelm-prefix=(\S+)=")
_RELAYS = " ".join(sorted(REMOTE_RELAYS | {"login", "su", "sudo"}))
_REFUSALS = {  # by what the script shows on our status line
    "ttyhelm-stays-unattached": "destroy-unattached or exit-unattached is on, so leaving could end it",
    "ttyhelm-stays-elsewhere": "its pane leads to another host or user, where a shell beside it would not be",
}
_KEY_GAP_S = 0.05  # tmux takes keys that come together for a paste
_DRAW_S = 3.0
_LEAVE_S = 10.0


def started_at(output: bytes) -> int | None:
    """Where tmux took the screen, if it was the last program in this output to do so."""
    start = output.rfind(ALT_SCREEN)
    return start if start >= 0 and _MOUSE_RESET in output[start : start + _START_BYTES] else None


class TmuxClient(NamedTuple):
    """A terminal that shows tmux. `pause` waits for so many seconds at most, and raises if it has gone."""

    screen: Screen
    write: Callable[[bytes], None]
    pause: Callable[[float], Awaitable[object]]

    async def step_out(self) -> None:
        await self._until(lambda: self._is_at_shell() or _DEFAULT_STATUS.match(self.screen.lines()[-1]))
        await self._until(self._is_at_shell, _DRAW_S / 3)
        if not await self._open_prompt():
            raise _stays("its command prompt could not be opened")
        script = one_line_script("leave_tmux", __package__).replace("$RELAYS", _RELAYS)
        self.write(b'run-shell -b "%s"\r' % re.sub(r'[\\"$]', r"\\\g<0>", script).encode())

        def refusal() -> str | None:
            return next((_REFUSALS[row] for row in self.screen.lines() if row in _REFUSALS), None)

        await self._until(lambda: not self.screen.alt_screen or refusal(), _LEAVE_S)
        if self.screen.alt_screen:
            raise _stays(refusal() or "it did not let our client go")

    async def _open_prompt(self) -> bool:
        """A prefix that is not tmux's reaches the pane, so none is tried on a program without good reason."""
        if not self._is_at_shell():
            return bool(_DEFAULT_STATUS.match(self.screen.lines()[-1])) and await self._try(
                _USUAL_PREFIXES[0]
            )
        for prefix in _USUAL_PREFIXES:
            if await self._try(prefix):
                return True
        if not self._is_at_shell():
            return False
        self.write(b" echo ttyhelm-prefix\\=$(tmux show -gv prefix)=\r")
        await self._until(lambda: self._is_at_shell() and _ANSWER.search("\n".join(self.screen.lines())))
        try:
            names = _ANSWER.findall("\n".join(self.screen.lines()))[-1:]
            return bool(names) and await self._try(encode_keys(names, application_cursor=True))
        except BadRequest:
            return False

    async def _try(self, prefix: bytes) -> bool:
        """Presses the prefix and `:`. If the pane got them instead, they are taken back."""
        screen, was_at_shell = self.screen, self._is_at_shell()
        (column, _), line, rows = screen.cursor, screen.before_cursor(), screen.lines()

        def is_open() -> bool:
            ends = (-1, 0) if was_at_shell else (-1,)  # the status line may be at the top
            return any(screen.lines()[at].strip() == ":" != rows[at].strip() for at in ends)

        def went_to_pane() -> bool:
            return screen.before_cursor() != line and screen.before_cursor().endswith(":")

        self.write(prefix)
        await self._until(lambda: False, _KEY_GAP_S)
        self.write(b":")
        await self._until(lambda: is_open() or (was_at_shell and went_to_pane()))
        if is_open():
            return True
        self.write(b"\x7f")
        if not await self._until(lambda: screen.cursor[0] == column, _DRAW_S / 3):
            self.write(b"\x06" if screen.cursor[0] < column else b"\x7f")  # the prefix moved, or was inserted
            await self._until(lambda: screen.cursor[0] == column, _DRAW_S / 3)
        return False

    def _is_at_shell(self) -> bool:
        return prompt_kind(self.screen.before_cursor()) == "shell"

    async def _until(self, condition: Callable[[], object], seconds: float = _DRAW_S) -> bool:
        give_up = time.monotonic() + seconds
        while not condition():
            if (left := give_up - time.monotonic()) <= 0:
                return False
            await self.pause(left)
        return True


def _stays(cause: str) -> Busy:
    hint = "use " + step("send") + " and " + step("snapshot") + ", or a terminal that opens outside tmux"
    return Busy(f"the terminal is inside tmux, and {cause}; nothing ran", hint)
