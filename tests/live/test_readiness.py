"""Whether a command may be typed. Each row is named for what real shells have taught us."""

import pytest

from tests.support.views import BASH, DASH, SSH, Look, job
from ttyhelm.live import readiness
from ttyhelm.live.readiness import Move
from ttyhelm.live.state import OpenRun, Phase, ShellContext, ShellState
from ttyhelm.shell.input_line import InputLine

TYPE, WAIT, BUSY, CHANGED = Move.TYPE, Move.WAIT, Move.BUSY, Move.SHELL_CHANGED
RUN, BY_HAND = OpenRun(1, "s.1", False, False, begun=True), OpenRun(1, "s.1", True, False, begun=True)
PYTHON, SLEEP = job("python"), job("sleep 9", reading=False)


def ours(phase=Phase.AT_PROMPT, **rest):
    return ShellState(phase, ShellContext("s"), **rest)


def typed(phase=Phase.AT_PROMPT, **rest):
    """Keys have come since our own last line."""
    return ours(phase, typed_since_run=True, **rest)


def hooked(**rest):
    return ours(Phase.PROMPT_DUE, in_hooks=True, **rest)


def table(rows):
    return pytest.mark.parametrize(("state", "look", "expected"), rows.values(), ids=list(rows))


# fmt: off
@table({
    "a marked prompt is free, whatever it looks like": (ours(), Look("odd"), TYPE),
    "a line typed before the editor is up is echoed twice":
        (ours(), Look(prompt_drawn=False, since_prompt=0), WAIT),
    "a prompt's text may never come": (ours(), Look(prompt_drawn=False), TYPE),
    "a prompt may call a program of its own": (ours(), Look(group=7, job=SLEEP), TYPE),
    "a slow prompt is waited for": (ours(Phase.PROMPT_DUE), Look(since_run=1), WAIT),
    "a command may have removed the prompt's marker": (ours(Phase.PROMPT_DUE), Look(), TYPE),
    "and it is not waited for a second time":
        (ours(Phase.PROMPT_DUE, marks_prompts=False), Look(since_run=1), TYPE),
    "a prompt hook asks": (hooked(), Look("Load? "), BUSY),
    "or a hook that we do not know of": (ours(Phase.PROMPT_DUE), Look("Load? "), BUSY),
    "but the last command's output asks nothing": (hooked(), Look("Load? ", prompt_drawn=False), WAIT),
    "a question that looks like a prompt lacks the line editor":
        (hooked(takes_pastes=True), Look("Ticket # "), BUSY),
    "a silent hook may yet ask": (hooked(), Look(""), WAIT),
    "a hook's read shows nothing": (hooked(), Look("", DASH, prompt_drawn=False), BUSY),
    "a hook goes on after its answer": (typed(Phase.OTHER_PROGRAM, in_hooks=True), Look(""), WAIT),
    "a hook that fails keeps the marker from coming": (hooked(), Look(), TYPE),
    "which costs a second only once": (hooked(marks_prompts=False), Look(quiet_for=0.1), TYPE),
    "nor need the prompt look like one, if the line editor is up":
        (hooked(), Look("~ \ue0b0 ", paste_mode=True, quiet_for=0.1), TYPE),
    "and a job may have printed since": (hooked(), Look("", paste_mode=True, quiet_for=0.1), TYPE),
    "but a hook may ask in the line editor": (hooked(), Look("Load? ", paste_mode=True), BUSY),
    "a line that was typed during slow hooks shows itself soon after the prompt":
        (typed(), Look(quiet_for=0, since_prompt=0), WAIT),
    "a marked prompt may look like a question": (ours(), Look("really? "), TYPE),
    "a hook has read one key":
        (typed(line=InputLine("y", at_shell=True), announces_lines=True), Look(), TYPE),
    "or has left it for the prompt":
        (typed(line=InputLine("y", at_shell=True), announces_lines=True), Look("box$ y"), BUSY),
    "a second line that was typed ahead shows itself soon": (typed(), Look(quiet_for=0, since_input=0), WAIT),
    "dash and ash give no sign of taking a line, so Enter draws one":
        (typed(typed_ahead=True), Look(), Move.PRESS_ENTER),
    "dash may be running what was typed ahead": (typed(typed_ahead=True), Look(""), BUSY),
    "but erasing what was typed ahead rubs its prompt out":
        (typed(typed_ahead=True), Look("", prompt_erased=True), Move.PRESS_ENTER),
    "the kernel can say that dash is not": (typed(typed_ahead=True), Look(job=DASH), TYPE),
    "or that it is": (typed(typed_ahead=True), Look(group=7, job=SLEEP), BUSY),
    "bash and zsh would have marked that line": (typed(typed_ahead=True, announces_lines=True), Look(), TYPE),
    "another shell has the terminal": (typed(), Look(group=7, job=BASH), CHANGED),
    "half a line at the prompt": (typed(line=InputLine("ec", at_shell=True)), Look(job=BASH), BUSY),
    "a person's keys that a program left": (typed(line=InputLine(exact=False, owner="human")), Look(), BUSY),
    "an agent's keys that a program left are erased": (typed(line=InputLine(exact=False)), Look(), TYPE),
    "a cd by hand gets a moment": (typed(Phase.OTHER_PROGRAM), Look("", since_input=1), WAIT),
    "keys typed during a run reach the shell only as it ends":
        (typed(Phase.PROMPT_DUE), Look("", since_run=1), WAIT),
    "sourcing .bashrc takes our hook away": (typed(Phase.OTHER_PROGRAM), Look(job=BASH), TYPE),
    "also when a person did it": (typed(Phase.RUNNING, run=BY_HAND), Look(job=BASH), TYPE),
    "dash at a prompt cannot be told from its read": (typed(Phase.OTHER_PROGRAM), Look(job=DASH), BUSY),
    "nor can a far shell from a program": (typed(Phase.OTHER_PROGRAM), Look(job=SSH), BUSY),
    "a run may be `read -e -p '$ '`": (ours(Phase.RUNNING, run=RUN), Look(job=BASH), BUSY),
    "our shell has left": (ours(Phase.DISCONNECTED), Look(), CHANGED),
    "but its last run is still to end": (ours(Phase.DISCONNECTED, run=RUN), Look(), BUSY),
})
def test_a_shell_with_our_helpers(state, look, expected):
    assert readiness.known_shell(state, look, prompt_has_text=True) is expected


def test_a_prompt_that_had_no_text_last_time_is_not_waited_for():
    look = Look("", prompt_drawn=False, since_prompt=0)
    assert readiness.known_shell(ours(), look, prompt_has_text=False) is TYPE


NEW, TOUCHED = ShellState(), ShellState(typed_since_run=True)


@table({
    "the kernel sees a line editor": (NEW, Look("odd", BASH, paste_mode=True, quiet_for=0), TYPE),
    "an old bash's takes no pastes": (NEW, Look("box → ", BASH), TYPE),
    "and `read -n1` looks much like it": (NEW, Look("Type y to update ", BASH), BUSY),
    "zsh and bash turn pasting on once they read": (NEW, Look(paste_mode=True, quiet_for=0), TYPE),
    "dash's and ash's prompts must stand a moment": (NEW, Look(quiet_for=0), WAIT),
    "and are then believed": (NEW, Look(quiet_for=0.03), TYPE),
    "after keys they must stand longer": (TOUCHED, Look(quiet_for=0.03, since_input=0.03), WAIT),
    "a start-up file is still running": (NEW, Look(job=job("bash", is_shell=True, reading=False)), WAIT),
    "an odd prompt needs a second of quiet": (NEW, Look("odd", paste_mode=True, quiet_for=0.5), WAIT),
    "and then passes, if a line editor is up": (NEW, Look("odd", paste_mode=True), TYPE),
    "silence shows no shell": (NEW, Look("Loading... "), WAIT),
    "nor does a bar of hashes": (NEW, Look("Mounting ####"), WAIT),
    "a menu": (NEW, Look("Opt> "), BUSY),
    "even with a line editor": (NEW, Look("Opt> ", paste_mode=True), BUSY),
    "zsh's select has a line editor": (NEW, Look("?# ", BASH, paste_mode=True), BUSY),
    "and so has vared": (NEW, Look("Project name ", BASH, paste_mode=True), BUSY),
    "and read -e": (NEW, Look("Workspace [main] ", BASH, paste_mode=True), BUSY),
    "also in an old bash": (NEW, Look("Workspace [main] ", BASH), BUSY),
    "or a far one": (NEW, Look("Project name ", paste_mode=True), BUSY),
    "but words with no editor may tell of work": (NEW, Look("Please wait "), WAIT),
    "a prompt may end in a branch": (NEW, Look("~/src (main) ", BASH, paste_mode=True), TYPE),
    "or be a bare folder and one": (NEW, Look("src (main) ", BASH, paste_mode=True), TYPE),
    "the slashes between choices are no path": (NEW, Look("Pick a cluster (1/2/3) > "), BUSY),
    "nor between names": (NEW, Look("Environment [dev/prod]> "), BUSY),
    "though a line editor may show a branch so": (NEW, Look("Shop (fix/tax)> ", paste_mode=True), TYPE),
    "a path in brackets is one": (NEW, Look("box [/srv/www]> "), TYPE),
    "a router": (NEW, Look("core1#"), BUSY),
    "PowerShell": (NEW, Look("PS /home/ada> ", paste_mode=True), BUSY),
    "tcsh, and bash on SUSE": (NEW, Look("box:~> "), TYPE),
    "unless keys may have started something": (TOUCHED, Look("odd"), BUSY),
    "the kernel cannot tell an empty prompt from `read`": (NEW, Look("", DASH), BUSY),
    "a question on the line above": (NEW, Look("", last_lines=("Load it? (y/n)",)), BUSY),
    "ssh is still connecting": (NEW, Look("", SSH), WAIT),
    "a login asks": (NEW, Look("Password: ", login_pending=True), Move.LOGIN_REQUIRED),
    "its answer is being checked": (TOUCHED, Look("Password: ", login_pending=True, quiet_for=0.5,
                                                  since_input=0.5), WAIT),
    "a start-up file asks": (NEW, Look("Update? [Y/n] "), BUSY),
    "a far REPL": (NEW, Look(">>> "), BUSY),
    "a program whose prompt is like a shell's": (NEW, Look(job=PYTHON), BUSY),
    "tmux's status line never lets it settle": (NEW, Look(alt_screen=True, quiet_for=0.1), BUSY),
})
def test_what_may_be_a_shell(state, look, expected):
    assert readiness.new_shell(state, look, vouched=False) is expected


@table({
    "an odd prompt after keys": (TOUCHED, Look("odd"), TYPE),
    "a shell under a name that we do not know": (TOUCHED, Look(job=job("mysh")), TYPE),
    "but not while the last command is still on its way": (ours(Phase.TYPED, run=RUN), Look(), WAIT),
    "and never a question": (TOUCHED, Look("Password: "), BUSY),
    "nor a program that is not reading": (ours(Phase.RUNNING, run=RUN), Look("", SLEEP), BUSY),
})
def test_what_the_caller_says_is_a_shell(state, look, expected):
    assert readiness.new_shell(state, look, vouched=True) is expected


@table({
    "a prompt": (NEW, Look(), TYPE),
    "a run is open": (ShellState(run=RUN), Look(), BUSY),
    "it was just interrupted": (ShellState(run=RUN, typed_since_run=True), Look(since_input=0), WAIT),
    "the terminal was replaced": (ShellState(Phase.DISCONNECTED, commands=1), Look(), CHANGED),
    "before anything had run in it": (ShellState(Phase.DISCONNECTED), Look(), TYPE),
    "no greeting would warn us of tmux": (NEW, Look(job=BASH, alt_screen=True), BUSY),
})
def test_a_shell_that_gets_no_helpers(state, look, expected):
    assert readiness.verbatim_shell(state, look, vouched=False) is expected
# fmt: on
