"""The sandbox on macOS: a profile for sandbox-exec. It has not been tried on a Mac."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ttyhelm.sandbox.base import (
    Input,
    Launch,
    Process,
    SandboxFailed,
    certificates,
    environment,
    spawn,
    with_ulimit,
)
from ttyhelm.sandbox.boundary import real
from ttyhelm.sandbox.protection import Protection
from ttyhelm.sandbox.repositories import ANYWHERE

_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_HOMEBREW = "/opt/homebrew"
_BASE = f"""\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-map-executable
  (literal "/") (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "{_HOMEBREW}")
  (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple")
  (subpath "/Library/Developer") (subpath "/Applications/Xcode.app") (subpath "/private/var/select")
  (subpath "/private/var/db/dyld") (subpath "/private/var/db/timezone") (literal "/private/etc/localtime")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"""
_NETWORK = """\
(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))
(allow file-read* (subpath "/private/etc/ssl") (literal "/private/etc/hosts")
  (literal "/private/var/run/resolv.conf"))
"""


class Seatbelt:
    name = "sandbox-exec"

    @contextmanager
    def start(self, launch: Launch, writable: Protection | None, stdin: Input) -> Iterator[Process]:
        if not Path(_SANDBOX_EXEC).exists():
            raise SandboxFailed(f"{_SANDBOX_EXEC} was not found")
        with tempfile.TemporaryDirectory(prefix="ttyhelm-", ignore_cleanup_errors=True) as made:
            scratch = real(Path(made))
            env = environment(launch, scratch) | {"TMPDIR": str(scratch)}
            env["PATH"] += f":{_HOMEBREW}/bin"
            line = [
                _SANDBOX_EXEC,
                *self.options(launch, scratch, writable),
                *with_ulimit(launch.argv, launch.limits),
            ]
            with spawn(line, launch.directory, env, stdin) as process:
                yield process

    def options(self, launch: Launch, scratch: Path, writable: Protection | None) -> list[str]:
        """The last rule that matches wins. Paths go as parameters, so none can be read as a rule."""
        boundary, toolchains = launch.boundary, launch.toolchains
        rules = [_BASE, *[_NETWORK] * launch.network]
        parameters: list[str] = []

        def rule(action: str, paths: Iterable[Path], match: str = "subpath") -> None:
            for path in paths:
                rules.append(f'({action} ({match} (param "P{len(parameters)}")))')
                parameters.append(f"-DP{len(parameters)}={path}")

        rule("allow file-read* file-map-executable", [boundary.workspace, scratch, *toolchains.readable])
        rule("allow file-read*", map(real, certificates() * launch.network))
        if writable:
            rule("allow file-write*", [boundary.workspace])
            rule("deny file-write*", writable.paths)
            rule("deny file-write-unlink", [boundary.workspace, *writable.parents()], "literal")
            rules += [f'(deny file-write* (regex #"/{re.escape(name)}(/|$)"))' for name in sorted(ANYWHERE)]
        rule("allow file-write*", [scratch])
        # For its own Unix sockets.
        rule("allow network-bind network-inbound network-outbound", [scratch] * launch.writes)
        rule("deny file-read-data file-write*", [*launch.hidden, *toolchains.hidden])
        rule("deny file-read* file-write*", boundary.private)
        return ["-p", "\n".join(rules), *parameters]
