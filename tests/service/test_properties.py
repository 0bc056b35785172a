"""The core's promises, under random use by agents and a person, with restarts and crashes.

A failure prints its seed and all that was done. The promises are the checks of `tests/support/random_use.py`.
"""

from collections import Counter

import pytest

from tests.support.random_use import play
from ttyhelm.journal import events
from ttyhelm.journal.journal import Journal
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.operations import LIFE_CYCLE, RunBook
from ttyhelm.live.state import TRANSITIONS, Phase, ShellState, Trigger
from ttyhelm.service import permit
from ttyhelm.service.subjects.subject import PolicySubject

SEEDS = 80
PARTS = 4  # so that the workers share them
# Seeds that once broke a promise.
FOUND_FAULTS = (
    215, 495, 637, 711, 954, 1027, 1327, 1439, 1587, 1699, 2185, 2190, 2242, 2284, 2479, 2522, 3637, 3641,
    4115, 5115, 5154, 5239,
)  # fmt: skip


def play_all(directory, seeds):
    return sum((play(directory / str(seed), seed) for seed in seeds), Counter())


@pytest.mark.parametrize("part", range(PARTS))
def test_the_promises_hold(tmp_path, part):
    seen = play_all(tmp_path, [*range(SEEDS), *FOUND_FAULTS][part::PARTS])
    reached = (
        "approved runs",
        "denied",
        "held_by_human",
        "bytes lost",
        "job killed",
        "by_hand done",
        "run lost",
    )
    assert not [each for each in reached if not seen[each]], "the stories no longer get that far"


@pytest.mark.slow
@pytest.mark.parametrize("first", range(SEEDS, SEEDS + 1200, 50))
def test_the_promises_hold_for_many_more_seeds(tmp_path, first):
    play_all(tmp_path, range(first, first + 50))


def reuse_approvals(patch):
    patch.setitem(LIFE_CYCLE, "approved", {"stale"})
    patch.setattr("ttyhelm.service.approvals.Approvals.mark_collected", lambda *_: None)


def ask_nobody(patch):
    patch.setattr(permit, "subject_of", lambda *_: None)


def ignore_context(patch):
    patch.setattr(PolicySubject, "context", lambda _: "")


def ignore_half_lines(patch):
    patch.setattr(Keyboard, "has_half_line", False)


def take_any_prompts_status(patch):
    patch.setattr(ShellState, "_at_prompt", lambda state, prompted, _: [*state.end_run(0), prompted])


def start_output_too_early(patch):
    apply = RunBook.apply

    def from_the_start(book, event, context):
        apply(book, event, context)
        if isinstance(event, events.RunBegan):
            book.current.start = 0

    patch.setattr(RunBook, "apply", from_the_start)


def leave_pins_unrecorded(patch):
    note = Journal.note
    patch.setattr(
        Journal, "note", lambda journal, event: isinstance(event, events.Pinned) or note(journal, event)
    )


def never_find_the_shell_again(patch):
    sources, target = TRANSITIONS[Trigger.PROMPT]
    patch.setitem(TRANSITIONS, Trigger.PROMPT, (sources - {Phase.OTHER_PROGRAM}, target))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("break_core", "complaint"),
    [
        (reuse_approvals, "no approval of its own"),
        (ask_nobody, "no approval of its own"),
        (ignore_context, "context that was not shown"),
        (ignore_half_lines, "erased or joined"),
        (take_any_prompts_status, "status that is not its own"),
        (start_output_too_early, "output that is not its own"),
        (leave_pins_unrecorded, "the replay differs"),
        (never_find_the_shell_again, "stays refused"),
    ],
)
def test_the_default_seeds_notice_a_broken_core(tmp_path, monkeypatch, break_core, complaint):
    break_core(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        play_all(tmp_path, [*range(SEEDS), *FOUND_FAULTS])
