"""Files that only their owner can read."""

import os
from io import FileIO
from pathlib import Path


def open_private(path: Path) -> FileIO:
    """Opens for appending and reading, unbuffered, so that a killed daemon loses nothing it wrote."""
    return FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600))


def append(file: FileIO, data: bytes) -> None:
    while data:  # on a nearly full disk a write is short, and only the next one fails
        data = data[file.write(data) :]


def replace_private(path: Path, data: bytes) -> None:
    """Replaces a file that only its owner may read. Readers see the old content or the new, never a part."""
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    with open_private(draft) as file:
        append(file, data)
    draft.replace(path)
