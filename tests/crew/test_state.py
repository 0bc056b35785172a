"""States, on recordings of the real CLIs and on screens that no rule knows.

`tests/crew/real.py` makes the recordings, and notes the state at each point that its script was sure of.
"""

import gzip
import json
from pathlib import Path

import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.config import CrewSettings
from ttyhelm.crew.dialogs import Dialog
from ttyhelm.crew.reports import Reports
from ttyhelm.crew.roster import roster
from ttyhelm.crew.snapshot import PaneSnapshot
from ttyhelm.crew.state import PaneHistory, judge
from ttyhelm.terminal.screen import Screen

RECORDINGS = Path(__file__).parent / "recordings"
ROSTER = roster(CrewSettings())
REAL = ["claude", "codex", "gemini", "opencode", "aider"]


def verdict_on(member, output, **history):
    screen = Screen(100, 30)
    screen.feed(output)
    return judge(ROSTER[member], PaneSnapshot.of(screen), PaneHistory(still_for=60, **history))


def moments(member):
    output = gzip.decompress((RECORDINGS / f"{member}.raw.gz").read_bytes())
    marks = map(json.loads, (RECORDINGS / f"{member}.jsonl").read_text().splitlines())
    return [(output[: mark["offset"]], mark) for mark in marks]


@pytest.mark.parametrize("with_reports", [True, False])
@pytest.mark.parametrize("member", REAL)
def test_recorded_states(member, with_reports):
    assert {mark["state"] for _, mark in moments(member)} == {"idle", "working", "blocked"}
    for output, mark in moments(member):
        (reports := Reports()).feed(output, 0)
        verdict = verdict_on(member, output, reported=reports.state if with_reports else None)
        assert verdict.state == mark["state"], mark
        if mark["options"]:
            assert list(verdict.dialog.options) == mark["options"]
            assert verdict.dialog.options[verdict.dialog.highlight] == mark["highlighted"]


@pytest.mark.parametrize("member", REAL)
def test_no_recorded_dialog_is_idle_to_the_generic_rules(member):
    dialogs = [output for output, mark in moments(member) if mark["state"] == "blocked"]
    assert {verdict_on("dsh", output).state for output in dialogs} <= {"blocked", "unknown"}


@pytest.mark.parametrize(
    ("screen", "state", "options"),
    [
        ("Done.\n> ", "idle", None),
        ("Steps:\n1. build\n2. test\n> ", "idle", None),
        ("❯ 1. Old\n  2. Menu\nYou chose Old.\nagent> ", "idle", None),
        ("╭────╮\n│ >  │\n╰────╯\n", "idle", None),
        ("Go on?\n  1) Yes\n> 2) No\n", "blocked", ("Yes", "No")),
        ("Go on?\n  1. Yes\n❯ 2. No", "blocked", ("Yes", "No")),
        ("│ Theme\n│ ● Dark\n│ ○ Light\n", "blocked", ("Dark", "Light")),
        ("Delete it? [y/N] ", "blocked", ("Yes", "No")),
        ("Thinking (esc to interrupt)\n> ", "working", None),
        ("1) keep\n2) erase\nChoice: ", "unknown", None),
        ("1) keep\n2) erase\nselect> ", "unknown", None),
        ("Which one?\n  [a] keep\n  [b] erase\n> ", "unknown", None),
        ("Select an option:\n1) keep\n2) erase\n> ", "unknown", None),
        ("\x1b[7m keep \x1b[m\n erase\n", "unknown", None),
        ("> Keep   Erase", "unknown", None),
        ("Password: ", "unknown", None),
    ],
)
def test_generic_rules(screen, state, options):
    verdict = verdict_on("dsh", screen.replace("\n", "\r\n").encode())
    assert (verdict.state, verdict.dialog and verdict.dialog.options) == (state, options)


def test_a_menu_overrules_a_report_of_idle_unless_it_is_our_own_draft():
    screen = "› 1. fast\r\n  2. careful".encode()
    assert verdict_on("codex", screen, reported="idle").state == "blocked"
    assert verdict_on("codex", screen, reported="idle", message="1. fast\n2. careful").state == "idle"


def test_a_menu_that_was_left_standing_offers_no_options():
    menu = "Trust it?\r\n❯ 1. Yes\r\n  2. No\r\n".encode()
    answered = verdict_on("dsh", menu).dialog
    assert verdict_on("dsh", menu + b"Your key: ", answered=answered).state == "unknown"
    assert verdict_on("dsh", menu + "╭───╮\r\n│ Your key".encode()).state == "unknown"
    assert verdict_on("dsh", menu + b"And again:\r\n" + menu, answered=answered).state == "blocked"


def test_reports_are_read_at_any_split():
    output = b"a\x1b]7501;?\x1b\\b\x1b]7501;state=working\x07\x1b]7501;state=blocked:id=x\x1b\\"
    output += b"\x1b]7501;state=done\x1b\\\x1b]7501;state=clear:id=x\x1b\\"
    for cut in range(len(output)):
        reports = Reports()
        asked = reports.feed(output[:cut], 0) + reports.feed(output[cut:], cut)
        assert (asked, reports.state, reports.done, reports.last_worked) == (1, "idle", True, 12)


@pytest.mark.parametrize(
    ("states", "failed"),
    [
        ("error", True),
        ("working error idle", True),
        ("working error clear", True),
        ("working error:msg=é", True),
        ("working error working done", False),
        ("working error:id=helper done", False),
        ("working idle", None),
    ],
)
def test_only_the_members_last_word_on_its_own_work_is_the_outcome(states, failed):
    earlier = b"\x1b]7501;state=error\x07"
    output = "".join(f"\x1b]7501;state={state}\x07" for state in states.split()).encode()
    (reports := Reports()).feed(earlier + output, 0)
    outcome = reports.outcome_since(len(earlier))
    assert (outcome and outcome.failed, reports.has_worked_since(len(earlier))) == (failed, True)
    assert reports.outcome_since(len(earlier + output)) is None


def test_an_option_is_never_guessed():
    dialog = Dialog("menu", "", ("Yes", "Yes, always", "Don't trust"), 0)
    assert [dialog.find(each) for each in ("yes", "Yes, a", "3")] == [0, 1, 2]
    for vague in ("Y", "trust", "", "4"):
        with pytest.raises(BadRequest, match="give one of"):
            dialog.find(vague)
