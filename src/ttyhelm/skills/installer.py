"""Copies the Skills to where agents look. A digest beside each copy tells our text from the user's."""

import hashlib
import os
from pathlib import Path
from typing import Literal

from ttyhelm.api.errors import StorageFailed
from ttyhelm.api.record import Record
from ttyhelm.skills import shipped_skills

DIGEST_FILE = ".ttyhelm-sha256"

CopyState = Literal["installed", "updated", "unchanged", "kept"]


class Copy(Record):
    name: str
    path: str
    state: CopyState


def project_folders(root: Path) -> list[Path]:
    """Claude Code reads the first. Codex, Gemini CLI and opencode read the second."""
    return [root / ".claude/skills", root / ".agents/skills"]


def user_folders() -> list[Path]:
    claude, others = project_folders(Path.home())
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    return [Path(moved, "skills") if moved else claude, others]


def install_skills(folders: list[Path]) -> list[Copy]:
    copies = []
    for folder in folders:
        for name, source in shipped_skills().items():
            path = folder / name / source.name
            try:
                copies.append(Copy(name=name, path=str(path), state=_install(source.read_bytes(), path)))
            except OSError as error:
                hint = "make that folder writable, or choose another with --dir"
                raise StorageFailed(f"cannot write {path}: {error.strerror}", hint) from None
    return copies


def _install(text: bytes, path: Path) -> CopyState:
    digest_file = path.with_name(DIGEST_FILE)
    if path.is_symlink():  # we make no links
        return "kept"
    present = path.read_bytes() if path.exists() else None
    recorded = digest_file.read_bytes() if digest_file.exists() else None
    if present is not None and present != text and _digest(present) != recorded:
        return "kept"
    if present != text:
        _replace(path, text)
    if recorded != _digest(text):
        _replace(digest_file, _digest(text))
    return "installed" if present is None else "unchanged" if present == text else "updated"


def _digest(text: bytes) -> bytes:
    return f"{hashlib.sha256(text).hexdigest()}\n".encode()


def _replace(path: Path, content: bytes) -> None:
    """Half a file would pass for the user's edit, and never be mended."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
