"""Pages whose terminal needs a recipe."""

import pytest

import ttyhelm
from tests.support.browser import give_browser, person_at
from tests.support.drogo import serve_drogo
from tests.support.jupyter import serve_jupyter
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def drogo(wt):
    with serve_drogo(env=wt.env, cwd=wt.cwd) as server:
        yield server


def configure_site(wt, url, recipe):
    wt.configure(
        f'default_site = "it"\n[sites.it]\nurl = "{url}"\ntransport = "browser"\nrecipe = "{recipe}"'
    )


@pytest.mark.slow
def test_jupyterlab_gets_a_terminal_of_our_own(wt):
    give_browser(wt)
    with serve_jupyter(env=wt.env, cwd=wt.cwd) as server:
        theirs = server.api("terminals", "POST")["name"]
        session = ttyhelm.start(server.url, transport="browser", headless=True)
        result = session.run("echo $FAR_SIDE 你好; seq 20000; false")
        assert result.output.split() == ["yes", "你好", *map(str, range(1, 20001))]
        assert result.exit_code == 1

        # The second tab restores the first one's layout, with its terminal.
        session.run("KEPT=yes")
        second = ttyhelm.start(server.url, name="second", transport="browser", headless=True)
        assert second.run('echo "[$KEPT]"').output == "[]\n"
        assert len(server.terminals()) == 3
        assert second.run("exit 3").exit_code == 3
        wait_until(lambda: second.status().state == "ended", "the session to end")

        session.stop()
        assert server.terminals() == [theirs]
        assert wt.files_holding(server.token) == []


def test_drogo_is_typed_into_verbatim_through_the_page(wt, drogo):
    give_browser(wt, person=True)
    configure_site(wt, drogo.url + "/?ip={target}", "drogo")
    wt.ok("session", "start", "--target-ip", "10.0.0.7")
    outcome = wt("run", "--", "echo $FAR_HOST; false")
    assert (outcome.stdout, outcome.status) == ("10.0.0.7\n", 1)
    with person_at(wt, drogo.url) as page:
        typed = page.evaluate("sentThroughPage")
        assert "echo $FAR_HOST; false" in typed
        assert "__wt" not in typed

        page.click("#connect")  # from now on `writeMsg2Session` leads to another host
        session = ttyhelm.session()
        wait_until(lambda: session.snapshot().lines[1] == "", "the new terminal")
        wait_prompt(session)
        assert wt.error("run", "--", "touch ran")["code"] == "shell_changed"
        assert not (wt.cwd / "ran").exists()


def test_recipe_of_ones_own(wt, drogo):
    give_browser(wt)
    script = wt.home / "recipe.js"
    configure_site(wt, drogo.url, script)
    script.write_text("({ open() { document.querySelector('#connect').click(); return true; } });\n")
    wt.ok("session", "start", "it")
    assert wt.ok("run", "--", "echo $FAR_HOST") == "clicked\n"

    for source, cause in ("({ open( })", "SyntaxError"), ("({ open() { nonsense(); } })", "nonsense"):
        script.write_text(source)
        error = wt.error("session", "start", "-s", "broken", "it")
        assert error["code"] == "bad_config"
        assert cause in error["message"]
    for recipe in "no-such-recipe", "/no/such/recipe.js":
        configure_site(wt, drogo.url, recipe)
        assert wt.error("session", "start", "-s", "broken", "it")["code"] == "bad_config"
