"""A real JupyterLab on a free loopback port."""

import contextlib
import json
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.programs import program
from tests.support.servers import running, wait_listening
from tests.support.waiting import WORK_S, wait_until

TOKEN = "jupyter-test-token-5f1c"


@dataclass(frozen=True)
class Jupyter:
    process: psutil.Popen
    port: int
    base_path: str
    token: str
    root: Path

    @property
    def base(self):
        """Without the token. It ends with a slash."""
        return f"http://127.0.0.1:{self.port}{self.base_path}"

    @property
    def url(self):
        return self.url_at(self.port)

    def url_at(self, port):
        """The address that JupyterLab prints, as seen through a relay on that port."""
        return f"http://127.0.0.1:{port}{self.base_path}lab" + (f"?token={self.token}" if self.token else "")

    def api(self, path, method="GET", body=None):
        headers = {"Authorization": f"token {self.token}"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{self.base}api/{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")

    def terminals(self):
        return [terminal["name"] for terminal in self.api("terminals")]


@contextlib.contextmanager
def serve_jupyter(*options, env, cwd, token=TOKEN, base_path="/"):
    """Its terminals run bash in `cwd`, with FAR_SIDE=yes. With an empty token it asks for no login."""
    command = [
        program("jupyter-lab"),
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--IdentityProvider.token={token}",
        f"--ServerApp.base_url={base_path}",
        f"--ServerApp.terminado_settings={ {'shell_command': [program('bash')]} }",
        "--ServerApp.jpserver_extensions={'jupyter_lsp': False}",  # it takes seconds to look for servers
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        *options,
    ]
    with tempfile.TemporaryDirectory() as scratch:
        own = {f"JUPYTER_{kind}_DIR": scratch for kind in ("CONFIG", "DATA", "RUNTIME")}
        # Without WT_HOME it is not taken for something that a daemon left behind.
        env = {name: value for name, value in env.items() if name != "WT_HOME"} | own | {"FAR_SIDE": "yes"}
        with running(command, env=env, cwd=cwd) as process:
            wait_until(lambda: any(Path(scratch).glob("jpserver-*.json")), "JupyterLab", WORK_S)
            yield Jupyter(process, wait_listening(process), base_path, token, Path(cwd))
