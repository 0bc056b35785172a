"""With this folder in PYTHONPATH, a daemon on Linux takes its macOS side, and is told what a Mac would tell.

The answers follow psutil 7.2.2 (arch/osx/proc.c) and xnu-11417 (bsd/kern/kern_sysctl.c, tty.c).
"""

import errno
import os
import sys

APPLE_FOLDERS = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
SETUID_PROGRAMS = {"login", "su", "sudo", "top"}
FAILING_PROGRAM = "unreadable-prog"  # for which the system call fails, and sets no errno


def hide_proc(event, arguments):
    is_access = event in ("open", "os.listdir", "os.scandir")
    if is_access and str(arguments[0]).startswith("/proc"):
        raise FileNotFoundError(errno.ENOENT, "macOS has no /proc", arguments[0])


def answer_as_macos(psutil):
    psutil.PROCFS_PATH = "/./proc"  # psutil alone still gets there
    real = {name: getattr(psutil.Process, name) for name in ("status", "cmdline", "environ")}

    def status(process):
        if (true := real["status"](process)) in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
            return true
        return psutil.STATUS_SLEEPING if os.getsid(process.pid) == process.pid else psutil.STATUS_RUNNING

    def check_access(process):
        name = process._proc.name()  # name() asks for the command line if this is long
        if name == FAILING_PROGRAM:
            raise SystemError("returned a result with an exception set")
        if name in SETUID_PROGRAMS or process.uids().effective != os.geteuid():
            raise psutil.AccessDenied(process.pid)

    def cmdline(process):
        check_access(process)
        return real["cmdline"](process)

    def environ(process):
        check_access(process)
        return {} if process._proc.exe().startswith(APPLE_FOLDERS) else real["environ"](process)

    psutil.Process.status, psutil.Process.cmdline, psutil.Process.environ = status, cmdline, environ


def take_macos_side():
    import ssl  # noqa: F401 (whatever the choice imports must not be fooled along with it)

    import psutil

    answer_as_macos(psutil)
    sys.addaudithook(hide_proc)
    read = os.read
    os.read = lambda descriptor, size: read(descriptor, size) if size else b""
    sys.platform = "darwin"
    import ttyhelm.transports.system  # noqa: F401

    sys.platform = "linux"


if sys.platform == "linux" and "ttyhelm.daemon" in sys.orig_argv:
    take_macos_side()
