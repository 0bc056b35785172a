"""`python -m ttyhelm.daemon CONFIG STATE`, as clients start it. Closing stdout says that it serves."""

import fcntl
import gc
import logging
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

from ttyhelm.paths import Home
from ttyhelm.transports.system import system

_DESCRIPTORS = 8192  # a session holds four
_THREAD_TURN_S = 0.0005  # while a thread works, the event loop waits this long after each system call


def main() -> None:
    if os.fork():  # the client need not wait for us, or leave a zombie
        os._exit(0)
    gc.disable()  # imports make many objects and next to no garbage
    import uvloop

    from ttyhelm.daemon.daemon import Daemon

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_DESCRIPTORS, hard)), hard))
    home = Home(Path(sys.argv[1]), Path(sys.argv[2]))
    lock = os.open(home.daemon_lock, os.O_WRONLY | os.O_CREAT, 0o600)  # never closed: its release says "gone"
    fcntl.flock(lock, fcntl.LOCK_EX)  # the last daemon may still be putting its sessions away
    system.share_one_heap()
    sys.setswitchinterval(_THREAD_TURN_S)
    gc.freeze()  # a collection stops every thread, and need not go through what was imported
    gc.enable()
    uvloop.run(Daemon(home).serve(on_ready=lambda: os.dup2(sys.stderr.fileno(), sys.stdout.fileno())))


main()
