"""`wt login` in a visible window, used through the keyboard alone. Opt-in, as each takes many seconds."""

import psutil
import pytest

import ttyhelm
from tests.support.browser import give_browser, serve_page
from tests.support.cli import finish
from tests.support.desktop import serve_desktop
from tests.support.hub import PASSWORD, USER, serve_hub
from tests.support.processes import ask_each, processes_of
from tests.support.sso import serve_sso
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.own_daemon, pytest.mark.timeout(900)]

# Like Cockpit's, this form is at the site's own address. Its cookie would end with the browser.
FORM = """<form onsubmit="document.cookie = 'id=' + secret.value">
  <input id=secret type=password autofocus>
</form>
<script>
  const known = document.cookie.includes("id=right");
  if (known) document.forms[0].remove();
  onkeydown = () => (document.title = known ? "Welcome" : navigator.webdriver ? "Automated" : "Who are you");
</script>"""


@pytest.fixture
def desktop(wt):
    with serve_desktop() as desktop:
        give_browser(wt, display=desktop.display)
        yield desktop


def command_lines(wt):
    lines = ask_each(processes_of(wt.wt_home), psutil.Process.cmdline).values()
    return " ".join(word for line in lines for word in line)


def check_ok(client):
    client.wait(120)
    outcome = finish(client)
    assert outcome.status == 0, outcome
    return outcome


@pytest.mark.parametrize("beside_a_browser", [False, True])
def test_window_closes_by_itself_after_single_sign_on(wt, desktop, ttyd, beside_a_browser):
    in_browser = ("--transport", "browser", "--headless")
    if beside_a_browser:
        wt.ok("session", "start", "-s", "other", ttyd().url, *in_browser)
    with serve_sso(ttyd().url, "--cookie-expire=0") as sso:
        client = wt.spawn("login", sso.url)
        desktop.wait_window()
        desktop.type("someone@example.com\n")
        check_ok(client)
        ways = {"direct": ("--transport", "direct"), "page": in_browser, "window": ("--transport", "browser")}
        for name, options in ways.items():
            wt.ok("session", "start", "-s", name, sso.url, *options)
            assert wt.ok("run", "-s", name, "--", "echo $FAR_SIDE") == "yes\n"
        check_ok(wt.spawn("login", sso.url))  # the profile is known, so nobody need type


def test_nothing_drives_the_window_and_closing_it_proves_nothing(wt, desktop):
    with serve_page(FORM) as url:
        client = wt.spawn("login", "--json", f"{url}?key=hunter2")
        desktop.wait_window("Who are you")
        assert "hunter2" not in command_lines(wt).replace(f"--json {url}?key=hunter2", "")
        client.kill()
        wait_until(lambda: "--user-data-dir" not in command_lines(wt), "the window to close")
        profile, records = wt.wt_home / "state/browser/Default", ("History*", "Session*", "Top Sites*")
        wait_until(
            lambda: not any(path for each in records for path in profile.glob(each)), "its history to go"
        )
        assert wt.files_holding("hunter2") == []

        client = wt.spawn("login", "--json", url)
        desktop.wait_window("Who are you")
        assert "--remote-debugging" not in command_lines(wt)
        desktop.press("ctrl+shift+w")
        client.wait(120)
        assert "closed before you were signed in" in finish(client).stdout

        client = wt.spawn("login", url)
        desktop.wait_window("Who are you")
        desktop.type("right\n")
        desktop.wait_window("Welcome")
        desktop.press("ctrl+shift+w")
        assert "kept id" in check_ok(client).stdout

        client = wt.spawn("login", url)
        desktop.wait_window("Welcome")
        wt.ok("logout", "--all")
        assert finish(client).status == 255
        assert not (wt.wt_home / "state/browser").exists()


def test_jupyterhub(wt, desktop):
    def check_works(url):
        term = ttyhelm.start(url, name="hub")
        assert (term.run("echo $FAR_SIDE").output, term.status().transport) == ("yes\n", "jupyter")
        return term

    with serve_hub(wt.env) as hub:
        own = f"{hub.url}user/{USER}/"
        addresses = hub.url, f"{hub.url}hub/home", f"{own}lab", f"{hub.url}hub/user/{USER}/"
        assert wt.error("session", "start", hub.url, "--transport", "direct")["code"] == "login_required"
        client = wt.spawn("login", hub.url)
        desktop.wait_window()
        desktop.type(f"{USER}\t{PASSWORD}\n")
        check_ok(client)
        for url in addresses:
            check_works(url).stop()

        term = check_works(hub.url)
        term.run("kept=yes")
        wt.ok("daemon", "restart")
        assert term.run("echo $kept").output == "yes\n"
        term.stop()

        hub.set_running(False)
        for url in addresses:
            error = wt.error("session", "start", url)
            assert error["code"] == "unreachable" and "is stopped" in error["message"]
        assert "is stopped" in wt("login", own, "--headless").stderr

        hub.set_running(True)  # and its cookie of before is void
        for client in [wt.spawn("session", "start", hub.url, "-s", name) for name in "abc"]:
            check_ok(client)
        wt.ok("logout", hub.url)
        token = hub.api(f"users/{USER}/tokens", "POST")["token"]
        check_works(f"{hub.url}?token={token}").stop()
        refused = wt.error("session", "start", f"{hub.url}?token=wrong")
        assert "refused the token" in refused["message"] and "REDACTED" not in refused["hint"]
