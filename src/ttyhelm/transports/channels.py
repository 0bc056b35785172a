"""What a transport may offer beside its terminal: further streams over the same connection."""

from typing import NamedTuple, Protocol


class Channel(Protocol):
    """An ordered, checked stream of bytes each way. It waits out a dropped connection."""

    @property
    def outcome(self) -> str:
        """Once it has ended: a program's status, negative for a signal, or why a connection failed."""

    async def read(self) -> bytes:
        """What has come since the last read; nothing once the far end has ended."""

    def write(self, data: bytes) -> None: ...

    async def drain(self, *, fully: bool = False) -> None:
        """Waits until there is room for more, or `fully` until the far side has all."""

    def finish(self) -> None:
        """Ends what we send."""

    def discard_backlog(self) -> None: ...

    def resize(self, cols: int, rows: int) -> None: ...

    def close(self) -> None:
        """Hangs up on whatever is still at the far end."""


class Location(NamedTuple):
    """Where the shell is. The stamp changes with its directory and its exported variables."""

    directory: bytes
    stamp: str
    is_current: bool  # the variables are those of a running job, and not those of the last hand-over


class Channels(Protocol):
    """Opens channels beside a shell. A program in one inherits what that shell had at a `Location`."""

    @property
    def host(self) -> str | None:
        """The name of the machine where channels lead, once there is a connection."""

    @property
    def has_own_shell(self) -> bool:
        """Whether, as far as is known, no other shell, here or on another host, has taken the terminal."""

    def handover_command(self) -> str:
        """A command by which the shell gives its variables to later channels, past the terminal."""

    async def locate(self, jobs_own: set[str]) -> Location:
        """`jobs_own` names the variables that the running job was given for itself alone."""

    def command(self, command: bytes, place: Location) -> tuple[Channel, Channel]:
        """Its stdin and stdout, and its stderr."""

    def terminal(self, command: bytes, place: Location, size: tuple[int, int]) -> Channel:
        """A line for `sh`, on a terminal of its own."""

    def tunnel(self, host: str, port: int) -> Channel: ...
