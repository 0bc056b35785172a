"""A site that is a command: any local program that ends in a remote terminal, on a local PTY."""

import asyncio
import termios
import tty
from contextlib import closing, suppress
from pathlib import Path
from typing import cast

from ttyhelm.api.errors import Error, Unreachable
from ttyhelm.charsets import Transcoder
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Foreground, Launch, Receiver
from ttyhelm.transports.gateway_steps import Prompts, Steps
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.remote_programs import FarStatus, RemoteProgram
from ttyhelm.transports.targets import Gateway

_STASHED = "steps/"  # in the keeper: the prompts that were seen, or nothing while the steps are under way
_LOOK_S = 0.05
_MENU_SIZE = 500, 100  # so wide that no prompt is wrapped
_SHOWN_LINES = 3
_GRACE_S = 1.0


class GatewayTransport(RemoteProgram):
    """The program may be anything, so the kernel's word on it says nothing about the far terminal."""

    name, program = "command", "the site's command"
    own_statuses = frozenset(range(256))

    _unread: bytearray | None = None  # output that the steps have yet to see
    _walk: asyncio.Task[None] | None = None
    _route: Gateway | None = None
    _prompts: Prompts | None = None
    _asks_person = False

    @classmethod
    async def open(
        cls, keeper: KeeperLink, target: Gateway, launch: Launch, config: Path
    ) -> "GatewayTransport":
        program, *words = target.argv
        if "/" in program:  # never the caller's directory, where an agent may have put a program
            program = str(config / Path(program).expanduser())
        transport = cast(GatewayTransport, await cls.spawn(keeper, [program, *words], launch))
        if target.site.steps:
            transport._route, transport._unread, transport.connecting = target, bytearray(), True
            keeper.stash(_STASHED + launch.id, {})
        return transport

    @classmethod
    async def take_back(cls, keeper: KeeperLink, session_id: str) -> "GatewayTransport":
        """Raises if its steps were under way: what it shows may be the gateway's own shell."""
        transport = cls(keeper, await keeper.take(session_id))
        for each in await keeper.stashed(_STASHED + session_id):
            if not each.data:
                await transport.stop(_GRACE_S)
                raise Unreachable("the site's steps were not finished")
            transport._prompts = Prompts(**each.data)
        return transport

    @property
    def login_pending(self) -> bool:  # type: ignore[override]
        if self.connecting:
            return self._asks_person and not self._unread
        return self._open and bool(termios.tcgetattr(self._kept.master)[tty.LFLAG] & termios.ICANON)

    def start(self, receiver: Receiver) -> None:
        super().start(cast(Receiver, _Tap(receiver, self)))
        if self._route:
            self._walk = asyncio.create_task(self._take_steps(self._route, receiver))

    def is_gateway_prompt(self, line: str) -> bool:
        return bool(self._prompts and self._prompts.is_gateways(line))

    def foreground(self) -> Foreground | None:
        return None

    def awaits_input(self, foreground: Foreground | None) -> bool | None:
        return None

    def foreground_group(self) -> int | None:
        return None

    def local_shell(self, group: int | None) -> int | None:
        return None

    def saw(self, data: bytes) -> None:
        if self._unread is not None:
            self._unread += data
        if b"\r\r\n" in data and self._open:
            self._make_transparent()

    def _make_transparent(self) -> None:
        """Makes the PTY raw for a relay that has only turned off lines and echo, as AWS's plugin does.

        Else each line end would be translated twice, and Ctrl-C would be a signal on this machine.
        """
        with suppress(termios.error):
            modes = termios.tcgetattr(self._kept.master)
            if modes[tty.OFLAG] & termios.OPOST and not modes[tty.LFLAG] & termios.ICANON:
                job = super().foreground()
                if job and not job.is_shell and super().foreground_group() == self.pid:
                    tty.setraw(self._kept.master, termios.TCSANOW)

    async def _take_steps(self, target: Gateway, receiver: Receiver) -> None:
        try:
            self._prompts = await self._reach_host(target)
        except Error as error:
            self._walk = None
            await super().stop(_GRACE_S)
            receiver.closed(f"the gateway did not lead to the host, as {error.message}")
        else:
            self._unread, self.connecting = None, False
            self._keeper.stash(_STASHED + self._kept.id, self._prompts._asdict())

    async def _reach_host(self, target: Gateway) -> Prompts:
        steps, transcoder = Steps(target.site.steps, target.host), Transcoder(target.site.encoding)
        while True:
            with closing(Screen(*_MENU_SIZE, scrollback_rows=0)) as screen:
                answer = await self._next_answer(steps, screen, transcoder)
            if answer is None:
                return steps.prompts
            self.write(transcoder.to_terminal(f"{answer}\r".encode()))

    async def _next_answer(self, steps: Steps, screen: Screen, transcoder: Transcoder) -> str | None:
        """None once the host is reached. `screen` is blank, so that no prompt is answered twice."""
        quiet_for, text = 0.0, ""
        while True:
            await asyncio.sleep(_LOOK_S)
            quiet_for += _LOOK_S
            if self._unread:
                screen.feed(transcoder.from_terminal(bytes(self._unread)))
                text = "\n".join([*screen.lines()[: screen.cursor[1]], screen.before_cursor()])
                quiet_for, self._unread, self._asks_person = 0.0, bytearray(), False
                continue  # the rest of a prompt may be on its way
            move = steps.next_move(text, quiet_for, hides_input=self.hides_input())
            self._asks_person = move.kind == "ask_person"
            if move.kind == "fail":
                shown = " ".join([line for line in text.split("\n") if line.strip()][-_SHOWN_LINES:])
                raise Unreachable(f"{move.text}: {shown or 'it shows nothing'}")
            if move.kind in ("send", "arrive"):
                return move.text if move.kind == "send" else None

    def _release(self) -> None:
        super()._release()
        self._keeper.unstash(_STASHED + self._kept.id)

    def _close(self) -> None:
        if self._walk:
            self._walk.cancel()
        super()._close()


class _Tap(FarStatus):
    """A receiver that lets the transport see the output first."""

    transport: GatewayTransport

    def received(self, data: bytes) -> None:
        self.transport.saw(data)
        self.receiver.received(data)
