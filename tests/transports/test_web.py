"""Which way `auto` goes and where credentials travel, against servers that answer as they are told."""

import asyncio
import contextlib
import time

import pytest
import uvloop
from aiohttp import ClientConnectionResetError, WSMsgType, web
from aiohttp.test_utils import RawTestServer

from tests.support.cli import Wt
from tests.support.relay import Relay
from tests.support.ttyd import BASH_WITH_A_SURE_STATUS, serve_ttyd
from tests.support.waiting import PATIENCE_S
from ttyhelm.api.errors import LoginRequired, Unreachable
from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home
from ttyhelm.transports.base import Launch
from ttyhelm.transports.direct import endpoint, websocket
from ttyhelm.transports.direct.endpoint import _explain
from ttyhelm.transports.direct.jar import Jar
from ttyhelm.transports.direct.jupyter_server import JupyterServer
from ttyhelm.transports.direct.route import Route
from ttyhelm.transports.logins import Cookie
from ttyhelm.transports.targets import Web
from ttyhelm.transports.web import WebTerminals

BROWSER = "the browser's transport"


class StandInBrowser:
    async def open(self, url, recipe, launch):
        return BROWSER

    async def sign_in(self, url, env, notify, keeps_out_strangers, *, headless):
        return [{"name": "id", "value": "good", "domain": "127.0.0.1", "path": "/"}]

    async def close(self): ...


class Recorder:
    def __init__(self):
        self.output, self.endings = b"", []

    def received(self, data):
        self.output += data

    def closed(self, reason, exit_code=None, *, orderly=False):
        self.endings.append((exit_code, orderly))


@pytest.fixture
def terminals(tmp_path, monkeypatch):
    monkeypatch.setattr("ttyhelm.transports.web.can_show_window", lambda env: "DISPLAY" in env)
    terminals = WebTerminals(Home(tmp_path, tmp_path), SettingsFile(tmp_path / "config.toml"))
    terminals._browser = StandInBrowser()
    return terminals


def launch(**options):
    usual = {"id": "1", "program": None, "env": {}, "cwd": "/", "cols": 80, "rows": 24, "notify": print}
    return Launch(**usual | options)


def against(answer, test):
    """Runs `test(url)` beside a server that gives `answer(request)`."""

    async def handle(request):
        response = answer(request)
        return await response if asyncio.iscoroutine(response) else response

    async def main():
        async with RawTestServer(handle, host="127.0.0.1") as server:
            return await test(str(server.make_url("/")))

    return uvloop.run(main())


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("status", "location", "cached", "options", "expected"),
    [
        (200, "", False, {}, BROWSER),
        (200, "", False, {"transport": "direct"}, Unreachable),
        (302, "/console/", True, {}, BROWSER),
        (404, "", False, {"headless": True}, Unreachable),
        (404, "", False, {"transport": "browser"}, BROWSER),
        (502, "", False, {"headless": True}, Unreachable),
        (403, "", False, {}, LoginRequired),
        (401, "", False, {"headless": True}, BROWSER),
        (302, "/oauth2/start", False, {}, LoginRequired),
        (302, "/oauth2/start", False, {"env": {"DISPLAY": ":0"}}, BROWSER),
        (302, "/oauth2/start", False, {"env": {"DISPLAY": ":0"}, "transport": "direct"}, LoginRequired),
        (302, "/oauth2/start", True, {"env": {"DISPLAY": ":0"}}, LoginRequired),
    ],
)
def test_choice(terminals, status, location, cached, options, expected):
    async def test(url):
        if cached:
            terminals.logins.save(url, [Cookie("id", "stale")])
        if expected is BROWSER:
            assert await terminals.open(Web(url), launch(**options)) is BROWSER
        else:
            with pytest.raises(expected, match=f"wt login {url}" if expected is LoginRequired else url):
                await terminals.open(Web(url), launch(**options))

    against(lambda _: web.Response(status=status, headers={"Location": location}), test)


@pytest.mark.parametrize("redirected", ["/token", "/ws"])
def test_no_redirect_is_followed(terminals, redirected):
    asked = {}

    def answer(request):
        asked[request.path] = request.headers.get("Cookie")
        if request.path == "/token" != redirected:
            return web.json_response({"token": ""})
        return web.Response(status=302, headers={"Location": "/login?state=hunter2"})

    async def test(url):
        elsewhere, expired = Cookie("a", "v", "/other"), Cookie("b", "v", expires=time.time() - 1)
        terminals.logins.save(url, [Cookie("id", "hunter2"), elsewhere, expired])
        with pytest.raises(LoginRequired) as refusal:
            await terminals.open(Web(url), launch())
        assert "hunter2" not in str(refusal.value)

    against(answer, test)
    assert asked[redirected] == "id=hunter2"
    assert "/login" not in asked


@pytest.mark.parametrize("accepted", [True, False])
def test_login_is_kept_only_if_it_works(terminals, accepted):
    def answer(request):
        is_known = accepted and request.cookies.get("id") == "good"
        return web.json_response({"token": ""}) if is_known else web.Response(status=403)

    async def test(url):
        with contextlib.nullcontext() if accepted else pytest.raises(LoginRequired):
            await terminals.login(Web(url), {}, "/", print, cdp=None, headless=False)
        assert terminals.logins.cookies(url) == [Cookie("id", "good")] * accepted
        assert (await terminals.logout(Web(url))).origins == [url.rstrip("/")] * accepted
        assert terminals.logins.cookies(url) == []

    against(answer, test)


def test_each_cookie_is_spent_once_though_sessions_start_together(terminals):
    good = 0

    async def answer(request):
        nonlocal good
        if request.cookies.get("id") != str(good):
            return web.Response(status=403)
        good += 1
        return web.json_response({"token": ""}, headers={"Set-Cookie": f"id={good}; Path=/"})

    async def test(url):
        terminals.logins.save(url, [Cookie("id", "0")])
        await asyncio.gather(*(terminals.describe(Web(url), {}, "/") for _ in range(5)))
        assert terminals.logins.cookies(url) == [Cookie("id", "5")]

    against(answer, test)


def test_state_cookies_for_a_provider_do_not_pile_up(terminals):
    def answer(request):
        state = f"state_{len(request.cookies)}=v; Path=/"
        return web.Response(status=302, headers={"Location": "http://provider.invalid/", "Set-Cookie": state})

    async def test(url):
        terminals.logins.save(url, [Cookie("id", "stale")])
        with pytest.raises(LoginRequired):
            await terminals.open(Web(url), launch())
        assert terminals.logins.cookies(url) == [Cookie("id", "stale")]

    against(answer, test)


def test_only_the_browser_spends_the_login_of_a_page_that_needs_it(terminals):
    asked, is_ttyd = [], False

    def answer(request):
        asked.append(request.path)
        return web.json_response({"token": ""}) if is_ttyd else web.Response(text="a portal")

    async def test(url):
        nonlocal is_ttyd
        await terminals.login(Web(url), {}, "/", print, cdp=None, headless=False)
        asked.clear()
        assert await terminals.open(Web(f"{url}?ip=1"), launch()) is BROWSER
        assert not asked and not terminals.logins.needs_browser(f"{url}other")
        is_ttyd = True
        await terminals.login(Web(url), {}, "/", print, cdp=None, headless=False)
        assert not terminals.logins.needs_browser(url)

    against(answer, test)


def test_jupyter_gets_only_the_nearest_xsrf_cookie(terminals):
    def answer(request):
        assert (request.headers["Cookie"], request.headers["X-XSRFToken"]) == ("_xsrf=near", "near")
        return web.json_response([])

    async def test(url):
        terminals.logins.save(url, [Cookie("_xsrf", "near", "/user/ada/"), Cookie("_xsrf", "far")])
        assert (await terminals.describe(Web(f"{url}user/ada/lab"), {}, "/")).transport == "jupyter"

    against(answer, test)


def test_a_hubs_stopped_server_is_called_that_but_is_no_proof_of_a_login(terminals):
    def answer(request):
        return web.Response(
            status=302, headers={"Location": f"/hub{request.path}", "X-JupyterHub-Version": "6"}
        )

    async def test(url):
        with pytest.raises(Unreachable, match="is stopped"):
            await terminals.open(Web(f"{url}user/ada/"), launch(headless=True))
        with pytest.raises(LoginRequired):
            await terminals.login(Web(f"{url}user/ada/"), {}, "/", print, cdp=None, headless=False)

    against(answer, test)


@pytest.mark.parametrize(
    ("path", "base"),
    [
        ("/", ""),
        ("/lab/tree/a/lab", ""),
        ("/label/terminals/1", "/label"),
        ("/hub/user/lab/gpu/lab/", "/hub/user/lab/gpu"),
        ("/user/a%20b/", "/user/a%20b"),
    ],
)
def test_jupyter_base_path(path, base):
    async def main():
        async with endpoint.Endpoint(
            Web(f"http://127.0.0.1{path}"), Route(), Jar("http://127.0.0.1")
        ) as page:
            return JupyterServer(page).base_path

    assert uvloop.run(main()) == base


def test_jupyter_input_never_splits_a_character(terminals):
    text, typed = "a" + "世界🙂" * 20_000, []

    async def answer(request):
        if "websocket" not in request.path:
            return web.json_response({"name": "1"} if request.method == "POST" else [])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            typed.extend(message.json()[1:] if message.json()[0] == "stdin" else [])
        return socket

    async def test(url):
        transport = await terminals.open(Web(f"{url}lab"), launch())
        transport.start(Recorder())
        transport.write(text.encode()[:-1])
        await transport.drain()
        transport.write(text.encode()[-1:])
        await until(lambda: len("".join(typed)) >= len(text))
        await transport.stop(0)

    against(answer, test)
    assert "".join(typed) == text


def test_jupyter_never_waits_for_our_acknowledgement(terminals):
    """The server here holds each piece of output back until it hears from us, as Nagle's algorithm does."""
    seen, heard = Recorder(), []

    async def answer(request):
        if "websocket" not in request.path:
            return web.json_response({"name": "1"} if request.method == "POST" else [])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        await socket.receive()  # the size
        for piece in "abc":
            await socket.send_json(["stdout", piece])
            heard.append((await socket.receive()).type)
        await socket.receive()
        return socket

    async def test(url):
        transport = await terminals.open(Web(f"{url}lab"), launch())
        transport.start(seen)
        await until(lambda: len(heard) == 3)
        await transport.stop(0)

    against(answer, test)
    assert (seen.output, heard) == (b"abc", [WSMsgType.PONG] * 3)


def test_a_quiet_connection_outlives_a_proxy_that_is_as_patient_as_we_are(terminals, tmp_path, monkeypatch):
    scale = 0.25  # a busy machine may then hold us up for 3 s
    monkeypatch.setattr(endpoint, "HEARTBEAT_S", scale * endpoint.HEARTBEAT_S)
    monkeypatch.setattr(websocket, "KEEP_ALIVE_S", scale * websocket.KEEP_ALIVE_S)
    user, seen = Wt.fresh(tmp_path, tmp_path), Recorder()

    async def test(relay):
        transport = await terminals.open(Web(relay.url), launch())
        transport.start(seen)
        relay.idle_timeout = 0.9 * endpoint.HEARTBEAT_S
        transport.write(f"sleep {1.5 * relay.idle_timeout}; echo ali''ve\r".encode())
        await until(lambda: b"alive" in seen.output or seen.endings)
        assert seen.endings == []
        await transport.stop(0)

    with (
        serve_ttyd("--ping-interval", "300", env=user.env, cwd=user.cwd) as server,
        Relay(server.port) as relay,
    ):
        uvloop.run(test(relay))


@pytest.mark.parametrize(("ending", "orderly"), [("exit", True), ("silence", False), ("reset", False)])
def test_ttyd_is_kept_alive_until_it_ends(terminals, tmp_path, monkeypatch, ending, orderly):
    monkeypatch.setattr(endpoint, "HEARTBEAT_S", 3)  # a pong must come in half of it
    user, seen = Wt.fresh(tmp_path, tmp_path), Recorder()

    async def test(relay):
        transport = await terminals.open(Web(relay.url), launch())
        transport.start(seen)
        await until(lambda: b"ready>" in seen.output)
        before = len(relay.sent_up)
        await until(lambda: len(relay.sent_up) > before)  # only a ping is sent meanwhile
        assert seen.endings == []
        if ending == "reset":
            relay.reset()
        relay.silent = ending == "silence"
        transport.write(b"exit\r")
        await until(lambda: seen.endings)
        await transport.stop(0)

    with (
        serve_ttyd(
            "--ping-interval", "600", env=user.env, cwd=user.cwd, shell=BASH_WITH_A_SURE_STATUS
        ) as server,
        Relay(server.port) as relay,
    ):
        uvloop.run(test(relay))
    assert seen.endings == [(None, orderly)]


@pytest.mark.parametrize(("code", "orderly"), [(1000, True), (1011, False), (None, False)])
def test_a_close_frame_counts_though_it_cannot_be_answered(terminals, code, orderly):
    seen = Recorder()

    async def answer(request):
        if request.path == "/token":
            return web.json_response({"token": ""})
        socket = web.WebSocketResponse(protocols=["tty"])
        await socket.prepare(request)
        await socket.receive()
        await socket.send_bytes(b"0last words")
        if code:
            request.transport.write(b"\x88\x02" + code.to_bytes(2))
        request.transport.close()
        return socket

    async def test(url):
        transport = await terminals.open(Web(url), launch())
        await until(lambda: transport._socket._writer.transport.is_closing())
        transport.start(seen)
        await until(lambda: seen.endings)
        await transport.stop(0)

    against(answer, test)
    assert (seen.output, seen.endings) == (b"last words", [(None, orderly)])


def test_a_reset_connection_is_called_a_hang_up():
    assert _explain(ClientConnectionResetError("Cannot write"))[0] == "it hung up without an answer"
