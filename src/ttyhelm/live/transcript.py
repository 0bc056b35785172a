"""A run's output as plain text, read piece by piece."""

from ttyhelm.live.console import Console
from ttyhelm.live.operations import Run
from ttyhelm.plain import PlainText
from ttyhelm.plain.delivery import Given

MAX_CHARACTERS = 1024 * 1024
READ_BYTES = 256 * 1024  # rendering more at once would hold up other sessions


class Transcript:
    """A run's output as plain text: the finished `lines` not yet taken, and the cursor's line, `pending`.

    `lines` is for searching, and has every line that was ever drawn. What is taken has only last frames.
    """

    def __init__(self, console: Console, run: Run, offset: int = 0, before_cursor: str = "") -> None:
        self._console = console
        self._run = run
        self._offset = self.line_start = offset  # the latter is where `pending` starts
        self._plain = PlainText(cols=console.screen.size[0])
        self.lines = self._plain.feed(before_cursor.encode())
        self._shown, self._given = PlainText(*console.screen.size), Given()
        self._settled = self._shown.feed(before_cursor.encode())
        self.truncated = False

    @property
    def pending(self) -> str:
        return self._plain.pending

    @property
    def replaced(self) -> bool:
        """Whether any bytes so far were no text, and became U+FFFD."""
        return self._shown.filter.replaced

    def advance(self) -> bool:
        """Reads some more, and says whether there is yet more."""
        run = self._run
        if run.start is None:
            return False
        offset, end = max(self._offset, run.start), self._console.offset if run.end is None else run.end
        if offset < end:
            found, data = self._console.journal.output.read(offset, min(end, offset + READ_BYTES))
            self._offset = found + len(data)
            self.line_start = found + data.rindex(b"\n") + 1 if b"\n" in data else self.line_start
            self.lines += self._plain.feed(data)
            self.truncated |= found > offset or len(self.lines) > MAX_CHARACTERS
            self.lines = self.lines[-MAX_CHARACTERS:]
            self._shown.resize(*self._console.screen.size)
            self._settled = (self._settled + self._given.settle(self._shown.feed(data)))[-MAX_CHARACTERS:]
        return offset < end and self._offset < end

    def take(self) -> tuple[str, bool]:
        """The finished lines, and whether some before them were dropped."""
        truncated, self.truncated = self.truncated, False
        return self.take_lines(), truncated

    def take_lines(self) -> str:
        """The finished lines as a person sees them. One that was taken and has been redrawn comes again."""
        taken = self._settled + self._given.offer(self._shown.window.text()[0])
        self.lines = self._settled = ""
        return taken[-MAX_CHARACTERS:]
