"""Other products' pages. Opt-in, because they are large to install."""

import contextlib
import getpass
import json
import os
import subprocess

import psutil
import pytest

import ttyhelm
from tests.e2e.cases import check_case
from tests.support.browser import give_browser
from tests.support.drogo import npm_package
from tests.support.large_programs import debian_files, python_programs
from tests.support.programs import CHECKOUT, DEVELOPER_ENV, program
from tests.support.servers import free_port, running, wait_listening
from tests.support.sshd import serve_sshd
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.own_daemon, pytest.mark.timeout(900)]

SOME_CASES = ("exit_codes", "heredoc", "cjk_emoji", "command_200kb", "lines_200k", "timeout_then_next")
OPEN_VS_CODE_TERMINAL = """({
  async open() {
    if (document.querySelector(".xterm")) return true;
    const keys = { key: "`", code: "Backquote", keyCode: 192, ctrlKey: true, bubbles: true };
    document.querySelector(".monaco-workbench")?.dispatchEvent(new KeyboardEvent("keydown", keys));
    await new Promise((resolve) => setTimeout(resolve, 3000));
  },
})"""
FILL_WEBSSH_FORM = """({
  open() {
    return window.wssh?.connect && (wssh.connect(%s), true);
  },
})"""


@contextlib.contextmanager
def serve(wt, *command):
    env = {name: value for name, value in wt.env.items() if name != "WT_HOME"} | {"EXTENSIONS_GALLERY": "{}"}
    with running(command, env=env, cwd=wt.cwd) as process:
        yield process


def port_of_a_child(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        sockets = (each for child in process.children(recursive=True) for each in child.net_connections())
        return next((each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN), None)
    return None


def check_product(target):
    session = ttyhelm.start(target, transport="browser", headless=True, policy="open")
    for case in SOME_CASES:
        check_case(session, case)
    assert session.run(r"printf 'a\377b\n'").replaced
    assert session.run("exit 3").exit_code == 3
    wait_until(lambda: session.status().state == "ended", "the session to end")


@pytest.mark.skipif(os.geteuid() != 0, reason="WeTTY gives a local shell only to root")
def test_wetty(wt):
    give_browser(wt)
    main = npm_package("wetty@3.2.0") / "build/main.js"
    with serve(
        wt, program("node"), main, "--host", "127.0.0.1", "--port", "0", "--command", "bash"
    ) as server:
        check_product(f"http://127.0.0.1:{wait_listening(server)}/")


def test_webssh(wt):
    give_browser(wt)
    wssh = python_programs("webssh==1.6.3", "paramiko<4") / "wssh"
    with (
        serve_sshd(env=wt.env, cwd=wt.cwd) as sshd,
        serve(wt, wssh, "--address=127.0.0.1", f"--port={free_port()}", "--encoding=utf-8") as server,
    ):
        form = {"hostname": "127.0.0.1", "port": sshd.port, "username": getpass.getuser()}
        form["privatekey"] = (sshd.directory / "user_key").read_text()
        recipe = wt.home / "webssh.js"
        recipe.write_text(FILL_WEBSSH_FORM % json.dumps(form))
        wt.configure(f'[sites.ssh]\nurl = "http://127.0.0.1:{wait_listening(server)}/"\nrecipe = "{recipe}"')
        check_product("ssh")


def test_cockpit(wt):
    give_browser(wt)
    root = debian_files("cockpit-ws", "cockpit-bridge", "cockpit-system", "libjson-glib-1.0-0")
    libraries = ":".join(map(str, root.glob("usr/lib/*-linux-*")))
    unpacked = wt.with_env(XDG_DATA_DIRS=f"{root}/usr/share", LD_LIBRARY_PATH=libraries)
    command = [
        root / "usr/lib/cockpit/cockpit-ws",
        "--address=127.0.0.1",
        f"--port={free_port()}",
        "--no-tls",
    ]
    with serve(unpacked, *command, f"--local-session={root}/usr/bin/cockpit-bridge") as server:
        check_product(f"http://127.0.0.1:{wait_listening(server)}/system/terminal")


def test_code_server(wt):
    give_browser(wt)
    prefix = CHECKOUT / ".tools" / "code-server"
    if not (prefix / "bin/code-server").exists():
        install = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"]
        subprocess.run([program("micromamba"), *install, "code-server"], env=DEVELOPER_ENV, check=True)
    quiet = [f"--disable-{what}" for what in ("telemetry", "update-check", "workspace-trust", "proxy")]
    command = [prefix / "bin/code-server", "--bind-addr", "127.0.0.1:0", "--auth", "none", *quiet]
    with serve(wt.with_env(PATH=f"{prefix}/bin:{wt.env['PATH']}"), *command) as server:
        port = wait_until(lambda: port_of_a_child(server), "code-server to listen")
        recipe = wt.home / "code-server.js"
        recipe.write_text(OPEN_VS_CODE_TERMINAL)
        wt.configure(f'[sites.code]\nurl = "http://127.0.0.1:{port}/"\nrecipe = "{recipe}"')
        check_product("code")
