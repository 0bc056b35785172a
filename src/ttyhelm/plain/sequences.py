"""Decodes output, and removes from it all but the text and the sequences that edit the text.

Every `wt run` imports this module, so patterns are compiled on first use, by `re`'s own cache.
"""

import codecs
import re

_LOOK_BACK = 1 << 13
_TITLE_LIMIT = 4096

# What follows ESC. None of these can hold another ESC, so an unfinished one starts at the last.
_STRING = r"[\]k][^\x07\x18\x1a\x1b]*|[PX^_][^\x18\x1a\x1b]*"
_CSI_START, _OTHER_START = r"\[[ -?]{0,256}", r"[ -/]{0,8}"
_SWITCH = r"\[\?(?:[0-9]{1,4};){0,8}(?:1049|1047|47)(?:;[0-9]{1,4}){0,8}[hl]|c"
_MODE = r"\[(?:(?:[0-9]{1,4};){0,8}4|\?(?:[0-9]{1,4};){0,8}[67])(?:;[0-9]{1,4}){0,8}[hl]|\[!p"
_SETTINGS = rf"\x1b(?:\[[0-9]{{0,32}}(?:;[0-9]{{0,32}})?r|{_MODE})"
# Ghostty ignores a sequence with more parameters than it takes.
_MOVE = r"\[[0-9]{0,32}(?:[@A-MPSTXZ`abdefjkru]|;[0-9]{0,32}[Hfr])|\[s|\[\?1048[hl]|[78DEM]"
# Protected cells, the test pattern, restored modes, and modes for width, reverse wrap and side margins.
_UNFOLLOWED = r"V|#8|\[\?[67]r|\[\?(?:[0-9]{1,4};){0,8}(?:40|45|69|1045)(?:;[0-9]{1,4}){0,8}h"
_EDIT = rf"{_MOVE}|{_SWITCH}|{_MODE}|{_UNFOLLOWED}"

_UNFINISHED = rf"\x1b(?:(?P<string>{_STRING})|{_CSI_START}|{_OTHER_START})"
_INERT = rf"\x1b(?:\[[0-9;]{{0,256}}m|(?!{_EDIT})(?:{_STRING}|{_CSI_START}[@-~]?|{_OTHER_START}[0-~]?))"
# A string with a newline, and what ends it other than its terminator. An ESC at the end may yet be that.
_CUT_STRING = (
    r"\x1b(?:[\]k][^\x07\x18\x1a\x1b\n]*\n[^\x07\x18\x1a\x1b]*|[PX^_][^\x18\x1a\x1b\n]*\n[^\x18\x1a\x1b]*)"
    r"(?:[\x18\x1a]|(?=\x1b[^\\])|(?P<undecided>\x1b\Z))"
)
_STRAY = r"[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f-\x9f]+"
# Deleting these leaves nothing of most output. 0xC2 starts the C1 controls in UTF-8.
_NEVER_STRAY = (
    b"\b\t\n\r\x1b" + bytes(range(0x20, 0x7F)) + bytes(range(0x80, 0xC2)) + bytes(range(0xC3, 0x100))
)
_UNFINISHED_CHARACTER = rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z"
_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"

EDITS = rf"(\r|\x08|\x1b(?:{_EDIT}))"
SCREEN_SWITCHES = rf"(\x1b(?:{_SWITCH}))"  # one that ends in "h" opens the alternate screen


def whole_prefix(data: bytes) -> int:
    """The length of the longest prefix that ends neither inside a character or sequence, nor on a CR."""
    tail = data[-_LOOK_BACK:]
    start = len(data) - len(tail)
    while True:
        tail = tail.rstrip(b"\r")
        escape = tail.rfind(b"\x1b")
        if escape >= 0 and re.fullmatch(_UNFINISHED.encode(), tail[escape:]):
            tail = tail[:escape]
        elif character := re.search(_UNFINISHED_CHARACTER, tail[-3:]):
            tail = tail[: -len(character[0])]
        else:
            return start + len(tail)


def undo_crlf(data: bytes) -> bytes:
    """Turns each CRLF back into LF.

    Most output has no CR of its own, and two searches for one byte take a quarter of one for two.
    """
    bare = data.replace(b"\r", b"")
    return bare if bare.replace(b"\n", b"\r\n") == data else data.replace(b"\r\n", b"\n")


def unfinished_sequence(data: bytes) -> bytes:
    """The sequence that `data` ends inside, if any. Of a string, only its first two bytes."""
    found = re.fullmatch(_UNFINISHED.encode(), data[max(data.rfind(b"\x1b"), 0) :])
    return b"" if not found else found[0][:2] if found["string"] else found[0]


def lasting_settings(data: bytes) -> bytes:
    """Sequences that set the scroll region and the modes as `data` leaves them, and move no cursor."""
    latest: dict[str, str] = {}
    for found in re.findall(_SETTINGS.encode(), data.replace(b"\x1bc", b"\x1b[!p")):
        sequence = found.decode()
        kind = "region" if sequence.endswith("r") else sequence
        if sequence.endswith("p"):
            latest.clear()
        latest.pop(kind, None)
        latest[kind] = sequence
    return "".join(_in_place(each) if kind == "region" else each for kind, each in latest.items()).encode()


def star_out(data: bytes) -> bytes:
    """Replaces each character of the text with a star, and keeps the sequences and control characters."""
    sequence = rf"\x1b(?:{_STRING}|{_CSI_START}[@-~]?|{_OTHER_START}[0-~]?)"
    pattern = rf"({sequence})|([ -~\xc0-\xff])|[\x80-\xbf]".encode()
    return re.sub(pattern, lambda found: b"*" if found[2] else found[1] or b"", data)


class SequenceFilter:
    """Turns a stream of bytes into text and edits, with the same effect however it is split.

    In the text, LF stands for a CRLF, and VT for a line feed that keeps the column.
    """

    def __init__(self, encoding: str, *, keep_alt_screen: bool) -> None:
        self._new_decoder = codecs.getincrementaldecoder(encoding)
        self._decoder = self._new_decoder("replace")
        self._is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._keep_alt_screen = keep_alt_screen
        self._held = ""  # an unfinished sequence; of a payload, only how it began
        self._in_payload = False
        self._on_alt_screen = False
        self._alt_screen_has_text = False
        self._awaits_terminator = False
        self.cursor_hidden = False
        self._swallowed = False  # text was taken for part of a string or full screen that was never closed
        self.replaced = False  # bytes that the encoding does not have became U+FFFD

    def may_have_swallowed_text(self, *, ended: bool) -> bool:
        """Whether a string or full screen was cut off, or the output `ended` in one."""
        return self._swallowed or (ended and (self._in_payload or self._on_alt_screen))

    def feed(self, data: bytes, *, final: bool = False) -> str:
        """With `final`, half a character is replaced, and half a sequence dropped."""
        bare = data.replace(b"\r", b"")
        has_only_crlf = bare.replace(b"\n", b"\r\n") == data  # the quick way, as in `undo_crlf`
        data = bare if has_only_crlf else data
        text, replaced = self._decode(data, final)
        strays = not self._is_utf8 or data.translate(None, _NEVER_STRAY) or "\x80" <= text[:1] <= "\x9f"
        text = self._without_inert_sequences(text)
        if final:
            # A short title that never ended was a slip, and the lines after it are output.
            after_title = "" if self._in_payload else "".join(self._held.partition("\n")[1:])
            text, strays, self._held = text + after_title, True, ""
        if not self._keep_alt_screen:
            text = self._without_alt_screen(text)
        if strays:
            text = re.sub(_STRAY, "", text).replace("\f", "\v")
        self.replaced |= replaced and "\ufffd" in text
        if has_only_crlf:
            return text
        # A program's own CRLF comes with a second CR, which would make each line one with an edit.
        return text.replace("\n", "\v").replace("\r\v", "\n").replace("\r\n", "\n")

    def _decode(self, data: bytes, final: bool) -> tuple[str, bool]:
        """The text, and whether any U+FFFD in it is ours rather than the program's."""
        state = self._decoder.getstate()
        text = self._decoder.decode(data, final)
        if self.replaced or "\ufffd" not in text:
            return text, False
        skipping = self._new_decoder("ignore")
        skipping.setstate(state)
        return text, len(skipping.decode(data, final)) != len(text)

    def _without_inert_sequences(self, text: str) -> str:
        text, self._held = self._held + text, ""
        escape = text.rfind("\x1b")
        if escape < 0:
            return text
        self._note_cut_string(text)
        was_in_payload, self._in_payload = self._in_payload and not escape, False
        if unfinished := re.fullmatch(_UNFINISHED, text[escape:]):
            text, self._held = text[:escape], unfinished[0]
            if string := unfinished["string"]:
                self._in_payload = was_in_payload or string[0] not in "]k" or len(string) > _TITLE_LIMIT
                if self._in_payload:
                    self._held = self._held[:2] + "\n" * ("\n" in string)
        hidden, shown = text.rfind(_HIDE_CURSOR), text.rfind(_SHOW_CURSOR)
        if hidden != shown:
            self.cursor_hidden = hidden > shown
        return re.sub(_INERT, "", text)

    def _note_cut_string(self, text: str) -> None:
        if self._awaits_terminator and len(text) > 1:
            self._awaits_terminator = False
            self._swallowed |= text[1] != "\\"
        if not self._swallowed and (cut := re.search(_CUT_STRING, text)):
            self._awaits_terminator = bool(cut["undecided"])
            self._swallowed = not cut["undecided"]

    def _without_alt_screen(self, text: str) -> str:
        if "\x1b" not in text and (self._alt_screen_has_text or not self._on_alt_screen):
            return "" if self._on_alt_screen else text
        kept = []
        for index, part in enumerate(re.split(SCREEN_SWITCHES, text)):
            if index % 2:
                # Unless the screen is closed, its program may have died, and the text be of later ones.
                self._swallowed |= self._alt_screen_has_text and not part.endswith("l")
                kept.append(_cursor_effect(part, self._on_alt_screen))
                self._on_alt_screen, self._alt_screen_has_text = part.endswith("h"), False
            elif self._on_alt_screen:
                self._alt_screen_has_text = self._alt_screen_has_text or _has_text(part)
                kept += map(_in_place, re.findall(_SETTINGS, part))  # they hold for both screens
            else:
                kept.append(part)
        return "".join(kept)


def _has_text(edited: str) -> bool:
    return bool(re.sub(rf"{EDITS}|{_STRAY}", "", edited).strip())


def _cursor_effect(switch: str, on_alt_screen: bool) -> str:
    """What a switch of screens does to the main screen's cursor, as an edit."""
    if "1049" in switch:
        return "\x1b8" if switch.endswith("l") else "" if on_alt_screen else "\x1b7"
    return switch if switch.endswith("c") or (on_alt_screen and switch.endswith("l")) else ""


def _in_place(sequence: str) -> str:
    """The sequence, made so that it leaves the cursor where it is."""
    return f"\x1b7{sequence}\x1b8"
