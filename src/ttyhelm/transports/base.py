"""What every transport offers."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from ttyhelm.api.advice import Notify
from ttyhelm.api.errors import Error
from ttyhelm.api.requests import TransportChoice
from ttyhelm.transports.channels import Channels


@dataclass(frozen=True, kw_only=True)
class Traits:
    text_only: bool = False  # bytes that are not UTF-8 do not survive
    answers_queries: bool = False  # the far end has a terminal of its own that answers, so we must not
    sets_size: bool = False  # the far end decides the size
    reattachable: bool = False  # the terminal outlives the daemon
    reads_slowly: bool = False  # a server's ping may wait too long behind much output, and it then hangs up


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What to start and with what. `env`, `cwd` and `umask` are the caller's, never the daemon's."""

    id: str
    program: list[str] | None
    env: dict[str, str]
    cwd: str
    cols: int
    rows: int
    notify: Notify  # tells the caller what we are waiting for
    transport: TransportChoice | None = None
    headless: bool = False
    umask: int | None = None


@dataclass(frozen=True, kw_only=True)
class Foreground:
    """The kernel's word on what holds a terminal, here or in a holder."""

    command: str
    is_shell: bool  # an interactive one
    is_relay: bool  # ssh and the like: what matters goes on beyond it, out of the kernel's sight
    is_remote: bool  # a relay that leads to another host or a container
    line_editing: bool  # the terminal hands over each key, as editors and REPLs have it
    reading: bool | None  # it waits for the terminal; None where the kernel cannot tell
    takes_keys_away: bool = False  # a remote relay has this machine's terminal as its input


class Position(NamedTuple):
    """How many bytes a terminal has delivered, and been given."""

    received: int
    typed: int


class Receiver(Protocol):
    def received(self, data: bytes) -> None: ...

    def closed(self, reason: str, exit_code: int | None = None, *, orderly: bool = False) -> None:
        """`exit_code`: only if it is certainly the far program's own. `orderly`: the far side ended it."""

    def missed(self, reason: str) -> None:
        """It is still the same terminal, but output or input may have been lost."""

    def replaced(self, reason: str) -> None:
        """From here on it may be another terminal, with another shell."""

    def connection_changed(self) -> None:
        """The transport's `outage`, or the far kernel's word, may be another now."""

    def resized(self, cols: int, rows: int) -> None:
        """For a transport that sets the size."""

    def human_typed(self, keys: bytes) -> None:
        """Someone typed at the far end's own keyboard. The keys have already reached the terminal."""


class FileApi(ABC):
    """A server's own way to its files. It only carries blocks: the shell names, checks and renames files."""

    name: ClassVar[str]
    root_variable: ClassVar[str | None] = None  # in the shell, it holds where paths start; None is /

    def serves(self, path: str) -> bool:
        return True

    @abstractmethod
    async def read(self, path: str, offset: int, size: int) -> bytes: ...

    @abstractmethod
    async def append(self, path: str, data: bytes) -> None:
        """To a file that the shell has made."""


class Transport(ABC):
    name: ClassVar[str]
    traits: ClassVar[Traits] = Traits()

    login_pending = False
    connecting = False  # it is still on its way through a gateway, so no prompt is the host's yet
    initial_size: tuple[int, int] | None = None  # columns and rows, where the far end has set them
    pid: int | None = None  # of the program, where it runs on this machine
    channels: Channels | None = None

    @property
    def leader(self) -> int | None:
        """The program's pid on its own machine, where `foreground_group` is told by that one's kernel."""
        return self.pid

    @property
    def outage(self) -> Error | None:
        """Why a terminal that is still there cannot be reached just now. Input waits meanwhile."""
        return None

    @property
    def position(self) -> Position | None:
        """Where the next daemon can go on with no byte lost or repeated, if that is possible."""
        return None

    @abstractmethod
    def start(self, receiver: Receiver) -> None:
        """Begins to deliver. Reading never pauses: some servers drop a client that stops."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Queues bytes for the terminal, in order."""

    @property
    @abstractmethod
    def backlog(self) -> int:
        """How many written bytes are still queued."""

    @abstractmethod
    def discard_backlog(self) -> None: ...

    @abstractmethod
    async def drain(self) -> None:
        """Waits until the backlog is sent, or the terminal is gone."""

    @abstractmethod
    def resize(self, cols: int, rows: int) -> None: ...

    @abstractmethod
    async def stop(self, grace: float) -> None:
        """Ends the terminal and what runs in it."""

    def handle(self) -> dict[str, Any]:
        """What a later daemon needs to find a reattachable terminal. Stored, so never a credential."""
        return {}

    def suspend(self) -> None:
        """Lets go of a reattachable terminal, leaving it as it is."""
        raise NotImplementedError

    def secure_input(self) -> None:  # noqa: B027
        """Sees to it that what was written outlives this daemon, if it can: its sender is told so next."""

    def answer_login(self, keys: bytes) -> bool:
        """Gives a person's keys to a login that asks during an outage. False if none does."""
        return False

    def is_gateway_prompt(self, line: str) -> bool:
        """Whether this is the prompt of a gateway that was passed, so that the host's shell has gone."""
        return False

    def file_api(self) -> FileApi | None:
        return None

    def foreground(self) -> Foreground | None:
        return None

    def awaits_input(self, foreground: Foreground | None) -> bool | None:
        """Whether a program has said all it had to, and reads the terminal. None if that cannot be known."""
        return None

    def local_shell(self, group: int | None) -> int | None:
        """The pid of the shell that leads `group`, or else of the one in use, if signals can reach it."""
        return None

    def stop_foreground(self, shell: int) -> Callable[[], Awaitable[None]] | None:
        """Makes that local shell abandon its line, and suspends its job. Gives a way to end that job."""
        return None

    def set_line_mode(self) -> None:
        """Undoes what a program did to a local terminal's line discipline."""
        return

    def hides_input(self) -> bool:
        """Whether it is known that what is typed now will not be echoed."""
        return False

    def has_unread_input(self) -> bool:
        """Whether it is known that something typed still lies in the terminal."""
        return False

    def discard_unread_input(self) -> None:
        """Takes back what `has_unread_input` can find."""
        return

    def discard_input(self) -> None:
        """Takes back all that was written and is still within reach."""
        if self.backlog:
            self.discard_backlog()
        self.discard_unread_input()

    def pace(self, head: bytes) -> None:
        """Cuts the next write before each `head`, and gives the terminal a piece only once it is empty.

        A relay that dies then leaves a whole piece behind, or none. Only a local terminal can do this.
        """
        return

    def foreground_group(self) -> int | None:
        """Changes whenever another job takes a local terminal. Far cheaper than `foreground`."""
        return None


class NoTransport(Transport):
    """Stands in for the terminal of an ended session, whose journal can still be read."""

    name = "none"
    backlog = 0

    def start(self, receiver: Receiver) -> None: ...
    def write(self, data: bytes) -> None: ...
    def discard_backlog(self) -> None: ...
    async def drain(self) -> None: ...
    def resize(self, cols: int, rows: int) -> None: ...
    async def stop(self, grace: float) -> None: ...
