"""Finds a dialog on the screen: a menu, a row of buttons, or a question that is answered by typing."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from ttyhelm.api.errors import BadRequest
from ttyhelm.crew.roster import Member
from ttyhelm.crew.snapshot import Composer, PaneSnapshot, squeeze

_HIGHLIGHT = re.compile(r" *[❯›>●▶►▸→➤➜◉] +(?=\S)")
_NUMBER = re.compile(r"[ ○◯]*(\d{1,2})[.)] +(?=\S)")
_BORDER = re.compile(r"^ *[│┃]|[│┃]$")
_NEW_BOX = re.compile(r" *[╭┌]─")
_RULE = re.compile(r" *[╭┌]?[─━]{3}")
_QUESTION = re.compile(
    r"(?P<question>.*?) *(?:(?P<words>\(Y\)es/\(N\)o[^\[]*?)(?: \[(?P<default>.*)\])?"
    r"|[\[(](?P<yes>y(?:es)?)/(?P<no>no?)[\])])[:?]? *(?P<typed>\w*)",
    re.IGNORECASE,
)
_QUESTION_ROWS = 12


@dataclass(frozen=True)
class Dialog:
    """A question on a member's screen, with its options and the way to choose one."""

    kind: Literal["menu", "buttons", "typed"]
    question: str
    options: tuple[str, ...]
    highlight: int | None  # what Enter would choose
    keys: tuple[str, ...] = ()  # what to type for each option
    below: str = field(default="", compare=False)  # the text under a menu

    def is_left_from(self, answered: "Dialog | None") -> bool:
        """Many programs leave a menu standing once it is answered, and print on under it."""
        if not answered or (self.options, self.highlight) != (answered.options, answered.highlight):
            return False
        return self.below != answered.below and self.below.startswith(answered.below)

    def find(self, wanted: str) -> int:
        """By label, the start of a label, or number. A word from the middle could be "Don't trust"."""
        wanted = wanted.strip().casefold()
        labels = [option.casefold() for option in self.options]
        exact = [index for index, label in enumerate(labels) if label == wanted]
        numbered = [index for index in range(len(labels)) if str(index + 1) == wanted]
        starting = [index for index, label in enumerate(labels) if wanted and label.startswith(wanted)]
        if len(found := exact or numbered or starting) != 1:
            problem = "fits several options" if found else "is not an option"
            raise BadRequest(f"{wanted!r} {problem}", f"give one of: {' | '.join(self.options)}")
        return found[0]


def find_dialog(
    member: Member, snapshot: PaneSnapshot, composer: Composer | None, message: str
) -> Dialog | None:
    """`message` is the latest that we typed: a list in it is no menu."""
    if composer and member.composer and not composer.draft:
        return None
    rows = [_BORDER.sub(lambda border: " " * len(border[0]), line).rstrip() for line in snapshot.lines]
    if dialog := _buttons(member, snapshot, rows) or (None if composer else _typed_question(snapshot)):
        return dialog
    # What stands above a composer is history, unless the "composer" is a menu's highlight.
    for row in reversed(range(composer.row if composer else 0, len(rows))):
        if found := _menu(rows, row):
            dialog, text = found
            if any(map(_NEW_BOX.match, snapshot.lines[row:])):  # Enter would go to what is in there
                return None
            in_draft = composer and member.composer and text in squeeze(message)
            is_ours = dialog.highlight == 0 and (in_draft or squeeze(message).startswith(text))
            return None if is_ours else dialog
    return None


def _menu(rows: list[str], highlighted: int) -> tuple[Dialog, str] | None:
    """The menu around a highlighted row, and its squeezed text."""
    if not (mark := _HIGHLIGHT.match(rows[highlighted])):
        return None
    column = mark.end()
    rows = [*rows[:highlighted], " " * column + rows[highlighted][column:], *rows[highlighted + 1 :]]
    numbered = _NUMBER.match(rows[highlighted])

    def belongs(row: int) -> bool:
        return 0 <= row < len(rows) and len(rows[row]) > column and not rows[row][:column].strip(" ○◯")

    first = last = highlighted
    while belongs(first - 1):
        first -= 1
    while belongs(last + 1):
        last += 1
    block = {row: re.split(r"(?<=\S) {3,}", rows[row][column:])[0] for row in range(first, last + 1)}
    if numbered:
        labels = {row: text[found.end() :] for row, text in block.items() if (found := _NUMBER.match(text))}
    else:
        labels = {row: text for row, text in block.items() if text[0] != " " and text[-1] not in "?:"}
    if len(labels) < 2 or highlighted not in labels:
        return None
    question = _question_above(rows, min(labels))
    below = squeeze("".join(rows[max(labels) + 1 :]))
    dialog = Dialog("menu", question, tuple(labels.values()), list(labels).index(highlighted), below=below)
    return dialog, squeeze("".join(block.values()))


def _buttons(member: Member, snapshot: PaneSnapshot, rows: list[str]) -> Dialog | None:
    """The highlighted button is the one whose colours no other button has, nor the gaps between them."""
    for row, line in enumerate(snapshot.lines if member.buttons else []):
        if found := re.search(member.buttons, line):
            start, end = found.span(found.lastgroup or 0)
            buttons = list(re.compile(r"\S+(?: \S+)*").finditer(line, start, end))
            looks = [(cell.style.background, "inverse" in cell.style.flags) for cell in snapshot.cells(row)]
            seen = Counter(looks[start:])
            odd = [
                index for index, each in enumerate(buttons) if seen[looks[each.start()]] <= len(each[0]) + 2
            ]
            labels = tuple(button[0] for button in buttons)
            return Dialog("buttons", _question_above(rows, row), labels, odd[0] if len(odd) == 1 else None)
    return None


def _typed_question(snapshot: PaneSnapshot) -> Dialog | None:
    asked = _QUESTION.fullmatch(snapshot.before_cursor)
    if not asked and snapshot.row:  # it may have wrapped
        joined = snapshot.lines[snapshot.row - 1] + snapshot.before_cursor
        asked = _QUESTION.fullmatch(joined) if snapshot.before_cursor.rstrip().endswith(":") else None
    if not asked:
        return None
    if asked["words"]:
        options = tuple(re.sub(r"[():]", "", word).strip() for word in asked["words"].split("/"))
        keys, default = tuple(option[0].lower() for option in options), asked["default"] or ""
    else:
        options, keys = ("Yes", "No"), (asked["yes"].lower(), asked["no"].lower())
        default = next((key for key in (asked["yes"], asked["no"]) if key[0].isupper()), "")
    chosen = (asked["typed"] or default)[:1].lower()
    highlight = next((index for index, key in enumerate(keys) if key[0] == chosen), None)
    above = snapshot.lines[snapshot.row - 1].strip() if snapshot.row else ""
    question = f"{above}\n{asked['question']}".strip()
    return Dialog("typed", question, options, highlight, keys)


def _question_above(rows: list[str], first_option: int) -> str:
    above = rows[max(0, first_option - _QUESTION_ROWS) : first_option]
    start = max((index + 1 for index, row in enumerate(above) if _RULE.match(row)), default=0)
    return "\n".join(row.strip() for row in above[start:] if re.search(r"\w", row))
