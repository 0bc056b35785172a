"""`wt-ssh`: `wsh` behind OpenSSH's own command line, for programs that call ssh."""

import signal
import sys
from contextlib import ExitStack
from typing import NoReturn

from ttyhelm.api.errors import BadRequest, NotFound, Unreachable
from ttyhelm.cli.machine import reach
from ttyhelm.cli.output import exit_after, report
from ttyhelm.cli.wsh.connection import ssh_client, start_request, use
from ttyhelm.cli.wsh.openssh import USAGE, SshLine, parse
from ttyhelm.version import VERSION

# sshd knows from its config where this is. Each system keeps it in one of these, off the PATH.
SFTP_SERVER = (
    'env PATH="/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh:/usr/libexec:$PATH"'
    " sftp-server"
)
_NOT_FOUND = 127


def main() -> NoReturn:
    exit_after(_run)


def _run() -> int:
    if sys.argv[1:] in (["-h"], ["--help"]):
        report({}, f"Usage: {USAGE}\n\n  wsh for programs that call ssh, as in `scp -S wt-ssh FILE db1:`.")
        return 0
    line = parse(["-V"] if sys.argv[1:] == ["--version"] else sys.argv[1:])
    if "-V" in line.flags:
        print(f"ttyhelm {VERSION}", file=sys.stderr)
    elif "-G" in line.flags:  # git asks so whether this is OpenSSH
        report({}, f"host {line.target}" + f"\nuser {line.user}" * bool(line.user))
    elif "-s" not in line.flags:
        return _connect(line, " ".join(line.words))
    elif line.words != ["sftp"]:
        raise BadRequest(f"the subsystem {' '.join(line.words)!r} is not known", "only sftp is")
    elif (status := _connect(line, SFTP_SERVER)) == _NOT_FOUND:
        raise NotFound("the far side has no sftp-server", "use wcp, which needs none, or `scp -O`")
    else:
        return status
    return 0


def _connect(line: SshLine, command: str) -> int:
    def give_up(*_: object) -> NoReturn:
        raise Unreachable(f"no connection within {line.connect_timeout} s", "raise ConnectTimeout")

    caller = ssh_client(quiet="-q" in line.flags)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(line.connect_timeout)
    with ExitStack() as stack:
        request = start_request(caller, line.target)
        status = stack.enter_context(reach(caller, request, line.user, may_ask=not line.batch))
        signal.alarm(0)
        return use(caller, status.name, command, no_input="-n" in line.flags, terminal=line.terminal)
