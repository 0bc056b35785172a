"""Encodes a click in the mouse mode and format that a terminal's program has asked for."""

from typing import Any

from ttyhelm.terminal.ghostty.binding import call_out, check, ffi, init_sized, lib

_LONGEST_REPORT = 64


def encode_click(handle: Any, cell: tuple[int, int], size: tuple[int, int], pixels: tuple[int, int]) -> bytes:
    """A press and a release of the left button. It is empty if the program's mode cannot report it."""
    encoder = call_out("GhosttyMouseEncoder", lib.ghostty_mouse_encoder_new, ffi.NULL)
    event = call_out("GhosttyMouseEvent", lib.ghostty_mouse_event_new, ffi.NULL)
    try:
        area = init_sized("GhosttyMouseEncoderSize")
        area.cell_width, area.cell_height = width, height = pixels
        area.screen_width, area.screen_height = size[0] * width, size[1] * height
        lib.ghostty_mouse_encoder_setopt_from_terminal(encoder, handle)
        lib.ghostty_mouse_encoder_setopt(encoder, lib.GHOSTTY_MOUSE_ENCODER_OPT_SIZE, area)
        lib.ghostty_mouse_event_set_button(event, lib.GHOSTTY_MOUSE_BUTTON_LEFT)
        lib.ghostty_mouse_event_set_position(event, ((cell[0] + 0.5) * width, (cell[1] + 0.5) * height))
        actions = lib.GHOSTTY_MOUSE_ACTION_PRESS, lib.GHOSTTY_MOUSE_ACTION_RELEASE
        return b"".join(_report(encoder, event, action) for action in actions)
    finally:
        lib.ghostty_mouse_event_free(event)
        lib.ghostty_mouse_encoder_free(encoder)


def _report(encoder: Any, event: Any, action: int) -> bytes:
    lib.ghostty_mouse_event_set_action(event, action)
    report, length = ffi.new("char[]", _LONGEST_REPORT), ffi.new("size_t*")
    check(lib.ghostty_mouse_encoder_encode(encoder, event, report, len(report), length), "mouse")
    return bytes(ffi.buffer(report, length[0]))
