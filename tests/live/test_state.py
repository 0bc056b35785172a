"""The shell's state, driven by markers (as text) and by events."""

import pytest

from ttyhelm.journal import events
from ttyhelm.live.state import Phase, ShellState
from ttyhelm.shell.markers import Marker

GREETED = [events.Greeting(), events.Greeted("s1", "me", "box")]
AT_PROMPT = [*GREETED, "prompt;s1;0"]
TYPED = [*AT_PROMPT, events.RunTyped(1, "s1", "make", "agent", "test", kind="run"), events.RunSent(1)]
RUNNING = [*TYPED, "line", "start;s1.1;\r\n"]
CTRL_C, GAP = events.Input("test", "\x03"), events.Gap("a crash")
CTRL_C_AT_PROMPT = events.Input("test", "\x03", at_shell=True)


def after(steps):
    """The state, and how each run ended."""
    state, ends = ShellState(), []
    for step in steps:
        kind, *fields = step.split(";") if isinstance(step, str) else [None]
        for event in state.react(Marker(kind, fields)) if kind else [step]:
            state.apply(event)
            if isinstance(event, events.RunEnded):
                ends.append(event.error["code"] if event.error else event.exit_code)
    return state, ends


# fmt: off
ROWS = {
    "asked": ([events.Greeting()], Phase.GREETING, []),
    "no answer": ([events.Greeting(), events.Greeting(), events.Unanswered()], Phase.UNKNOWN, []),
    "no answer from our own shell":
        ([*AT_PROMPT, events.Greeting(), events.Unanswered()], Phase.OTHER_PROGRAM, []),
    "greeted": (GREETED, Phase.PROMPT_DUE, []),
    "a prompt": (AT_PROMPT, Phase.AT_PROMPT, []),
    "its context is read": ([*AT_PROMPT, events.Greeting(), "context;k;x;/a"], Phase.PROMPT_DUE, []),
    "typed": (TYPED, Phase.TYPED, []),
    "a prompt is redrawn under our line": ([*TYPED, "prompt;s1;0"], Phase.TYPED, []),
    "begun": (RUNNING, Phase.RUNNING, []),
    "ended": ([*RUNNING, "end;s1.1;3"], Phase.PROMPT_DUE, [3]),
    "a status counts once": ([*RUNNING, "end;s1.1;3", "prompt;s1;0"], Phase.AT_PROMPT, [3]),
    "another run's end": ([*RUNNING, "end;s1.2;0"], Phase.RUNNING, []),
    "the line is abandoned": ([*RUNNING, CTRL_C, "prompt;s1;130"], Phase.AT_PROMPT, [130]),
    "interrupted before its start": ([*TYPED, CTRL_C, "prompt;s1;130"], Phase.AT_PROMPT, ["status_unknown"]),
    "its start was lost": ([*TYPED, GAP, "prompt;s1;0"], Phase.AT_PROMPT, ["daemon_lost"]),
    "its end was lost, and our Enter draws its status":
        ([*RUNNING, GAP, events.Input(events.OURSELVES, "\r"), "prompt;s1;3"], Phase.AT_PROMPT, [3]),
    "its end was lost, and bash took another line":
        ([*RUNNING, GAP, "line", "prompt;s1;0"], Phase.AT_PROMPT, ["daemon_lost"]),
    "its end was lost, and dash may have taken one":
        ([*RUNNING, events.Input("test", "true\r"), GAP, "prompt;s1;0"], Phase.AT_PROMPT, ["daemon_lost"]),
    "its end was lost, and Ctrl-C came at the prompt":
        ([*RUNNING, GAP, CTRL_C_AT_PROMPT, "prompt;s1;130"], Phase.AT_PROMPT, ["daemon_lost"]),
    "Ctrl-C after a crash ends it":
        ([*RUNNING, GAP, CTRL_C, "prompt;s1;130;1;1"], Phase.AT_PROMPT, [130]),
    "its end and its prompt were lost, so that Ctrl-C only seemed to end it":
        ([*RUNNING, GAP, CTRL_C, "prompt;s1;130;1;2"], Phase.AT_PROMPT, ["daemon_lost"]),
    "also if that Ctrl-C came before the crash, and our Enter after":
        ([*RUNNING, CTRL_C, GAP, events.Input(events.OURSELVES, "\r"), "prompt;s1;130;1;3"],
         Phase.AT_PROMPT, ["daemon_lost"]),
    "or if we had to ask":
        ([*RUNNING, CTRL_C, GAP, "abandoned;xs1.1;130"], Phase.AT_PROMPT, ["status_unknown"]),
    "a line by hand": ([*AT_PROMPT, events.HumanTyped(at_shell=True)], Phase.OTHER_PROGRAM, []),
    "half a line by hand": ([*AT_PROMPT, events.HumanTyped("none", True, True)], Phase.AT_PROMPT, []),
    "a line that was typed ahead": ([*AT_PROMPT, "line"], Phase.OTHER_PROGRAM, []),
    "a line into a program": ([*RUNNING, events.Input("test", "y\r")], Phase.RUNNING, []),
    "an outer shell speaks": ([*RUNNING, "prompt;s0;255"], Phase.DISCONNECTED, ["shell_changed"]),
    "`exit 4` leads to it": ([*RUNNING, "exit;s1;4", "end;s0.9;4"], Phase.DISCONNECTED, [4]),
    "our line is on its way to it": ([*TYPED[:-1], "prompt;s0;0"], Phase.TYPED, []),
    "our shell comes back": ([*AT_PROMPT, "prompt;s0;0", "prompt;s1;0"], Phase.AT_PROMPT, []),
    "nothing follows the end": ([*AT_PROMPT, events.Closed(), "line", "prompt;s1;0"], Phase.GONE, []),
}
# fmt: on


@pytest.mark.parametrize(("steps", "phase", "ends"), ROWS.values(), ids=list(ROWS))
def test_transitions(steps, phase, ends):
    state, ended = after(steps)
    assert (state.phase, ended) == (phase, ends)


@pytest.mark.parametrize(
    ("meanwhile", "is_kept"),
    [([], True), ([events.HumanTyped()], False), ([events.Input("test", "cd /b\r")], False), ([GAP], False)],
)
def test_what_the_shell_said_of_its_context_holds_only_if_nothing_else_reached_it(meanwhile, is_kept):
    state, _ = after([*AT_PROMPT, events.Greeting(), *meanwhile, "context;k;x;/a", "prompt;s1;0"])
    assert bool(state.stamps) == is_kept
