"""Key names and text, turned into the bytes that xterm sends for them."""

import difflib
import re
from collections.abc import Sequence

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest

# xterm reports modifiers as one plus the sum of these.
_SHIFT, _ALT, _CTRL = 1, 2, 4
_MODIFIER = re.compile(r"(ctrl|control|ctl|c|alt|meta|option|m|a|shift|s)[-+](?=.)|\^(?=.)", re.I | re.ASCII)
_MODIFIER_BY_INITIAL = {"c": _CTRL, "^": _CTRL, "a": _ALT, "m": _ALT, "o": _ALT, "s": _SHIFT}

_CHARACTER_KEYS = {"Enter": "\r", "Tab": "\t", "Space": " ", "Backspace": "\x7f", "Escape": "\x1b"}
_CURSOR_KEYS = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
_KEYPAD_FUNCTION_KEYS = {"F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
_NUMBERED_KEYS = {"Insert": 2, "Delete": 3, "PageUp": 5, "PageDown": 6}
_NUMBERED_KEYS |= {"F5": 15, "F6": 17, "F7": 18, "F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24}
_ALIASES = {
    "Enter": "return ret cr",
    "Space": "spc",
    "Backspace": "bspace bs",
    "Escape": "esc",
    "BackTab": "btab",
    "Up": "arrowup",
    "Down": "arrowdown",
    "Right": "arrowright",
    "Left": "arrowleft",
    "Insert": "ins ic",
    "Delete": "del dc",
    "PageUp": "pgup ppage prior",
    "PageDown": "pgdn pgdown npage next",
}
_NAMES = {
    spelling: name
    for name in (*_CHARACTER_KEYS, *_CURSOR_KEYS, *_KEYPAD_FUNCTION_KEYS, *_NUMBERED_KEYS, "BackTab")
    for spelling in (name.lower(), *_ALIASES.get(name, "").split())
}
_WITH_CTRL = {chr(code): chr(code & 0x1F) for code in range(ord("@"), ord("~") + 1)}
_WITH_CTRL |= dict(zip(" 2345678/-?", "\0\0\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x1f\x7f", strict=True))
_WITH_CTRL |= {"\x7f": "\b", "\r": "\r", "\t": "\t", "\x1b": "\x1b"}

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_REPORTS = re.compile(rb"(?:\x1b\[(?:[IO]|<?\d+;\d+;\d+[Mm]|M...))+", re.DOTALL)


def is_report(keys: bytes) -> bool:
    """Whether it only tells of the mouse or of the window's focus."""
    return _REPORTS.fullmatch(keys) is not None


def encode_keys(names: Sequence[str], *, application_cursor: bool) -> bytes:
    """The bytes for keys such as `C-x` or `Enter`. One item may hold several names, with spaces between."""
    words = (word for item in names for word in item.split() or [item])
    return _encode("".join(_key(word, application_cursor) for word in words))


def encode_text(text: str, *, bracketed_paste: bool) -> bytes:
    """The bytes for typing one line or pasting several. A final newline presses Enter."""
    typed = text.replace("\r\n", "\r").replace("\n", "\r")
    body = typed.removesuffix("\r")
    if bracketed_paste and "\r" in body:
        pasted = body.replace(_PASTE_END, "\N{SYMBOL FOR ESCAPE}[201~")
        typed = _PASTE_START + pasted + _PASTE_END + typed[len(body) :]
    return _encode(typed)


def _key(word: str, application_cursor: bool) -> str:
    modifiers, rest = 0, word
    while prefix := _MODIFIER.match(rest):
        modifiers |= _MODIFIER_BY_INITIAL[prefix[0][0].lower()]
        rest = rest[prefix.end() :]
    if len(rest) == 1:
        return _character(word, rest, modifiers)
    name = _NAMES.get(re.sub(r"(?<=\w)[-_](?=\w)", "", rest.lower()))
    if name is None:
        raise _unknown(word, rest)
    if name == "BackTab" or (name == "Tab" and modifiers & _SHIFT):
        return "\x1b\x1b[Z" if modifiers & _ALT else "\x1b[Z"
    if name in _CHARACTER_KEYS:
        return _character(word, _CHARACTER_KEYS[name], modifiers)
    if name in _NUMBERED_KEYS:
        number = _NUMBERED_KEYS[name]
        return f"\x1b[{number};{modifiers + 1}~" if modifiers else f"\x1b[{number}~"
    final = _CURSOR_KEYS.get(name) or _KEYPAD_FUNCTION_KEYS[name]
    if modifiers:
        return f"\x1b[1;{modifiers + 1}{final}"
    return f"\x1b[{final}" if name in _CURSOR_KEYS and not application_cursor else f"\x1bO{final}"


def _character(word: str, character: str, modifiers: int) -> str:
    if modifiers & _SHIFT:
        if character.isprintable() and character != " " and not character.isalpha():
            raise BadRequest(f"{word!r} depends on the keyboard layout", "name the shifted character itself")
        character = character.upper()
    if modifiers & _CTRL:
        if character not in _WITH_CTRL:
            raise BadRequest(
                f"a terminal has no code for {word!r}", "Ctrl goes with a letter, Space or one of @[\\]^_/?"
            )
        character = _WITH_CTRL[character]
    return "\x1b" + character if modifiers & _ALT else character


def _unknown(word: str, rest: str) -> BadRequest:
    nearest = difflib.get_close_matches(rest.lower(), _NAMES, n=1, cutoff=0)[0]
    suggestion = word.removesuffix(rest) + _NAMES[nearest]
    return BadRequest(
        f"unknown key {word!r}", f"the nearest name is {suggestion}; to type text, use " + step("send")
    )


def _encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        raise BadRequest(
            f"the text holds a lone surrogate, {text[error.start]!r}", "send whole Unicode characters"
        ) from None
