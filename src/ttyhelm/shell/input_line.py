"""The one model of the input line: what Enter would hand over, going by the keys that were typed."""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from ttyhelm.api.results import CallerKind

CTRL_C, CTRL_D, CTRL_U = "\x03", "\x04", "\x15"
INTERRUPTED = 130  # the status that Ctrl-C leaves
_KEY = re.compile(
    r"""\x1b\[200~(?P<paste>.*?)\x1b\[201~
      | [\r\n](?P<lines>(?>(?:[^\0-\x08\n-\x1f\x7f]*+[\r\n])+))  # Enter, then whole lines, no editing keys
      | \x1b(?:\[[ -?]*[@-~]|O[A-Za-z]) | [^\0-\x1f\x7f]+ | .""",
    re.DOTALL | re.VERBOSE,
)
_ENTER_AND_RECALL, _EDIT_AND_RUN = "\x0f", "\x05"
# Redraw, flow control, signals that a line editor ignores, and reports of the window's focus.
_HARMLESS = {*"\x0c\x11\x13\x1a\x1c", "\x1b[I", "\x1b[O"}
_REMEMBERED_CHARACTERS = 8192


class InputLine(NamedTuple):
    """The text typed since the last Enter.

    Completion, history and cursor keys are not followed. After one, `text` is only the printable keys, and
    only Enter or Ctrl-C is sure to leave an empty line.
    """

    text: str = ""
    exact: bool = True
    owner: CallerKind = "agent"
    at_shell: bool = False  # it was begun at a shell's prompt, and not in a program

    @property
    def is_empty(self) -> bool:
        return self.exact and not self.text

    def after(self, keys: str) -> tuple["InputLine", list["InputLine"]]:
        """The line once the keys are typed, and the lines that they enter."""
        text, exact, entered = self.text, self.exact, []
        for found in _KEY.finditer(keys):
            key = found[0]
            if found["paste"] is not None:  # a paste enters nothing, whatever it holds
                text += found["paste"].replace("\r", "\n")
            elif found["lines"]:
                entered += [self._replace(text=text, exact=exact), *self._whole_lines(found["lines"])]
                text, exact = "", True
            elif key in ("\r", "\n", _ENTER_AND_RECALL) or (key == _EDIT_AND_RUN and not exact):
                entered.append(self._replace(text=text, exact=exact))
                text, exact = "", key in "\r\n"
            elif key == CTRL_C or (key == CTRL_U and exact):
                text, exact = "", True
            elif key in ("\x7f", "\b"):
                text = text[:-1]
            elif key.isprintable():
                text += key
            elif key not in _HARMLESS and (key != CTRL_D or text):
                text, exact = text + key * (key == "\t"), False
        exact &= len(text) <= _REMEMBERED_CHARACTERS
        return self._replace(text=text[-_REMEMBERED_CHARACTERS:], exact=exact), entered

    def _whole_lines(self, keys: str) -> Iterator["InputLine"]:
        """Megabytes of them may come at once, so no Python code runs for each."""
        texts = keys.replace("\r", "\n").split("\n")[:-1]
        fields = zip(texts, map(str.isprintable, texts), repeat(self.owner), repeat(self.at_shell))
        return map(tuple.__new__, repeat(InputLine), fields)
