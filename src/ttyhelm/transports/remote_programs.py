"""ssh, docker and kubectl: the user's own programs, with their own settings, on a local PTY."""

import shlex
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from ttyhelm.transports.base import Foreground, Launch, Receiver
from ttyhelm.transports.foreground import inspect_foreground
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.pty import PtyTransport
from ttyhelm.transports.targets import Docker, Kubernetes, Ssh

_KEEP_ALIVE = "-oServerAliveInterval=20"  # else a connection that falls silent is never found out


class RemoteProgram(PtyTransport):
    program: ClassVar[str]
    own_statuses: ClassVar[frozenset[int]]  # it also exits with these when the far program did not

    _connected = False

    @property
    def login_pending(self) -> bool:  # type: ignore[override]
        """These programs ask their questions a line at a time, and hand over each key once connected."""
        if not self._connected and (foreground := self.foreground()):
            self._connected = foreground.is_relay and foreground.line_editing
            return foreground.is_relay and not foreground.line_editing
        return False

    def foreground(self) -> Foreground | None:
        """The program may be a wrapper, or have another name, as with `k3s kubectl`."""
        return inspect_foreground(self._kept.master, self._kept.tty, self.pid) if self._open else None

    def start(self, receiver: Receiver) -> None:
        super().start(cast(Receiver, FarStatus(receiver, self)))


class SshTransport(RemoteProgram):
    name = program = "ssh"
    own_statuses = frozenset({255})


class DockerTransport(RemoteProgram):
    name = program = "docker"
    own_statuses = frozenset({0, 1, 125, 126, 127})  # 0: a stream that is cut may look like one that ended


class KubectlTransport(RemoteProgram):
    name, program = "k8s", "kubectl"
    own_statuses = frozenset({0, 1})


REMOTE_PROGRAMS = (SshTransport, DockerTransport, KubectlTransport)


@dataclass(frozen=True)
class FarStatus:
    """A receiver that does not let the local program's status pass for the far one's."""

    receiver: Receiver
    transport: RemoteProgram

    def __getattr__(self, name: str) -> Any:
        return getattr(self.receiver, name)

    def closed(self, reason: str, exit_code: int | None = None, *, orderly: bool = False) -> None:
        if exit_code in self.transport.own_statuses:
            reason = f"{self.transport.program} exited with status {exit_code}"
            exit_code, orderly = None, exit_code == 0
        self.receiver.closed(reason, exit_code, orderly=orderly)


async def spawn_ssh(keeper: KeeperLink, target: Ssh, launch: Launch) -> PtyTransport:
    # With an escape character, a line that starts with `~.` would hang up.
    words = ["-t", "-e", "none", _KEEP_ALIVE, *_option("-l", target.user), *_option("-p", target.port)]
    words += ["--", target.host, *([shlex.join(launch.program)] if launch.program else [])]
    return await SshTransport.spawn(keeper, ["ssh", *words], launch)


async def spawn_exec(
    keeper: KeeperLink, target: Docker | Kubernetes, program: list[str], launch: Launch
) -> PtyTransport:
    kind = DockerTransport if isinstance(target, Docker) else KubectlTransport
    return await kind.spawn(keeper, [*exec_command(target, "-it"), *program], launch)


def exec_command(target: Docker | Kubernetes, flags: str) -> list[str]:
    """The words before a program that is to run in the container."""
    if isinstance(target, Docker):
        return ["docker", "exec", flags, "--", target.container]
    place = ["-n", target.namespace, *_option("-c", target.container), target.pod]
    return ["kubectl", "exec", flags, *place, "--"]


def _option(flag: str, value: str | int | None) -> list[str]:
    return [flag, str(value)] if value else []
