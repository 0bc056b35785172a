"""Every way to a far side, for tests that must hold on all of them. Its shell starts in the workspace."""

import contextlib
import os

from tests.support.browser import give_browser
from tests.support.drogo import serve_drogo
from tests.support.jupyter import serve_jupyter
from tests.support.sampling import slow
from tests.support.sshd import serve_sshd
from tests.support.ttyd import serve_ttyd

WAYS = ["local", "ssh", "ttyd", "ttyd-ash", "jupyter", "browser", "verbatim", *slow("drogo")]


@contextlib.contextmanager
def far_side(way, wt):
    """Yields the target. The ways through a site write the config, so they need `own_daemon`."""
    place = {"env": wt.env, "cwd": wt.cwd}
    if way == "local":
        yield "local"
    elif way == "ssh":
        with serve_sshd(**place) as server:
            os.environ["PATH"] = wt.env["PATH"] = server.path
            yield server.url
    elif way == "jupyter":
        with serve_jupyter(**place) as server:
            yield server.url
    elif way == "drogo":
        give_browser(wt)
        with serve_drogo(**place) as server:
            site = f'url = "{server.url}/?ip={{target}}"\ntransport = "browser"\nrecipe = "drogo"'
            wt.configure(f'default_site = "far"\n[sites.far]\n{site}')
            yield "10.0.0.7"
    else:
        with serve_ttyd(shell=["busybox", "ash"] if way == "ttyd-ash" else ["bash"], **place) as server:
            if way == "browser":
                give_browser(wt)
            if setting := {"browser": 'transport = "browser"', "verbatim": 'framing = "verbatim"'}.get(way):
                wt.configure(f'[sites.far]\nurl = "{server.url}"\n{setting}')
            yield server.url
