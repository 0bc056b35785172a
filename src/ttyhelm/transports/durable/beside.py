"""The channels that one durable session opens beside its shell."""

import json
import shlex
from contextlib import closing
from typing import Any
from weakref import WeakSet

from ttyhelm.transports.channels import Location
from ttyhelm.transports.durable.channel import HolderChannel
from ttyhelm.transports.durable.connection import Connection
from ttyhelm.transports.durable.kernel import FarKernel

# Linux has the variables as they were given. Python may have added a locale to its own.
_HANDOVER = (
    'import os,sys,_socket;s=_socket.socket(1);s.connect(sys.argv[1]+"/socket");p="/proc/self/environ";'
    'e=open(p,"rb").read()if os.path.exists(p)else b"\\0".join(map(b"=".join,os.environb.items()));'
    's.sendall(b"%b\\0%d\\0%b\\0%b"%(sys.argv[2].encode(),os.umask(0),os.getcwdb(),e));s.shutdown(1);s.recv(1)'
)


class Beside:
    """The `Channels` of one shell. They are closed with it."""

    def __init__(self, connection: Connection, shell: int, kernel: FarKernel) -> None:
        self._connection = connection
        self._shell = shell
        self._kernel = kernel
        self._open: WeakSet[HolderChannel] = WeakSet()

    @property
    def host(self) -> str | None:
        return self._kernel.facts.get("host")

    @property
    def has_own_shell(self) -> bool:
        job = self._kernel.last_foreground()
        return not job or not (job.is_remote or (job.is_shell and self._kernel.group != self._kernel.leader))

    def handover_command(self) -> str:
        record = self._connection.dialer.record
        return shlex.join([record.python, "-ISc", _HANDOVER, record.directory, str(self._shell)])

    async def locate(self, jobs_own: set[str]) -> Location:
        with closing(self._order("locate", shell=self._shell, jobs_own=list(jobs_own))) as channel:
            await channel.read()
            directory, stamp, is_current = json.loads(channel.outcome)
        return Location(directory.encode("latin-1"), stamp, is_current)

    def command(self, command: bytes, place: Location) -> tuple[HolderChannel, HolderChannel]:
        channel = self._order("command", command=command.decode("latin-1"), stamp=place.stamp)
        self._open.add(errors := HolderChannel(self._connection, channel.number + 1))
        return channel, errors

    def terminal(self, command: bytes, place: Location, size: tuple[int, int]) -> HolderChannel:
        argv = ["sh", "-c", command.decode("latin-1")]
        channel = self._order("terminal", argv=argv, stamp=place.stamp, cols=size[0], rows=size[1])
        channel.is_text = True
        return channel

    def tunnel(self, host: str, port: int) -> HolderChannel:
        return self._order("tunnel", host=host, port=port)

    def close(self) -> None:
        for channel in list(self._open):
            channel.close()

    def _order(self, do: str, **details: Any) -> HolderChannel:
        self._open.add(channel := HolderChannel(self._connection, self._connection.new_number()))
        self._connection.order(do, channel.number, **details)
        return channel
