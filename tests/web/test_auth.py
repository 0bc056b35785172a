"""Each rule of the page's authentication, from a client that is not our page."""

import asyncio
import http.client
import json
import time
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

import ttyhelm
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.web import auth


class Visitor:
    def __init__(self, url):
        self.port, self.secret = urlsplit(url).port, url.partition("#key=")[2]

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        connection.request(method, path, body, {key.replace("_", "-"): each for key, each in headers.items()})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def post(self, verb="ticket", fields=None, **headers):
        usual = {"Authorization": f"Bearer {self.secret}", "Content_Type": "application/json"}
        response = self.request("POST", f"/api/{verb}", json.dumps(fields or {}), **usual | headers)
        return json.loads(response.body)

    def refusal(self, *args, **headers):
        return self.post(*args, **headers).get("error", {}).get("code")

    def stream(self, ticket, verb="FollowPageState", fields=None, **options):
        """The first message in answer, or the status that refused the socket."""

        async def first_message():
            address = f"http://127.0.0.1:{self.port}/stream?ticket={ticket}"
            async with aiohttp.ClientSession() as client, client.ws_connect(address, **options) as socket:
                await socket.send_json({"verb": verb, "fields": fields or {}})
                return (await socket.receive()).data

        try:
            return asyncio.run(first_message())
        except aiohttp.WSServerHandshakeError as error:
            return error.status

    def ticket(self):
        return self.post()["result"]


@pytest.fixture
def visitor(url):
    return Visitor(url)


def test_it_listens_on_loopback_only(wt, visitor):
    listening = [each.laddr for each in wt.daemon().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening if address.port == visitor.port] == ["127.0.0.1"]


def test_control_routes_need_the_secret_json_and_our_own_site(visitor):
    assert visitor.refusal(Origin=f"http://127.0.0.1:{visitor.port}", Sec_Fetch_Site="same-origin") is None
    for verb in "ticket", "enter", "ListSessions":
        assert visitor.refusal(verb, Authorization="") == "denied"
        assert visitor.refusal(verb, Authorization="Bearer wrong") == "denied"
    assert visitor.refusal(Host="other.example") == "denied"
    assert visitor.refusal(Origin="http://127.0.0.1:1") == "denied"
    assert visitor.refusal(Origin="null") == "denied"
    assert visitor.refusal(Sec_Fetch_Site="same-site") == "denied"
    assert visitor.refusal(Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document") == "denied"
    assert visitor.refusal(Content_Type="text/plain") == "bad_request"
    assert visitor.refusal("HandBack", {"note": "x" * auth.MAX_BODY_BYTES, "": 0}) == "too_large"


def test_a_socket_needs_a_fresh_ticket_and_our_origin(visitor):
    ticket = visitor.ticket()
    assert "sessions" in json.loads(visitor.stream(ticket))
    assert [visitor.stream(each) for each in (ticket, "", visitor.secret)] == [403] * 3
    assert visitor.stream(visitor.ticket(), origin="http://other.example") == 403
    too_big = visitor.stream(visitor.ticket(), fields={"x": "x" * auth.MAX_MESSAGE_BYTES})
    assert too_big == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


def test_a_ticket_lasts_30_seconds(monkeypatch):
    tickets = auth.Tickets()
    monkeypatch.setattr(time, "monotonic", lambda: 100)
    early, late = tickets.issue(), tickets.issue()
    monkeypatch.setattr(time, "monotonic", lambda: 129)
    assert tickets.redeem(early)
    monkeypatch.setattr(time, "monotonic", lambda: 131)
    assert not tickets.redeem(late)


def test_the_browser_chooses_no_directory_and_no_command(wt, visitor):
    opening = {"workspace": str(wt.cwd), "cols": 80, "rows": 24}
    start = {"cwd": str(wt.cwd), "env": {}, "program": ["true"]}
    assert visitor.refusal("OpenSession", opening | {"workspace": str(wt.home)}) == "not_found"
    for key, value in start.items():
        assert visitor.refusal("OpenSession", opening | {key: value}) == "bad_request"
    assert visitor.refusal("StartSession", start) == "denied"
    assert json.loads(visitor.stream(visitor.ticket(), "StartSession", start))["error"]["code"] == "denied"
    assert ttyhelm.sessions() == []
    assert visitor.post("OpenSession", opening)["result"]["workspace"] == str(wt.cwd)


def test_keys_never_go_to_another_session_of_the_same_name(term, visitor):
    answer = visitor.stream(visitor.ticket(), "Watch", {"session": term.name, "id": "earlier"})
    assert json.loads(answer)["error"]["code"] == "no_session"


def test_the_document_has_a_strict_policy_and_no_secret(visitor):
    response = visitor.request("GET", "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    policy = response.headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert response.headers["X-Frame-Options"] == "DENY"
    assert visitor.secret.encode() not in response.body
    assert visitor.request("GET", "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="iframe").status == 403
    assert visitor.request("GET", "/../dashboard.py").status == 404


@pytest.mark.own_daemon
def test_trusted_hosts(wt, visitor):
    for malformed in "https://box.example", "*.example", "box.example:99999", "":
        wt.configure(f'trusted_hosts = ["{malformed}"]')
        assert "trusted_hosts" in wt.error("ui", "--no-open")["message"]
    wt.configure('trusted_hosts = ["Box.example:8443"]')
    assert visitor.refusal(Host="box.example:8443", Origin="https://box.example:8443") is None
    assert visitor.refusal(Host="box.example:8444") == "denied"


def test_the_browser_that_we_open_gets_a_key_for_once_and_not_on_its_command_line(wt, visitor):
    browser, opened = wt.home / "browser", wt.home / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.part; mv {opened}.part {opened}\n')
    browser.chmod(0o755)
    wt.with_env(BROWSER=str(browser)).ok("ui", "--port", 0)
    wait_until(opened.exists, "the browser")
    detour = wt.wt_home / "state/open.html"
    assert (opened.read_text().strip(), detour.stat().st_mode & 0o777) == (detour.as_uri(), 0o600)
    once = "Bearer " + detour.read_text().partition("#key=")[2].partition('"')[0]
    assert visitor.refusal(Authorization=once) == "denied"
    assert visitor.post("enter", Authorization=once)["result"] == visitor.secret
    assert visitor.refusal("enter", Authorization=once) == "denied"
