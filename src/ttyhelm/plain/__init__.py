"""Terminal output as a person would read it: lines of text, with redraws resolved and no escapes.

Most output never moves the cursor. So sequences that leave the text alone are removed in bulk, whole
lines pass straight through, and only the lines that the cursor moves in are laid out in cells.
"""

from ttyhelm.plain.sequences import undo_crlf, whole_prefix
from ttyhelm.plain.text import PlainText, plain

__all__ = ["PlainText", "plain", "undo_crlf", "whole_prefix"]
