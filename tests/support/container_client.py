"""A stand-in for `docker exec` and `kubectl exec`: `container_client.py docker|kubectl exec ...`.

As with the real ones, a shim starts the process and holds its terminal, so it outlives the client. It gets
none of the client's environment. `$CONTAINERS` has a directory for each container, which is its HOME, and
its `bin` there is its PATH.
"""

import os
import pty
import select
import socket
import subprocess
import sys
import threading
import tty
from contextlib import suppress
from pathlib import Path


def shim(client, words):
    if os.fork():
        return
    pid, master = pty.fork()
    if not pid:
        os.close(client)
        os.execvp(words[0], words)
    sources = [master, client]
    with suppress(OSError):
        while True:
            for source in select.select(sources, [], [])[0]:
                if source == master:
                    data = os.read(master, 65536)
                    with suppress(OSError):
                        os.write(client, data)
                    continue
                data = b""
                with suppress(OSError):
                    data = os.read(client, 65536)
                os.write(master, data) if data else sources.remove(client)


def client(program, words):
    flags, rest = words[: words.index("--")], words[words.index("--") + 1 :]
    name, command = (rest[0], rest[1:]) if program == "docker" else (flags[-1], rest)
    home = Path(os.environ["CONTAINERS"], name)
    if not home.is_dir():
        sys.exit(f"No such container: {name}")
    if not (home / "bin" / command[0]).exists():
        sys.exit(f"exec: {command[0]}: executable file not found")
    env = {"HOME": str(home), "PATH": str(home / "bin"), "WT_HOME": os.environ["WT_HOME"]}
    place = {"env": env, "cwd": home, "start_new_session": True}
    if "-it" not in flags:
        sys.exit(subprocess.run(command, **place).returncode)
    ours, theirs = socket.socketpair()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    starter = [sys.executable, "-I", "-S", __file__, "shim", str(theirs.fileno()), *command]
    subprocess.run(starter, pass_fds=[theirs.fileno()], **place, **quiet)
    theirs.close()
    tty.setraw(0)
    threading.Thread(target=copy, args=(0, ours.fileno()), daemon=True).start()  # blocked in read, as Go is
    copy(ours.fileno(), 1)


def copy(source, sink):
    while data := os.read(source, 65536):
        os.write(sink, data)


if __name__ == "__main__":
    shim(int(sys.argv[2]), sys.argv[3:]) if sys.argv[1] == "shim" else client(sys.argv[1], sys.argv[2:])
