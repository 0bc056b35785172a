"""Renders a model's Markdown as it streams, a block at a time."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment, Segments

_INDENT = "  "
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])  # keeps `List<T>`
_MAY_BEGIN_A_BLOCK = re.compile(r"\n\n+[^\n]*\n\Z")


class MarkdownStream:
    """`harmless` is applied again after parsing, since an entity such as `&#13;` becomes its character."""

    def __init__(self, harmless: Callable[[str], str]) -> None:
        self._harmless = harmless
        self._console = Console(highlight=False)
        self._pending = ""

    def add(self, piece: str) -> None:
        for line in self._harmless(piece).splitlines(keepends=True):
            self._pending += line
            if line.endswith("\n") and _MAY_BEGIN_A_BLOCK.search(self._pending[-2000:]):
                starts = [each.map[0] for each in _PARSER.parse(self._pending) if each.map and not each.level]
                if len(starts) > 1:  # all but the last are whole
                    *whole, self._pending = self._pending.split("\n", starts[-1])
                    self._print("\n".join(whole))
                    self._console.line()

    def flush(self) -> None:
        text, self._pending = self._pending, ""
        self._print(text)

    def _print(self, text: str) -> None:
        markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)  # a link shows where it leads
        markdown.parsed = _PARSER.parse(text)
        for token in (child for each in markdown.parsed for child in each.children or ()):
            token.type = token.type.replace("softbreak", "hardbreak")  # a model means its line breaks
        options = self._console.options.update_width(max(self._console.width - len(_INDENT), 20))
        lines = self._console.render_lines(markdown, options, pad=False) if text.strip() else []
        for line in lines[not Segment.get_line_length(lines[0]) :] if lines else ():
            parts = [Segment(self._harmless(each.text), each.style) for each in line]
            self._console.print(Segments([Segment(_INDENT), *parts, Segment.line()]), end="", crop=False)
