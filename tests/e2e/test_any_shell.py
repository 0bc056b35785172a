"""Start-up files, plug-ins and programs that stand between us and an exact result."""

import pytest

import ttyhelm
from tests.support.daemons import kill_daemon
from tests.support.programs import program, unavailable
from tests.support.refusals import refusal
from tests.support.runs import leave_running
from tests.support.screens import wait_line
from tests.support.waiting import PATIENCE_S, wait_until

PAIRING_ZSH = r"""
unset zle_bracketed_paste
typeset -A closers=('[' ']' '(' ')' '{' '}' "'" "'" '"' '"' '`' '`')
pair() { LBUFFER+=$KEYS; RBUFFER=$closers[$KEYS]$RBUFFER }
zle -N pair
for key in ${(k)closers}; bindkey -- $key pair
enter() { if (( PENDING || KEYS_QUEUED_COUNT )); then LBUFFER+=$'\n'; else zle .accept-line; fi }
zle -N accept-line enter
"""
PAIRING_BASH = r"""
bind '"(": "\C-v()\e[D"'
bind '"\"": "\C-v\"\C-v\"\e[D"'
bind "\"'\": \"\C-v'\C-v'\e[D\""
"""


@pytest.mark.parametrize(
    ("kind", "asking", "shown"),
    [
        ("zsh", "echo 'Load the work profile? (y/n)'; read -r a", "work profile"),
        ("bash", "sleep 1.2; read -rn1 -p 'Type y to update ' a; echo", "to update"),
        ("zsh", "read -r 'a?Ticket # '", "Ticket"),
        ("zsh", """a=$(sh -c 'printf "Pick %s: " one >&2; head -n1')""", "Pick one"),
        ("ttyd", "echo 'Load the work profile? (y/n)'; read -r a", "work profile"),
        ("ttyd", r"printf '1) db1\n2) db2\nOpt> '; read -r a", "db2"),
        ("ttyd", "read -r -p 'bastion> ' a", "bastion>"),
    ],
)
def test_a_question_at_start_up_is_shown_and_not_answered(wt, start, kind, asking, shown):
    wt.add_to_rc(".zshrc" if kind == "zsh" else ".bashrc", asking)
    session = start(kind)
    error = refusal(session.run, "true")
    assert error.code == "busy"
    assert shown in error.message
    session.send("y", enter=kind != "bash")
    assert session.run("echo $a").output == "y\n"


def test_a_question_that_is_taken_for_a_prompt_is_named_in_the_error(wt, start):
    wt.add_to_rc(".bashrc", "read -r -p 'Ticket # ' a")
    error = refusal(start("ttyd").run, "true", timeout=1.5)
    assert error.code == "busy"
    assert "Ticket #" in error.message


ASKING_HOOK = """
ask() { [ -e .env ] || return 0; rm .env; printf '%s'; read %s a; }
%s
"""


@pytest.mark.parametrize(
    ("kind", "question", "option", "hook"),
    [
        ("bash", "Load .env? [Y/n] ", "-rn1", "PROMPT_COMMAND=(: ask)"),
        ("zsh", "Load .env? [Y/n] ", "-r", "precmd() { ask }"),
        ("ttyd", "Ticket # ", "-r", "PROMPT_COMMAND=ask"),
        pytest.param("zsh", "Ticket # ", "-r", "precmd_functions=(ask)", marks=pytest.mark.slow),
    ],
)
def test_a_prompt_hooks_question_is_shown_and_not_answered(wt, start, kind, question, option, hook):
    wt.add_to_rc(".zshrc" if kind == "zsh" else ".bashrc", ASKING_HOOK % (question, option, hook))
    session = start(kind)
    session.run("touch .env; PS1='really? '")
    error = refusal(session.run, "true", timeout=10)
    assert error.code == "busy"
    assert question.strip() in error.message
    session.send("y", enter=option == "-r")
    assert session.run("echo $a").output == "y\n"


@pytest.mark.parametrize("hook", ['PROMPT_COMMAND+="; ask"', 'PROMPT_COMMAND="ask; $PROMPT_COMMAND"'])
def test_a_prompt_hook_that_a_run_adds_is_waited_for(wt, start, gate, hook):
    wt.add_to_rc(".bashrc", "PROMPT_COMMAND=:")
    session = start("ttyd")
    session.run(f"ask() {{ unset -f ask; printf 'Loading... '; {gate}; read -t 0 && touch typed; }}; {hook}")
    gate.wait_reached()
    assert "Loading..." in refusal(session.run, "true", timeout=0.1).message
    gate.open()
    assert session.run("test -e typed").exit_code == 1


@pytest.mark.parametrize(
    "hook",
    [
        'last() { PROMPT_COMMAND="${PROMPT_COMMAND//; last/}; last"; }; PROMPT_COMMAND=":; last"',
        'last() { PROMPT_COMMAND=("${PROMPT_COMMAND[@]/#last/}"); PROMPT_COMMAND[99]=last; }\n'
        "PROMPT_COMMAND=(: last)",
    ],
    ids=["text", "array"],
)
def test_our_hooks_do_not_pile_up_behind_one_that_keeps_itself_last(wt, start, hook):
    wt.add_to_rc(".bashrc", hook)
    session = start()
    counts = [session.run("declare -p PROMPT_COMMAND").output.count("__wt") for _ in range(8)]
    assert counts[-1] == counts[3]


def test_a_hook_that_fails_at_each_prompt_keeps_no_run_out(wt, start):
    wt.add_to_rc(".zshrc", "timer() { : $started }; precmd_functions=(timer); PS1='%~ → '")
    session = start("zsh")
    session.run("set -u")
    assert [session.run(f"echo {word}", timeout=10).output for word in "ab"] == ["a\n", "b\n"]


@pytest.mark.own_daemon
@pytest.mark.parametrize("is_sent", [False, True])
def test_a_prompt_hooks_question_is_not_answered_after_a_restart(wt, start, is_sent):
    wt.add_to_rc(".bashrc", ASKING_HOOK % ("Ticket # ", "-rn9", "PROMPT_COMMAND=ask"))
    session = start()
    session.run("true")
    session.send("touch .env", enter=True) if is_sent else session.run("touch .env")
    wait_line(session, "Ticket #")
    wt.ok("daemon", "restart")
    assert refusal(session.run, "true", timeout=10).code == "busy"


@pytest.mark.own_daemon
@pytest.mark.parametrize("is_crash", [False, True])
def test_a_new_daemon_presses_no_enter_at_a_question_that_looks_like_a_prompt(wt, term, is_crash):
    term.run("true")
    term.send("read -p 'Ticket # ' a", enter=True)
    wait_line(term, "Ticket #")
    kill_daemon(wt) if is_crash else wt.ok("daemon", "restart")
    term.wait_quiet(2)
    term.send("42", enter=True)
    assert term.run("echo $a").output == "42\n"


def test_a_far_zsh_goes_on_after_its_prompt_hook_was_interrupted(wt, ttyd):
    wt.add_to_rc(".zshrc", ASKING_HOOK % ("Load? ", "-r", "precmd_functions=(ask)"))
    session = ttyhelm.start(ttyd(shell=["zsh"]).url, policy="open")
    session.run("touch .env")
    wait_line(session, "Load?")
    session.keys("C-c")
    assert session.run("echo next").output == "next\n"


def test_a_slow_start_up_is_waited_for_until_the_timeout(wt, start, gate):
    wt.add_to_rc(".bashrc", f"printf 'Loading... '; {gate}; read -t 0 && touch typed")
    session = start("ttyd")
    wait_line(session, "Loading...")
    assert "Loading..." in refusal(session.run, "true", timeout=1.5).message
    gate.open()
    assert session.run("test -e typed").exit_code == 1


@pytest.mark.parametrize(("kind", "plug_in"), [("zsh", PAIRING_ZSH), ("bash", PAIRING_BASH)])
def test_an_editor_that_pairs_brackets_changes_nothing(wt, start, kind, plug_in):
    wt.add_to_rc(f".{kind}rc", plug_in)
    session = start(kind)
    assert session.run("[ a ] && echo \"(it's\" '{'").output == "(it's {\n"
    assert session.run("cat <<'END'\n[(\nEND").output == "[(\n"


@pytest.mark.needs("tcsh", "ksh")
@pytest.mark.parametrize("shell", ["tcsh", "ksh"])
def test_another_login_shell_is_replaced(start, shell):
    assert start(shell).run("x=$((6 * 7)); echo $x $0").output == "42 bash\n"


@pytest.mark.parametrize("kind", ["bash", "zsh", "dash", "ash", "ttyd"])
def test_a_dead_programs_modes_do_not_reach_the_next_run(start, gate, kind):
    session = start(kind)
    session.run(r"sh -c 'stty raw -echo intr undef; printf \\033[?1049h\\033[?1000h\\033\(0'")
    assert not session.snapshot().alt_screen
    leave_running(session, f"echo quick; {gate.until_interrupted}")
    gate.wait_reached()
    wait_until(lambda: "quick" in session.snapshot().lines, "letters, not line drawing")
    session.interrupt()
    assert session.wait_done(timeout=PATIENCE_S).exit_code == 130


@pytest.mark.parametrize("kind", ["bash", "zsh", "dash", "ash", "ttyd"])
def test_a_terminal_left_changing_its_input_changes_no_command(start, kind):
    session = start(kind)
    session.run("stty iuclc")
    assert session.run("echo Capital").output == "Capital\n"
    session.run("stty erase '#' kill @")
    assert session.run("echo a@b#c", timeout=10).output == "a@b#c\n"
    session.run("stty extproc")
    assert session.run("echo next", timeout=10).output == "next\n"


def test_signals_stay_off_while_a_local_shell_reads_several_lines(wt, term):
    """A Ctrl-C just then could leave the subshell that reads them to take the next run's keys."""
    spy = wt.inside("spy").cwd / "stty"
    spy.write_text(f'#!/bin/sh\n{program("stty")} -a >{wt.cwd}/found; exec {program("stty")} "$@"\n')
    spy.chmod(0o755)
    term.run(f"PATH={spy.parent}:$PATH")
    assert "-isig" in term.run("true\ncat found").output.split()


def test_a_start_up_files_printable_erase_key_changes_no_helper(wt, start):
    wt.add_to_rc(".bashrc", "stty erase '#' kill @")
    assert start("ttyd").run("echo a@b#c").output == "a@b#c\n"


def test_a_zsh_that_starts_each_line_in_vis_command_mode(wt, start):
    wt.add_to_rc(".zshrc", "bindkey -v; zle-line-init() { zle -K vicmd; }; zle -N zle-line-init")
    session = start("zsh")
    assert session.run("false").exit_code == 1
    session.send("i: by hand", enter=True)
    assert session.run("echo next").output == "next\n"


@pytest.mark.parametrize(
    ("kind", "unhook"),
    [("bash", "PROMPT_COMMAND="), ("ttyd", "unset PROMPT_COMMAND"), ("dash", "PS1='$ '")],
)
def test_an_interrupted_run_ends_without_our_prompt_hook(start, gate, kind, unhook):
    session = start(kind)
    leave_running(session, f"{unhook}; {gate.until_interrupted}")
    gate.wait_reached()
    session.interrupt()
    assert session.wait_done(timeout=PATIENCE_S).exit_code == 130
    assert session.run("echo next").output == "next\n"


def test_a_run_that_removes_every_function_has_its_status(term):
    result = term.run("x=kept; unset -f $(compgen -A function); (exit 3)")
    assert (result.exit_code, result.output) == (3, "")
    assert term.run("echo $x").output == "kept\n"


@pytest.mark.parametrize("kind", ["bash", "dash"])
def test_a_marker_out_of_a_recording_is_only_output(wt, start, kind):
    session = start()
    session.run(f"script -qfc {kind} recording", until_input=True)
    session.run("true", adopt_shell=True)
    session.run("false")
    result = session.run("cp recording copy; cat copy; echo whole; (exit 3)")
    assert (result.exit_code, result.output.split()[-1], result.incomplete) == (3, "whole", False)
    assert session.run("echo next").output == "next\n"


def test_a_command_is_not_run_in_a_locale_that_would_read_it_otherwise(wt, term):
    built = term.run("localedef -f GBK -i zh_CN ./zh_CN.GBK")
    if built.exit_code:
        unavailable(f"no GBK locale can be built: {built.output}")
    session = ttyhelm.start(name="gbk", program=["env", f"LOCPATH={wt.cwd}", "LC_ALL=zh_CN.GBK", "bash"])
    assert "encoding" in refusal(session.run, "touch ran; echo 中|wc -l").message
    assert session.run("test -e ran").exit_code == 1
