"""A real JupyterHub under /jupyter/, whose one user signs in with a password."""

import contextlib
import json
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tests.support.desktop import REPORT_KEYS
from tests.support.drogo import npm_package
from tests.support.large_programs import python_programs
from tests.support.programs import program
from tests.support.servers import free_port, running
from tests.support.waiting import WORK_S, wait_until

USER, PASSWORD = "ada@example.com", "a-test-password"
_ADMIN_TOKEN = "hub-test-token-7d41"


@dataclass(frozen=True)
class Hub:
    url: str  # of its root, with a slash at the end

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {_ADMIN_TOKEN}"}
        request = urllib.request.Request(f"{self.url}hub/api/{path}", headers=headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")

    def set_running(self, running):
        self.api(f"users/{USER}/server", "POST" if running else "DELETE")
        self.wait_server(running)

    def wait_server(self, running):
        def has_settled():
            user = self.api(f"users/{USER}")
            return not user["pending"] and bool(user["server"]) == running

        wait_until(has_settled, "the user's server", WORK_S)

    def is_up(self):
        with contextlib.suppress(OSError):
            return self.api(f"users/{USER}")
        return False


@contextlib.contextmanager
def serve_hub(env):
    """Its terminals run bash, with FAR_SIDE=yes."""
    programs = python_programs("jupyterhub==6.1.1", "jupyterlab==4.7.0")
    proxy = npm_package("configurable-http-proxy@4.6.3") / "bin/configurable-http-proxy"
    hub = Hub(f"http://127.0.0.1:{free_port()}/jupyter/")
    with tempfile.TemporaryDirectory() as scratch:
        role = {"name": "test", "services": ["test"], "scopes": ["admin:users", "admin:servers", "tokens"]}
        settings = {
            "JupyterHub": {
                "bind_url": hub.url,
                "hub_bind_url": f"http://127.0.0.1:{free_port()}",
                "authenticator_class": "dummy",
                "spawner_class": "simple",
                "services": [{"name": "test", "api_token": _ADMIN_TOKEN}],
                "load_roles": [role],
                "template_vars": {"announcement_login": REPORT_KEYS},
            },
            "ConfigurableHTTPProxy": {
                "command": [program("node"), str(proxy)],
                "api_url": f"http://127.0.0.1:{free_port()}",
            },
            "Authenticator": {"allowed_users": [USER]},
            "DummyAuthenticator": {"password": PASSWORD},
            "SimpleLocalProcessSpawner": {"home_dir_template": f"{scratch}/home"},
            "Spawner": {
                "ip": "127.0.0.1",
                "environment": {"FAR_SIDE": "yes", "SHELL": program("bash")},
                "args": [
                    "--allow-root",
                    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
                    "--LabApp.news_url=None",
                    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                    "--LabApp.extension_manager=readonly",
                ],
            },
        }
        Path(scratch, "hub.json").write_text(json.dumps(settings))
        env = {"HOME": scratch, "LANG": env["LANG"], "PATH": f"{programs}:{env['PATH']}"}
        with running([programs / "jupyterhub", "-f", "hub.json"], env=env, cwd=scratch):
            wait_until(hub.is_up, "JupyterHub", WORK_S)
            yield hub
