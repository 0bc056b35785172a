"""Whether a run's pause is worth reporting as a wait for input.

To the kernel, a test watcher that works while it listens for keys is waiting whenever it is quiet. So a
program that shows no question must be quiet for longer, and longer again each time that it goes on by itself.
"""

import re

from ttyhelm.live.console import Console
from ttyhelm.live.foreground import SURE_S, WORKING, Judgement, View, appearance, judge
from ttyhelm.live.operations import Pauses, Run
from ttyhelm.live.session import Session
from ttyhelm.shell.prompts import is_choosing, is_watching, may_be_prompt

_UNASKED_S = 2.0
_GROWTH = 4
_READ = re.compile(r"(?:^|[;&\n])\s*read\b")
_OTHER_WAIT = re.compile(r"<|\b(?:wait|while|until)\b")


def judge_run(console: Console, run: Run) -> Judgement:
    """What the run that holds the terminal is doing, as its caller should hear it."""
    view = View(console)
    only_reads = run.command.split()[:1] == ["read"] and console.offset == run.start
    # `read` may show nothing to judge by.
    if view.quiet_for >= SURE_S and ((only_reads and not view.job) or _may_be_in_read(run.command, view)):
        return Judgement("reading", inferred=True)
    judgement = judge(view)
    if judgement.activity == "screen" and run.kind == "job" and view.quiet_for < _UNASKED_S:
        return WORKING  # a server may draw its own screen
    if judgement.activity == "reading" and _asks_nothing(view):
        return judgement if view.quiet_for >= _quiet_needed(console, run, view) else WORKING
    return judgement


def waits_for_input(session: Session, run: Run) -> bool:
    is_open = run is session.runs.current and run.start is not None and run is not session.raw_run
    return is_open and run.state == "running" and judge_run(session.console, run).waits


def note_pause(console: Console, run: Run) -> None:
    """Call it when a caller is told that the run waits."""
    earlier = _earlier(console, run)
    if earlier.offset != console.offset:
        run.pauses = earlier._replace(reports=earlier.reports + 1, offset=console.offset)


def question(view: View) -> str:
    """What a waiting program asks: the cursor's line, or else the lines above it."""
    return (
        view.line
        if view.line.strip() and not is_choosing(view.last_lines)
        else "\n".join(view.last_lines[-8:])
    )


def watches(view: View) -> bool:
    """Whether a local watcher has finished a round."""
    return bool(view.program) and not view.alt_screen and _asks_nothing(view) and is_watching(view.last_lines)


def _asks_nothing(view: View) -> bool:
    line, program = view.line, view.program
    has_prompt = (line.strip() and line.endswith(" ")) or may_be_prompt(line) or appearance(view)
    return not (has_prompt or (program and program.is_shell) or is_choosing(view.last_lines))


def _quiet_needed(console: Console, run: Run, view: View) -> float:
    earlier = _earlier(console, run)
    has_news = earlier.offset != console.offset
    growing = _UNASKED_S * _GROWTH ** min(earlier.reports, 8)
    if not (view.program and view.program.line_editing):  # it waits for a whole line, as `cat` does
        return growing if has_news and (earlier.reports or run.kind == "job") else 0
    if run.kind == "job" or not has_news:
        return float("inf")
    return SURE_S if is_watching(view.last_lines) else growing


def _earlier(console: Console, run: Run) -> Pauses:
    since = console.state.input_offset
    return run.pauses if run.pauses and run.pauses.input_offset == since else Pauses(since, 0, -1)


def _may_be_in_read(command: str, view: View) -> bool:
    """Whether a local shell is itself at work on a command that has a `read`, and nothing else to wait in."""
    if not _READ.search(command) or _OTHER_WAIT.search(command):
        return False
    return bool(view.job and view.job.is_shell and view.reading is None)
