"""Programs that only the opt-in suite needs. Each is put into .tools the first time."""

import contextlib
import fcntl
import subprocess
import sys

from tests.support.programs import CHECKOUT, DEVELOPER_ENV, program


def python_programs(*specs):
    """The `bin` of a virtual environment that has these packages."""
    with _folder("pypi", specs[0]) as (folder, run):
        if run:
            run(sys.executable, "-m", "venv", ".")
            run(folder / "bin/pip", "install", "--quiet", *specs)
    return folder / "bin"


def debian_files(*packages):
    """The root under which these are unpacked. Installing them could start a system service."""
    with _folder("debian", packages[0]) as (folder, run):
        if run:
            run(program("apt-get"), "-qq", "download", *packages)
            for package in folder.glob("*.deb"):
                run(program("dpkg-deb"), "--extract", package, ".")
    return folder


@contextlib.contextmanager
def _folder(kind, name):
    """Gives it with a function that runs a command there, or with None if it has been filled."""
    folder = (CHECKOUT / ".tools" / kind / name).resolve()
    folder.mkdir(parents=True, exist_ok=True)

    def run(*command):
        subprocess.run(command, cwd=folder, env=DEVELOPER_ENV, check=True)

    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        yield folder, None if (folder / "ready").exists() else run
        (folder / "ready").touch()
