"""A ttyd behind oauth2-proxy and an identity provider: the browser authorises, and the CLI works."""

import json
import stat
import time

import pytest
from playwright.sync_api import Error as PlaywrightError

from tests.support.browser import browsers_of, give_browser, own_browser, person_at
from tests.support.cli import finish
from tests.support.sso import COOKIE, serve_sso
from tests.support.waiting import PATIENCE_S, wait_until

pytestmark = pytest.mark.own_daemon

IN_BROWSER = ("--transport", "browser", "--headless")


@pytest.fixture
def sso(ttyd):
    with serve_sso(ttyd().url) as sso:
        yield sso


def check_login_required(wt, sso, *options):
    error = wt.error("session", "start", "-s", "refused", sso.url, *options)
    assert error["code"] == "login_required"
    assert f"wt login {sso.url}" in error["hint"]


def quit_before_it_closes(page, sso):
    try:
        page.wait_for_url(f"{sso.url}/", wait_until="commit")
        page.context.browser.new_browser_cdp_session().send("Browser.close")
    except PlaywrightError:  # on a busy machine, `wt login` may be the quicker
        wait_until(lambda: page.is_closed() or not page.context.browser.is_connected(), "the window to close")


def sign_in_for(client, wt, sso, *, then_quit=False):
    """Does the person's part while a `wt` waits for it."""
    assert any(b"waiting for you to sign in" in line for line in client.stderr)
    with person_at(wt, sso.provider_url) as page:
        sso.sign_in(page)
        if then_quit:
            quit_before_it_closes(page, sso)
        outcome = finish(client)
    assert outcome.status == 0, outcome


def check_works(wt, sso, name, *options):
    wt.ok("session", "start", "-s", name, sso.url, *options)
    assert wt.ok("run", "-s", name, "--", "echo $FAR_SIDE") == "yes\n"
    return wt.json("status", "-s", name)["transport"]


def test_login_then_direct_and_headless_then_logout(wt, sso):
    give_browser(wt, person=True)
    check_login_required(wt, sso, "--transport", "direct")
    sign_in_for(wt.spawn("login", sso.url), wt, sso, then_quit=True)

    assert check_works(wt, sso, "direct") == "ttyd"
    assert browsers_of(wt) == []

    wt.ok("logout", sso.url)
    check_login_required(wt, sso, "--transport", "direct")
    assert check_works(wt, sso, "page", *IN_BROWSER) == "browser"  # the profile is still signed in

    wt.ok("logout", "--all")
    assert wt.error("run", "-s", "page", "--", "true")["code"] == "session_ended"
    check_login_required(wt, sso, *IN_BROWSER)


def test_login_with_no_display_names_the_way_round(wt, sso):
    give_browser(wt)
    error = wt.error("login", sso.url)
    assert error["code"] == "login_required" and "--cdp" in error["hint"]
    assert "--user-data-dir" in error["hint"]


@pytest.mark.slow
def test_sign_in_beside_a_headless_browser_lasts_although_its_cookie_would_not(wt, ttyd):
    give_browser(wt, person=True)
    wt.ok("session", "start", "-s", "other", ttyd().url, *IN_BROWSER)
    with serve_sso(ttyd().url, "--cookie-expire=0") as sso:
        sign_in_for(wt.spawn("session", "start", sso.url, "--transport", "browser"), wt, sso)
        assert wt.ok("run", "--", "echo $FAR_SIDE") == "yes\n"
        wt.ok("session", "stop")
        wt.ok("session", "stop", "-s", "other")
        assert browsers_of(wt) == []
        assert check_works(wt, sso, "later", *IN_BROWSER) == "browser"


@pytest.mark.slow
def test_login_over_cdp_takes_only_the_sites_cookies_and_shows_none(wt, sso):
    with sso.signed_in_browser() as (context, cdp_url):
        (secret,) = (cookie["value"] for cookie in context.cookies() if cookie["name"] == COOKIE)
        context.add_cookies(
            [
                {"name": "provider", "value": "not-for-the-site", "url": sso.provider_url},
                {"name": "elsewhere", "value": "not-for-the-site", "domain": "127.0.0.1", "path": "/other"},
            ]
        )
        shown = [wt.json("login", sso.url, "--cdp", cdp_url)]
        assert context.pages[0].evaluate("1 + 1") == 2  # their browser is left running
    assert check_works(wt, sso, "direct") == "ttyd"
    shown += [
        wt.json("direct-info", "-s", "direct"),
        wt.json("session", "list"),
        wt.json("log", "-s", "direct"),
    ]
    assert COOKIE in json.dumps(shown)
    assert secret not in json.dumps(shown)
    (cache,) = wt.files_holding(secret)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600
    assert wt.files_holding("not-for-the-site") == []
    assert wt.error("login", sso.url, "--cdp", cdp_url)["code"] == "unreachable"


def test_expired_login(wt, ttyd):
    with serve_sso(ttyd().url, f"--cookie-expire={PATIENCE_S}s") as sso:
        wt.ok("session", "list")  # the daemon's start must not use up the cookie's time
        with sso.signed_in_browser() as (browser, cdp_url):
            wt.ok("login", sso.url, "--cdp", cdp_url)
            (expires,) = (each["expires"] for each in browser.cookies() if each["name"] == COOKIE)
        wait_until(lambda: time.time() > expires, "the login to expire")
        check_login_required(wt, sso, "--transport", "direct")
        check_login_required(wt, sso)


@pytest.mark.slow
def test_a_login_outlasts_its_first_tokens(wt, ttyd):
    token_s = 5  # the proxy forgives a spent refresh token for as long as the ID token is good
    with serve_sso(ttyd().url, "--cookie-refresh=1s", token_s=token_s) as sso:
        with own_browser() as (page, cdp_url):
            form = page.request.get(sso.url).url  # with no page, whose own requests would renew the cookie
            page.request.post(form, form={"sub": "someone@example.com"})
            wt.ok("login", sso.url, "--cdp", cdp_url)
        for turn in range(3):
            due = time.time() + token_s + 1
            wt.ok("daemon", "restart")
            wait_until(lambda due=due: time.time() > due, "the tokens to expire")
            clients = [wt.spawn("session", "start", "-s", f"s{turn}{n}", sso.url) for n in range(4)]
            assert [finish(client).status for client in clients] == [0] * 4
        assert wt.ok("run", "-s", "s20", "--", "echo $FAR_SIDE") == "yes\n"


def test_a_person_at_a_terminal_is_offered_the_sign_in_if_there_is_a_display(sso, terminal):
    command = ("wsh", "--transport", "direct", sso.url, "--", "true")
    with_none = terminal("env", "-u", "DISPLAY", "SSH_CONNECTION=far", *command)
    assert with_none.wait_exit() == 255
    assert "wt login" in "".join(with_none.lines()) and "Open the" not in "".join(with_none.lines())
    person = terminal("env", "DISPLAY=:none", *command)
    person.wait_line("Open the browser to sign in? [Y/n]")
    person.type("n\r")
    assert person.wait_exit() == 255
    assert "wt login" in "".join(person.lines())
