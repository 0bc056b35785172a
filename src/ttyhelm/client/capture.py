"""Evidence of one run, in three files: X.raw.log, X.plain and X.snapshot.json."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ttyhelm.api.errors import BadRequest, StorageFailed
from ttyhelm.api.results import Snapshot
from ttyhelm.client.link import Listener, Size
from ttyhelm.client.text_reader import TextReader
from ttyhelm.plain import undo_crlf


class Capture(Listener):
    """The files in which a run's evidence is saved.

    Opened before the command runs, but an earlier capture is replaced only once it does.
    """

    def __init__(self, path: Path, *, append: bool) -> None:
        stem = str(path).removesuffix(".log").removesuffix(".raw")
        paths = [path, Path(f"{stem}.plain"), Path(f"{stem}.snapshot.json")]
        self._append = append
        self._reader: TextReader | None = None
        self._unsettled = 0  # bytes at the end of X.plain
        self._files: list[BinaryIO] = []
        self._created: list[Path] = []
        self.begun = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            for each in paths:
                is_new = not each.exists()
                self._files.append(each.open("ab"))
                self._created += [each] * is_new
        except OSError as error:
            self.close(None)
            message = f"cannot write the capture {error.filename}: {error.strerror}"
            raise BadRequest(message, "choose another path; the command did not run") from None

    def lead_in(self, earlier: bytes, size: Size) -> None:
        self._reader = TextReader(*size, earlier)

    def output(self, run: str, offset: int, output: bytes, size: Size, crlf: bool) -> None:
        reader = self._reader = self._reader or TextReader(*size)
        reader.text.resize(*size)
        raw, text, _ = self._files
        with _storing():
            if not self.begun and not self._append:
                raw.truncate(0)
                text.truncate(0)
            self.begun = True
            raw.write(undo_crlf(output) if crlf else output)
            raw.flush()
            self._write_text(reader.feed(output), reader.unsettled_lines())

    def close(self, snapshot: Snapshot | None) -> None:
        with _storing():
            if self.begun and self._reader:
                *_, screen = self._files
                self._write_text(self._reader.finish(), b"")
                screen.truncate(0)
                screen.write(
                    json.dumps(snapshot and snapshot.as_dict(), ensure_ascii=False, indent=1).encode()
                )
            else:
                for path in self._created:
                    path.unlink()
            for file in self._files:
                file.close()

    def _write_text(self, settled: bytes, unsettled: bytes) -> None:
        """Keeps X.plain up to date, by writing its unsettled end anew."""
        _, text, _ = self._files
        if self._unsettled:
            text.truncate(max(text.seek(0, os.SEEK_END) - self._unsettled, 0))
        text.write(settled + unsettled)
        text.flush()
        self._unsettled = len(unsettled)


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "the command was started: `wt wait --done` has its status, and `wt output` its output"
        raise StorageFailed(f"cannot write the capture: {error.strerror}", hint) from None
