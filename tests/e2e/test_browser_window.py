"""What a person does in the browser's window while we use its terminal."""

import pytest

import ttyhelm
from tests.support.browser import browsers_of, give_browser, person_at, serve_page
from tests.support.cli import finish
from tests.support.drogo import serve_drogo
from tests.support.refusals import refusal
from tests.support.screens import wait_line, wait_prompt
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon


@pytest.fixture(autouse=True)
def browser(wt):
    give_browser(wt, person=True)


def wait_notice(client, words):
    assert any(words in line.decode() for line in client.stderr)


def wait_replaced(session):
    wait_until(lambda: session.snapshot().lines[1] == "", "the new terminal")
    wait_prompt(session)


def test_resize_reload_type_and_close(wt, ttyd):
    url = ttyd().url
    session = ttyhelm.start(url, transport="browser")
    session.run("KEPT=yes")
    with person_at(wt, url) as page:
        wide = session.snapshot().cols
        page.set_viewport_size({"width": 600, "height": 400})
        wait_until(lambda: session.snapshot().cols < wide, "the new size")
        assert session.run("tput cols").output == f"{session.snapshot().cols}\n"

        session.send(r"printf '\033[?1000hmouse %s\n' on; cat", enter=True)
        wait_line(session, "mouse on")
        page.reload()
        wait_replaced(session)
        assert "has not turned the mouse on" in refusal(session.click, 0, 0).message
        assert wt.error("run", "--", "touch ran")["code"] == "shell_changed"
        assert not (wt.cwd / "ran").exists()
        assert session.run('echo "[$KEPT]"', adopt_shell=True).output == "[]\n"

        assert session.status().keyboard == "agent"
        page.locator(".xterm").click()
        page.keyboard.type("echo by-hand\n")
        wait_line(session, "by-hand")
        assert wt.error("run", "--", "true")["code"] == "held_by_human"

        page.close()
    wait_until(lambda: session.status().state == "ended", "the session to end")
    assert wt.error("run", "--", "true")["code"] == "session_ended"
    wait_until(lambda: not browsers_of(wt), "the browser to close")


def test_person_opens_a_tab_and_picks_one_of_its_terminals(wt):
    with (
        serve_drogo(env=wt.env, cwd=wt.cwd) as server,
        serve_page(f'<a target="_blank" href="{server.url}/?ip=a&ip=b">Connect</a>') as portal,
    ):
        client = wt.spawn("session", "start", portal, "--transport", "browser")
        wait_notice(client, "open a terminal")
        with person_at(wt, portal) as page:
            with page.context.expect_page() as opened:
                page.click("a")
            page = opened.value
            wait_notice(client, "several terminals")
            page.locator(".xterm").last.click()
            assert finish(client).status == 0
            session = ttyhelm.session()
            assert session.run("echo $FAR_HOST").output == "b\n"

            page.evaluate("closeSession(wsSessionId); openSession('c')")
            wait_replaced(session)
            assert wt.error("run", "--", "true")["code"] == "shell_changed"
            assert session.run("echo $FAR_HOST", adopt_shell=True).output == "c\n"

            page.evaluate("closeSession(wsSessionId)")  # the terminal on `a` was never ours
            wait_until(lambda: session.status().state == "ended", "the session to end")


def test_giving_up_closes_the_tab(wt):
    with serve_page("<button>Connect</button>") as portal:
        client = wt.spawn("session", "start", portal, "--transport", "browser")
        wait_notice(client, "open a terminal")
        client.kill()
        wait_until(lambda: not browsers_of(wt), "the browser to close")
