"""What transfers and `wsh` commands stand on, whether the session's terminal or a channel provides it."""

from abc import ABC, abstractmethod

from ttyhelm.journal.events import Returned, Withheld, storable
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Order
from ttyhelm.live.session import Session


class CommandStream(ABC):
    """A running command on a terminal, whose input and output belong to one request alone."""

    def __init__(self, session: Session, order: Order) -> None:
        self._session = session
        self._console = session.console
        self._order = order
        self.run: Run | None = None
        self.encoding = session.header.encoding  # of the command and of what is written; payloads are base64
        self.sizes = {"in": 0, "out": 0}

    @property
    def got_ctrl_c(self) -> bool:
        """Whether that was pressed at its terminal. The command may have taken it for data."""
        open_run = self._session.state.run
        return bool(open_run and self.run and open_run.serial == self.run.serial and open_run.got_ctrl_c)

    @abstractmethod
    async def start(self, command: str) -> None:
        """Has policy judge the request, and starts the command."""

    @abstractmethod
    async def read(self, deadline: float) -> bytes:
        """What has come since the last read, as the terminal sent it; nothing once the command has ended."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Sends bytes to the command. All are queued at once, so the caller must bound what is in flight."""

    @abstractmethod
    async def drain(self) -> None: ...

    @abstractmethod
    def discard_backlog(self) -> None: ...

    @abstractmethod
    def resize(self, cols: int, rows: int) -> None: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Interrupts the command.

        Ctrl-C is the last thing sent, and makes the terminal drop the input that it still holds.
        """

    async def type(self, keys: bytes) -> None:
        """Sends keys, which may end within a character, and waits until there is room for more."""
        self.write(self._console.transcoder.typeable(keys))
        await self.drain()

    def record_status(self, status: int, reason: str | None = None) -> None:
        """Records the status of what the command carried, which is what the log should show."""
        assert self.run
        self._console.record(Returned(self.run.serial, status, reason))

    def record_sizes(self) -> None:
        for direction, size in self.sizes.items():
            if size:
                self._console.record(Withheld(storable(self._order.label or ""), direction, size))
