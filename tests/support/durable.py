"""A far side behind a network that the test controls, and the holders that run there."""

import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

import ttyhelm
from tests.support.browser import give_browser
from tests.support.jupyter import serve_jupyter
from tests.support.relay import Relay
from tests.support.sshd import serve_sshd
from tests.support.ttyd import serve_ttyd
from tests.support.waiting import wait_until


@dataclass(frozen=True)
class FarSide:
    relay: Relay
    url: str
    temporary: Path  # its $TMPDIR, where holders have their sockets

    def start(self, **options):
        return ttyhelm.start(self.url, **{"policy": "open"} | options)

    def holders(self):
        """The processes that listen in its temporary directory."""
        sockets = psutil.net_connections("unix")
        return {psutil.Process(each.pid) for each in sockets if each.pid and self._has(each.laddr)}

    def attachers(self):
        """The processes that lend a terminal to a holder."""
        pythons = (
            each for each in psutil.process_iter(["cmdline"]) if "-ISc" in (each.info["cmdline"] or ())
        )
        return set(filter(self._is_there, pythons)) - self.holders()

    @contextlib.contextmanager
    def unreachable(self, session):
        self.relay.refusing = True
        self.relay.drop()
        wait_state(session, "reconnecting")
        yield
        self.relay.refusing = False

    def _is_there(self, process):
        with contextlib.suppress(psutil.Error):
            return process.environ().get("TMPDIR") == str(self.temporary)

    def _has(self, path):
        return path.startswith(f"{self.temporary}/")


def wait_state(session, state):
    wait_until(lambda: session.status().state == state, lambda: f"{state}, and not {session.status()}")


@contextlib.contextmanager
def durable_far_side(wt, way="ttyd", *, site="durable = true", settings="", shell=("bash",), env=None):
    """It writes the config, so it needs `own_daemon`. At its end no holder or socket may be left."""
    with contextlib.ExitStack() as stack:
        temporary = Path(tempfile.mkdtemp())  # the test's own is too long for a socket
        stack.callback(shutil.rmtree, temporary)
        place = {"env": wt.env | {"TMPDIR": str(temporary)} | (env or {}), "cwd": wt.cwd}
        if way == "ssh":
            (wt.home / ".bashrc").write_text(f"PS1='ready> '; export TMPDIR={temporary}\n")
            server = stack.enter_context(serve_sshd(**place))
            os.environ["PATH"] = wt.env["PATH"] = server.path
            relay = stack.enter_context(Relay(server.port))
            way_there = f'command = ["ssh", "-t", "-e", "none", "{server.url_at(relay.port)}"]'
        elif way == "jupyter":
            server = stack.enter_context(serve_jupyter(**place))
            relay = stack.enter_context(Relay(server.port))
            way_there = f'url = "{server.url_at(relay.port)}"'
        else:
            server = stack.enter_context(serve_ttyd(shell=shell, **place))
            relay = stack.enter_context(Relay(server.port))
            way_there = f'url = "{relay.url}"'
        if way == "browser":
            give_browser(wt)
            way_there += '\ntransport = "browser"'
        wt.configure(f"{settings}\n[sites.far]\n{way_there}\n{site}\n")
        far = FarSide(relay, "far", temporary)
        try:
            yield far
            relay.refusing = relay.silent = False
            wt.as_person("daemon", "stop")
            wait_until(lambda: not any(temporary.glob("ttyhelm-*")), "the holders to go")
        finally:
            for holder in far.holders():
                holder.terminate()
