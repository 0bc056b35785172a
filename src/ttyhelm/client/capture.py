"""Evidence of one run, in three files: X.raw.log, X.plain and X.snapshot.json."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ttyhelm.api.errors import BadRequest, StorageFailed
from ttyhelm.api.results import Snapshot
from ttyhelm.plain import PlainText


class Capture:
    """The files in which a run's evidence is saved.

    Opened before the command runs, but an earlier capture is replaced only once it does.
    """

    def __init__(self, path: Path, *, append: bool) -> None:
        stem = str(path).removesuffix(".log").removesuffix(".raw")
        paths = [path, Path(f"{stem}.plain"), Path(f"{stem}.snapshot.json")]
        self._append = append
        self._text = PlainText()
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

    def add(self, data: bytes) -> None:
        raw, text, _ = self._files
        with _storing():
            if not self.begun and not self._append:
                raw.truncate(0)
                text.truncate(0)
            self.begun = True
            raw.write(data)
            text.write(self._text.feed(data).encode())
            raw.flush()
            text.flush()

    def close(self, snapshot: Snapshot | None) -> None:
        with _storing():
            if self.begun:
                _, text, screen = self._files
                text.write(self._text.flush().encode())
                screen.truncate(0)
                screen.write(
                    json.dumps(snapshot and snapshot.as_dict(), ensure_ascii=False, indent=1).encode()
                )
            else:
                for path in self._created:
                    path.unlink()
            for file in self._files:
                file.close()


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "the command was started: `wt wait --done` has its status, and `wt output` its output"
        raise StorageFailed(f"cannot write the capture: {error.strerror}", hint) from None
