"""Where ttyhelm keeps its files. Every command imports this, so it leaves out platformdirs (10 ms)."""

import _thread
import json
import os
import stat
import sys
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.errors import BadConfig, NotFound

MAX_SOCKET_DIRECTORY = 88  # a socket's whole path may have 103 bytes on macOS, 107 on Linux
SESSION_VARIABLE = "TTYHELM_SESSION_ID"  # marks a session's processes, even those that leave its terminal
XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
_UMASK_LOCK = _thread.allocate_lock()  # `threading` is slow to import


class Home:
    """One user's config, state and daemon."""

    def __init__(self, config: Path, state: Path) -> None:
        self.config = config
        self.state = state
        self.runtime = state / "run"
        if len(bytes(self.runtime)) > MAX_SOCKET_DIRECTORY:
            # Not $TMPDIR: it may be as long, and two callers with different values must still meet.
            digest = f"{zlib.crc32(bytes(state)):08x}{zlib.adler32(bytes(state)):08x}"
            self.runtime = Path(f"/tmp/ttyhelm-{os.getuid()}-{digest}")
        self.socket = self.runtime / "daemon.sock"

    @classmethod
    def from_environment(cls) -> "Home":
        if chosen := os.environ.get("WT_HOME"):
            root = Path(chosen).expanduser().resolve()
            return cls(root, root / "state")
        if sys.platform == "darwin":
            root = Path.home() / "Library/Application Support/ttyhelm"
            return cls(root, root / "state")
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        return cls(Path(config, "ttyhelm"), Path(state, "ttyhelm"))

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def keeper_socket(self) -> Path:
        return self.runtime / "keeper.sock"

    @property
    def daemon_lock(self) -> Path:
        """Locked for as long as a daemon lives."""
        return self.state / "daemon.lock"

    @property
    def daemon_log(self) -> Path:
        return self.state / "daemon.log"

    def create(self) -> None:
        try:
            for directory in self.state, self.runtime:
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            hint = "set WT_HOME to a directory that you can write"
            raise BadConfig(f"cannot create {error.filename}: {error.strerror}", hint) from None
        self.check_private()

    def check_private(self) -> None:
        """Whoever can reach the socket's directory can run commands as us, or pose as our daemon."""
        found = self.runtime.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            raise BadConfig(f"{self.runtime} is not private to you", "remove it, or make it yours and 0700")


def current_umask() -> int:
    """The process's umask.

    Where /proc does not tell, it can be read only by setting it. A file that another thread makes meanwhile
    is private.
    """
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_bytes().split(b"\nUmask:")[1].split()[0], 8)
    with _UMASK_LOCK:
        os.umask(umask := os.umask(0o077))
    return umask


def folders_record() -> Path:
    """The file that says where the user's shell has those folders. No variable but HOME can move it."""
    return Path.home() / ".local/state/ttyhelm/folders.json"


def recorded_folders() -> dict[str, str] | None:
    with suppress(OSError, ValueError, AttributeError):
        stored = json.loads(folders_record().read_bytes())
        return {name: str(stored[name]) for name in XDG_VARIABLES if stored.get(name)}
    return None


def outside_sessions(env: Mapping[str, str]) -> dict[str, str]:
    """A caller's variables, for a program that must not be stopped with the session that the caller is in."""
    return {name: value for name, value in env.items() if name != SESSION_VARIABLE}


def record_folders() -> None:
    """Keeps the record up to date, for an MCP server that is not given the variables."""
    if sys.platform == "darwin" or os.environ.get("WT_HOME") or SESSION_VARIABLE in os.environ:
        return
    folders = {name: os.environ[name] for name in XDG_VARIABLES if os.environ.get(name)}
    recorded = recorded_folders()
    # Without the variables this may be cron. Only a terminal shows that the user has dropped them.
    if folders == recorded or (recorded and not folders and not os.isatty(0)):
        return
    with suppress(OSError):
        (record := folders_record()).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (draft := record.with_suffix(f".{os.getpid()}")).write_text(json.dumps(folders))
        draft.replace(record)


def current_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise NotFound("the current directory has been deleted", "change to one that exists") from None


def workspace_of(directory: Path) -> Path:
    """The git root above a directory, else the directory itself."""
    return next((place for place in (directory, *directory.parents) if (place / ".git").exists()), directory)
