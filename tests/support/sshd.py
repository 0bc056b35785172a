"""A real OpenSSH server on a free loopback port, with keys and settings of its own."""

import contextlib
import getpass
import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.programs import CHECKOUT, PATH, program, unavailable
from tests.support.servers import free_port, running, wait_listening

UNPACKED = CHECKOUT / ".tools/openssh"  # by scripts/test, where the system has no sshd


@dataclass(frozen=True)
class Sshd:
    process: psutil.Popen
    port: int
    directory: Path

    @property
    def url(self):
        return self.url_at(self.port)

    def url_at(self, port):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{port}"

    @property
    def path(self):
        """A PATH whose `ssh` logs in to this server with no questions."""
        return self.path_with()

    def path_with(self, *options):
        """The same, with options for `ssh` that override ours."""
        wrapper = Path(tempfile.mkdtemp(dir=self.directory), "ssh")
        command = shlex.join([program("ssh"), "-F", str(self.directory / "ssh_config"), *map(str, options)])
        wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        wrapper.chmod(0o755)
        return f"{wrapper.parent}{os.pathsep}{PATH}"


@contextlib.contextmanager
def serve_sshd(*, env, cwd, terminal_only=False):
    """Logins get bash in `cwd`, with the HOME and LANG of `env`, and FAR_SIDE=yes.

    With `terminal_only` it refuses a login with no terminal, ignores a command, forwards nothing.
    """
    command = _sshd_command()
    program("ssh")
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        _configure(directory, env, cwd, terminal_only)
        with running([*command, "-D", "-e", "-f", directory / "sshd_config"], env={}) as process:
            yield Sshd(process, wait_listening(process), directory)


def _sshd_command():
    sshd = shutil.which("sshd", path=f"{PATH}:/usr/sbin:{UNPACKED}/usr/sbin")
    if not sshd:
        unavailable("sshd is not installed")
    if os.getuid() == 0:
        if "sshd" not in (user.pw_name for user in pwd.getpwall()):
            unavailable("run by root, sshd needs an account: `useradd --system sshd`")
        # And an empty directory, which an installer would make: Debian's, or OpenSSH's default.
        Path("/run/sshd" if sshd.endswith("/usr/sbin/sshd") else "/var/empty").mkdir(exist_ok=True)
    if not Path(sshd).is_relative_to(UNPACKED):
        return [sshd]
    # From OpenSSH 9.8 on, it is several programs, and looks for the others where a package puts them.
    parts = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
    unpacked = {option: UNPACKED / "usr/lib/openssh" / name for option, name in parts.items()}
    return [sshd, *(f'-o{option}="{path}"' for option, path in unpacked.items() if path.exists())]


def _configure(directory, env, cwd, terminal_only):
    for key in ("host_key", "user_key"):
        subprocess.run(
            [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", directory / key], check=True
        )
    (directory / "known_hosts").write_text("far " + (directory / "host_key.pub").read_text())
    first = '[ -z "$SSH_ORIGINAL_COMMAND" ] || exec sh -c "$SSH_ORIGINAL_COMMAND"'
    if terminal_only:
        first = "[ -t 0 ] || { echo 'this gateway needs a terminal'; exit 1; }"
    (directory / "login").write_text(
        f"cd {shlex.quote(str(cwd))}; export PATH={shlex.quote(env['PATH'])}\n{first}\nexec bash\n"
    )
    (directory / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{free_port()}
        HostKey {directory}/host_key
        AuthorizedKeysFile {directory}/user_key.pub
        PidFile none
        StrictModes no
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitUserRC no
        DisableForwarding {"yes" if terminal_only else "no"}
        PrintMotd no
        PrintLastLog no
        SetEnv "HOME={env["HOME"]}" LANG={env["LANG"]} FAR_SIDE=yes
        ForceCommand exec sh {directory}/login
    """)
    (directory / "ssh_config").write_text(f"""
        IdentityFile {directory}/user_key
        IdentitiesOnly yes
        IdentityAgent none
        HostKeyAlias far
        UserKnownHostsFile {directory}/known_hosts
        GlobalKnownHostsFile /dev/null
        KexAlgorithms curve25519-sha256
    """)
