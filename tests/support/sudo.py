"""The real sudo, with a user and rules that exist only in a mount namespace of the test's own."""

import os
import shlex
import subprocess

import pytest

from tests.support.programs import program

PASSWORD = "Zq7x-horse-battery"
_UID = 4242
_SUDOERS = """
Defaults !fqdn, !syslog, !lecture, !pam_session, timestamp_timeout=0
Defaults!/usr/bin/true passwd_timeout=0.15
ada ALL=(ALL) /usr/bin/id, /usr/bin/true
"""


def shell_with_sudo(directory):
    """The command line of a bash whose user may run `sudo id`, and `sudo true`, which asks for only 9 s."""
    program("sudo")
    unshare = [program("unshare"), "--mount", "--propagation", "private"]
    if os.getuid() != 0 or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("only root, with a mount namespace, can give sudo a user to ask")
    hashing = [program("openssl"), "passwd", "-6", "-stdin"]
    hashed = subprocess.run(
        hashing, input=PASSWORD, text=True, capture_output=True, check=True
    ).stdout.strip()
    files = {
        "passwd": (f"root:x:0:0::/:/bin/sh\nada:x:{_UID}:{_UID}::/:/bin/bash\n", 0o644),
        "shadow": (f"root:*:20000::::::\nada:{hashed}:20000::::::\n", 0o600),
        "sudoers": (_SUDOERS, 0o440),
    }
    steps = ["cd /", "mount -t tmpfs none /run"]
    for name, (content, mode) in files.items():
        (directory / name).write_text(content)
        (directory / name).chmod(mode)
        steps.append(shlex.join(["mount", "--bind", str(directory / name), f"/etc/{name}"]))
    steps.append(f"exec setpriv --reuid {_UID} --regid {_UID} --clear-groups --reset-env bash --norc")
    return [*unshare, "sh", "-c", " && ".join(steps)]
