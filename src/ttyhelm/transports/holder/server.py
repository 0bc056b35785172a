"""The holder's loop: it takes terminals at its socket, and moves bytes between the newest and the streams."""

import array
import os
import select
import signal
import socket
import time
from contextlib import suppress

from ttyhelm.transports.holder.channels import READ_BYTES, Joined, Surroundings, read_available
from ttyhelm.transports.holder.frames import FAREWELL, HELLO, WELCOME, Frame
from ttyhelm.transports.holder.inspection import environment_in
from ttyhelm.transports.holder.link import TICK_S, Link
from ttyhelm.transports.holder.orders import Orders, Origin
from ttyhelm.transports.holder.shell import Shell

_AWAY_S = 10.0  # of silence from the daemon, after which programs no longer wait for it
_EMPTY_S = 60.0  # the expiry of a holder that has no shell
_VISIT_S = 2.0
_TOUCH_S = 3600.0


class Holder:
    """Serves until it is told to quit, or nobody has been attached for `expiry` seconds."""

    def __init__(self, listener: socket.socket, origin: Origin, expiry: float) -> None:
        self._listener = listener
        self._expiry = expiry
        self._woken, wake = os.pipe()
        self._link = Link(types=False)
        self._orders = Orders(self._link, origin, wake)
        self._daemon = b""
        self._attacher: socket.socket | None = None  # the process that lent us its terminal
        self._line = -1  # that terminal
        self._is_greeted = False
        self._unsent = bytearray()
        self._heard_at = self._touched_at = time.monotonic()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: self._orders.do_quit(0))

    def serve(self) -> None:
        while not self._orders.is_over and not self._has_expired():
            self._turn()

    def close(self) -> None:
        for number in list(self._link.streams):
            self._orders.do_close(number)
        give_up = time.monotonic() + 2 * _VISIT_S
        while self._orders.hung_up and time.monotonic() < give_up:
            time.sleep(0.005)
            self._orders.reap(time.monotonic())
        self._let_go(b"over")

    def _has_expired(self) -> bool:
        silence = time.monotonic() - self._heard_at
        if silence <= min(self._expiry, _EMPTY_S):
            return False
        has_shell = any(isinstance(each, Shell) for each in self._link.streams.values())
        return silence > (self._expiry if has_shell else _EMPTY_S)

    def _turn(self) -> None:
        """Sends, waits and reads once. A short command takes eight turns, so each call in here counts."""
        now, channels = time.monotonic(), self._orders.channels()
        is_attended = self._is_greeted and now - self._heard_at < _AWAY_S
        pause = self._speak(channels if is_attended else [], now)
        enough = self._link.window.size + READ_BYTES // 4
        sources, sinks = {}, {}
        for each in channels:
            if each.source >= 0 and (
                len(each.outbox) < enough or (isinstance(each, Shell) and not is_attended)
            ):
                sources[each.source] = each
            if each.inbox and each.sink >= 0:
                sinks[each.sink] = each
        own = [self._woken, self._listener.fileno()]
        own += [self._line, self._attacher.fileno()] if self._attacher else []
        blocked = [self._line] if self._unsent else []
        readable, writable, _ = select.select([*sources, *own], [*sinks, *blocked], [], pause)
        for descriptor in readable:
            if descriptor in sources:
                sources[descriptor].read()
        for descriptor in writable:
            if descriptor in sinks:
                sinks[descriptor].arrived()
        if self._woken in readable:
            os.read(self._woken, 4096)
        if self._attacher and self._attacher.fileno() in readable:  # it has gone, so a shell reads there now
            self._let_go()
        elif self._line in readable:
            self._listen()
        if self._listener.fileno() in readable:
            self._accept()
        self._tidy(now, is_woken=self._woken in readable or not readable)

    def _speak(self, reporting: list[Joined], now: float) -> float:
        """Sends what is due, and says how long the next turn may wait."""
        pause = min(self._expiry, 1.0)
        for channel in reporting:
            if isinstance(channel, Shell):
                channel.report(self._orders, now)
                pause = min(pause, max(channel.look_at - now, 0))
        if self._is_greeted and not self._unsent:
            self._unsent += self._link.output(now)
        self._send()
        if (self._is_greeted and not self._link.is_idle) or self._orders.hung_up:
            pause = min(pause, TICK_S if self._unsent or not self._is_greeted else self._link.pause)
        return pause

    def _tidy(self, now: float, *, is_woken: bool) -> None:
        for stream in self._link.streams.values():
            if isinstance(stream, Joined) and (is_woken or stream.source < 0):  # a child's end wakes us
                stream.check()
        self._orders.reap(now)
        if now - self._touched_at > _TOUCH_S:  # a cleaner of temporary files goes by the times
            self._touched_at = now
            with suppress(OSError):
                os.utime(self._listener.getsockname())
                os.utime(os.path.dirname(self._listener.getsockname()))

    def _listen(self) -> None:
        data, ending = read_available(self._line)
        if ending is not None:
            return self._let_go()
        frames, now = self._link.codec.decode(data), time.monotonic()
        for frame in frames:
            self._heard_at = now
            if frame.kind == HELLO:
                self._greet(frame)
        if self._is_greeted and frames:
            self._link.receive(frames, now)
        return None

    def _greet(self, hello: Frame) -> None:
        """Answers a hello, which is also the daemon's ping. A new daemon inherits only the shells."""
        if hello.payload != self._daemon:
            earlier, self._daemon = self._orders, hello.payload
            for channel in earlier.channels():
                if not isinstance(channel, Shell):
                    earlier.do_close(channel.number)
            self._orders = Orders(self._link, earlier.origin, earlier.wake)
            self._orders.hung_up = earlier.hung_up
            self._link.add(self._orders)
        if hello.offset != self._link.codec.seed or not self._is_greeted:
            self._unsent.clear()
            self._link.restart(hello.offset)
        self._is_greeted = True
        self._unsent += self._link.codec.encode(Frame(WELCOME)) + self._link.output(time.monotonic())

    def _send(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._line, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()

    def _accept(self) -> None:
        """Takes a visitor's terminal, or what a shell's child has inherited. The newest terminal wins."""
        with suppress(OSError, ValueError), self._listener.accept()[0] as visitor:
            visitor.settimeout(_VISIT_S)
            said, passed, _, _ = visitor.recvmsg(READ_BYTES, socket.CMSG_SPACE(4))
            if passed:
                self._let_go()
                self._line, self._attacher = array.array("i", passed[0][2][:4])[0], visitor.dup()
                os.set_blocking(self._line, False)
                return
            said += b"".join(iter(lambda: visitor.recv(READ_BYTES), b""))
            number, umask, directory, variables = said.split(b"\0", 3)
            shell = self._link.streams.get(int(number))
            if isinstance(shell, Shell):
                shell.place = Surroundings(directory, environment_in(variables), int(umask))

    def _let_go(self, why: bytes = b"") -> None:
        if self._attacher:
            self._unsent[:] = self._link.codec.encode(Frame(FAREWELL, payload=why))
            self._send()
            os.close(self._line)
            self._attacher.close()
        self._attacher, self._line, self._is_greeted = None, -1, False
        self._unsent.clear()
