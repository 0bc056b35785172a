"""A loopback TCP relay that does to connections what networks do."""

import contextlib
import select
import socket
import struct
import threading
import time
from collections import deque

PIECES_UNDER_WAY = 4096


class Relay:
    """Listens on `port`, and passes bytes to and from a server. Set its attributes at any time."""

    def __init__(self, server_port):
        self.server_port = server_port
        self.delay = 0  # seconds of latency each way, which limits no rate
        self.rate = None  # bytes a second each way
        self.silent = False  # bytes vanish, and the connections stay open
        self.refusing = False  # new connections are closed at once
        self.idle_timeout = None  # seconds without a byte after which a connection is dropped
        self.damage_up = self.damage_down = lambda data: data  # on the way to the server, and back
        self.connections = 0
        self.sent_up = bytearray()
        self._links = {}  # each client's socket, and the thread that serves it
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._open = True
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def drop(self):
        """Closes the present connections."""
        for client, thread in self._links.copy().items():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RD)
            thread.join(timeout=5)

    def reset(self):
        """As `drop`, but clients get a TCP reset."""
        for client in self._links.copy():
            with contextlib.suppress(OSError):
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.drop()

    def close(self):
        self._open = False
        self._acceptor.join()
        self._listener.close()
        self.drop()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _accept(self):
        while self._open:
            if select.select([self._listener], [], [], 0.05)[0]:
                client, _ = self._listener.accept()
                if self.refusing:
                    client.close()
                    continue
                self.connections += 1
                thread = threading.Thread(target=self._serve, args=[client], daemon=True)
                thread.start()
                self._links[client] = thread

    def _serve(self, client):
        address = ("127.0.0.1", self.server_port)
        with contextlib.suppress(OSError), client, socket.create_connection(address) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._pass_on(client, server)

    def _pass_on(self, client, server):
        """Never blocks on a write, so that neither direction waits for the other."""
        unsent = {client: deque(), server: deque()}  # each piece, after the time when it is due
        other = {client: server, server: client}
        closed = set()
        free_at = dict.fromkeys(other, 0.0)  # when the link from each end has sent what it was given
        while not any(not unsent[other[end]] for end in closed):
            now, room = time.monotonic(), PIECES_UNDER_WAY if self.delay or self.rate else 1
            sources = [end for end in other if end not in closed and len(unsent[other[end]]) < room]
            waits = {end: pieces[0][0] - now for end, pieces in unsent.items() if pieces}
            sinks = [end for end, wait in waits.items() if wait <= 0]
            pause = min((wait for wait in waits.values() if wait > 0), default=None)
            readable, writable, _ = select.select(sources, sinks, [], pause or self.idle_timeout)
            if not readable and not writable and not pause:
                return
            for end in writable:
                due, data = unsent[end].popleft()
                with contextlib.suppress(BlockingIOError):
                    data = data[end.send(data, socket.MSG_DONTWAIT) :]
                if data:
                    unsent[end].appendleft((due, data))
            for end in readable:
                if not (data := end.recv(65536)):
                    closed.add(end)
                    continue
                if end is client:
                    self.sent_up += data
                if not self.silent:
                    damage = self.damage_up if end is client else self.damage_down
                    sent_at = time.monotonic()
                    if self.rate:
                        sent_at = free_at[end] = max(sent_at, free_at[end]) + len(data) / self.rate
                    unsent[other[end]].append((sent_at + self.delay, damage(data)))
