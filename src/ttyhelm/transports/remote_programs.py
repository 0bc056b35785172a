"""ssh, docker and kubectl: the user's own programs, with their own settings, on a local PTY."""

import shlex
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from ttyhelm.transports.base import Launch, Receiver
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.pty import PtyTransport
from ttyhelm.transports.targets import Docker, Kubernetes, Ssh

_KEEP_ALIVE = "-oServerAliveInterval=20"  # else a connection that falls silent is never found out

# A container has no login shell to ask for, and many have no bash.
_BEST_SHELL = ["sh", "-c", "export TERM=xterm-256color; command -v bash >/dev/null && exec bash; exec sh"]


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


async def spawn_remote(keeper: KeeperLink, target: Ssh | Docker | Kubernetes, launch: Launch) -> PtyTransport:
    kind: type[RemoteProgram]
    match target:
        case Ssh(host, user, port):
            # With an escape character, a line that starts with `~.` would hang up.
            kind, words = (
                SshTransport,
                ["-t", "-e", "none", _KEEP_ALIVE, *_option("-l", user), *_option("-p", port)],
            )
            words += ["--", host, *([shlex.join(launch.program)] if launch.program else [])]
        case Docker(container):
            kind, words = DockerTransport, ["exec", "-it", "--", container, *(launch.program or _BEST_SHELL)]
        case Kubernetes(namespace, pod, container):
            kind, words = KubectlTransport, ["exec", "-it", "-n", namespace, *_option("-c", container)]
            words += [pod, "--", *(launch.program or _BEST_SHELL)]
    return await kind.spawn(keeper, [kind.program, *words], launch)


def _option(flag: str, value: str | int | None) -> list[str]:
    return [flag, str(value)] if value else []
