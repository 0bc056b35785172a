"""A page in the shape of StarAgent/Drogo, with real xterm.js and a real ttyd behind it."""

import contextlib
import fcntl
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.programs import CHECKOUT, DEVELOPER_ENV, program
from tests.support.ttyd import serve_ttyd

XTERM = "@xterm/xterm@6.0.0"


@contextlib.contextmanager
def serve_drogo(*, env, cwd):
    """The page opens a terminal for each `?ip=HOST`, whose bash has FAR_HOST=HOST."""
    xterm = npm_package(XTERM)
    style, script = (xterm / "css/xterm.css").read_text(), (xterm / "lib/xterm.js").read_text()
    page = Path(__file__).with_name("drogo.html").read_text()
    with TemporaryDirectory() as scratch:
        index = Path(scratch, "index.html")
        index.write_text(
            page.replace("<!-- xterm.js -->", f"<style>{style}</style><script>{script}</script>")
        )
        shell = ["sh", "-c", 'FAR_HOST="$0" exec bash']
        with serve_ttyd("--index", index, "--url-arg", env=env, cwd=cwd, shell=shell) as server:
            yield server


def npm_package(spec):
    """The folder of NAME@VERSION, which is installed into .tools the first time."""
    name = spec.rpartition("@")[0]
    prefix = CHECKOUT / ".tools" / "npm" / spec.replace("/", "-")
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        if not (prefix / "package-lock.json").exists():
            install = [program("npm"), "install", "--no-audit", "--no-fund", "--prefix", prefix, spec]
            subprocess.run(install, env=DEVELOPER_ENV, check=True)
    return prefix / "node_modules" / name
