"""`sz` and `rz` take the terminal, and wait for a partner that we are not."""

import pytest

import ttyhelm
from tests.support.browser import give_browser, person_at
from tests.support.cli import PROMPT
from tests.support.runs import leave_running
from tests.support.screens import wait_screen
from tests.support.waiting import wait_until

pytestmark = pytest.mark.needs("sz", "rz")


def wait_for_header(term):
    wait_until(lambda: "B0" in "".join(term.snapshot().lines), "the start of a transfer")


def check_interrupts(wt, term, *more):
    (wt.cwd / "file").write_text("content")
    for command, options in [("sz file", []), ("rz", []), *more]:
        term.run("clear")
        leave_running(term, command)
        wait_for_header(term)
        assert wt.json("interrupt", *options)["state"] == "done"
        result = term.run("echo exact; (exit 3)")
        assert (result.output, result.exit_code) == ("exact\n", 3)


def test_interrupt_gives_the_shell_back(wt, any_term):
    check_interrupts(wt, any_term, ("rz", ["--force"]))


@pytest.mark.own_daemon
@pytest.mark.slow
def test_a_page_that_speaks_zmodem_takes_only_a_persons_transfers(wt, ttyd):
    give_browser(wt, person=True)
    url = ttyd("--client-option", "enableZmodem=true").url
    term = ttyhelm.start(url, transport="browser", policy="open")
    check_interrupts(wt, term)

    header = "**\x18B00000000000000\r\n\x11"
    (wt.cwd / "capture").write_text(header)
    assert wt("run", "--raw", "--", "cat capture; sleep 0.2").raw.startswith(header[:18].encode())

    term.run("clear")
    with person_at(wt, url) as page:
        page.keyboard.type("rz\n")
        page.locator("input[type=file]").wait_for(state="attached")
    wait_until(lambda: term.status().keyboard == "agent", "the keyboard")
    wt.ok("interrupt")
    wait_screen(term, lambda lines: PROMPT in lines[-1], "the prompt")  # it may overwrite what rz printed
    assert term.run("echo exact").output == "exact\n"
