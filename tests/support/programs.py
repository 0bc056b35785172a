"""The real programs that tests run."""

import functools
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
# .tools comes last: its packages bring their own copies of everyday programs.
PATH = os.pathsep.join([str(SCRIPTS), os.environ["PATH"], str(CHECKOUT / ".tools" / "bin")])

SHELLS = {"bash": ["bash"], "zsh": ["zsh"], "dash": ["dash"], "ash": ["busybox", "ash"]}
DEVELOPER_ENV = dict(os.environ)  # installers need the settings that the `wt` fixture takes away
IN_CI = os.environ.get("CI", "") not in ("", "0", "false")  # read now: the `wt` fixture hides it


def unavailable(reason):
    """Skips the test. In CI it fails instead, because there a skip would hide lost coverage."""
    (pytest.fail if IN_CI else pytest.skip)(reason)


def program(name):
    """The path of a program that the test cannot do without."""
    return shutil.which(name, path=PATH) or unavailable(f"{name} is not installed")


def from_conda_forge(package, version):
    """The path of an old release's program, which is installed by itself the first time."""
    prefix = CHECKOUT / ".tools" / f"{package}-{version}"
    if not (path := prefix / "bin" / package).exists():
        install = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"]
        subprocess.run([program("micromamba"), *install, f"{package}={version}"], check=True)
    return path


def require(*needs):
    """Checks for each program, absolute path, or "sandbox". It is what the mark `needs` calls."""
    for need in needs:
        if need == "sandbox":
            if refusal := _sandbox_refusal(program("/usr/bin/bwrap")):
                unavailable(f"bwrap cannot make a sandbox here: {refusal}")
        elif not (Path(need).is_absolute() and Path(need).exists()):
            program(need)


def shells_among(parameters):
    """The programs of the parameters that name one of SHELLS, or are a command line for one."""
    for value in parameters:
        command = SHELLS.get(value) if isinstance(value, str) else value
        if isinstance(command, list) and any(command[:1] == shell[:1] for shell in SHELLS.values()):
            yield command[0]


@functools.cache
def _sandbox_refusal(bwrap):
    """Many containers, and some distributions, forbid the namespaces that it needs."""
    command = [bwrap, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/true"]
    probe = subprocess.run(command, capture_output=True, text=True)
    return probe.returncode and (probe.stderr.strip() or f"status {probe.returncode}")
