"""Options, traps, hooks and pagers of the user's, next to our helpers."""

import socket
import subprocess

import psutil
import pytest

import ttyhelm
from tests.files.support import busybox_path
from tests.support.cli import PROMPT
from tests.support.programs import SHELLS
from tests.support.runs import leave_running
from tests.support.waiting import wait_until
from ttyhelm.shell.markers import Marker, MarkerScanner


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_an_unset_variable_fails_only_the_command(start, kind):
    session = start(kind)
    for failing in ("echo $nope; touch ran", "f() { echo $nope; touch ran; }\nf\ntouch ran"):
        result = session.run(f"set -eu; mkdir -p sub; cd sub; kept=yes\n{failing}")
        assert (bool(result.exit_code), result.session_ended) == (True, False)
        assert "nope" in result.output
        assert session.run('echo "$kept ${PWD##*/}"; ls').output == "yes sub\n"


@pytest.mark.parametrize("kind", ["bash", "zsh"])
def test_errexit_holds_next_to_nounset(start, kind):
    session = start(kind)
    for command, output, status in [
        ("(false; echo no); echo no", "", 1),
        ("{ false; echo no; } | cat; echo no", "", 1),
        ("if false; then :; fi; false || echo a; ! true; echo b", "a\nb\n", 0),
        ("set +e; false; echo a", "a\n", 0),
        ("sh -c 'exit 7'\necho no", "", 7),
        ("trap 'echo caught' ERR; false; echo no", "caught\n", 1),
    ]:
        result = session.run(f"set -euo pipefail; {command}")
        assert (result.output, result.exit_code) == (output, status), command


@pytest.mark.parametrize("kind", SHELLS)
def test_an_unset_variable_next_to_code_out_of_sight_fails_only_the_command(wt, start, kind):
    (wt.cwd / "fine").write_text("kept=yes\n")
    (wt.cwd / "strict").write_text("set -eu\necho $nope\ntouch ran\n")
    session = start(kind)
    session.run('earlier() { echo "$1"; touch ran; }')
    for failing in [
        'set -eu; . ./fine; echo "${nope}"',
        ". ./strict",
        "cd . && cd .; kept=yes . ./strict",
        "set -eu; eval 'echo $nope'",
        "set -eu; trap : USR1; x=${nope:?}",
        "set -eu; earlier",
    ]:
        result = session.run(f"{failing}; touch ran")
        assert (bool(result.exit_code), bool(result.output), result.session_ended) == (True, True, False)
        assert session.run("echo $? $kept *").output == f"{result.exit_code} yes fine strict\n", failing
    harmless = (
        r"""echo '$nope' \$nope ${nope:-a}; echo $((n = 1)) $n; false && echo $nope; a=2 b=$a; echo $b"""
    )
    assert session.run(f"set -eu; . ./fine; {harmless}").output == "$nope $nope a\n1 1\n2\n"


@pytest.mark.parametrize("kind", ["bash", "dash", "ash"])
def test_an_error_in_a_subshell_ends_only_that(start, kind):
    session = start(kind)
    for failing in ['(: "${nope?}")', "set -eu; true | cat $nope"]:
        result = session.run(f"{failing} || echo on")
        assert (result.output.splitlines()[1:], result.exit_code) == (["on"], 0)


@pytest.mark.parametrize("before", ["sh -c 'exit 57'", "trap : ERR; sh -c 'exit 57'; trap - ERR"])
def test_no_old_status_comes_back_in_ash(start, before):
    session = start("ash")
    session.run(before)
    assert session.run("true; sh -c 'exit 0'").exit_code == 0


@pytest.mark.parametrize("kind", ["dash", "ash"])
def test_errexit_ends_a_small_shell_but_not_its_session(wt, start, kind, tmp_path):
    session = start(kind)
    session.run(f"PATH=$PATH:{busybox_path(tmp_path / 'applets')}")
    result = session.run("export KEPT=yes; cd /usr; set -eu; false || echo a; sh -c 'exit 7'; echo no")
    assert (result.output, result.exit_code, result.session_ended) == ("a\n", 7, False)
    assert wt.error("run", "--", "true")["code"] == "shell_changed"
    assert session.run("echo $KEPT $PWD", adopt_shell=True).output == "yes /usr\n"
    assert session.run("set -e; exit 3").session_ended


@pytest.mark.parametrize("kind", SHELLS)
def test_verbose_shows_none_of_our_code(start, kind):
    session = start(kind)
    for command in ["set -v; false", "false", "false; true", "set -e; false", "exit 3"]:
        if kind in ("bash", "zsh") or command != "set -e; false":  # which ends the others
            assert "__w" not in session.run(command).output, command


@pytest.mark.parametrize("kind", ["bash", "zsh"])
@pytest.mark.parametrize("unseen", [". ./lines", "run=.; $run ./lines", "earlier"])
def test_code_out_of_sight_never_runs_on_after_a_failure(wt, start, kind, unseen):
    (wt.cwd / "lines").write_text("echo $nope\ntouch ran\n")
    session = start(kind)
    session.run("earlier() { trap : ERR; false; touch ran; }")
    assert session.run(f"set -eu; {unseen}; touch ran").exit_code
    assert not (wt.cwd / "ran").exists()


HOOKS = {
    "bash": r"""
PROMPT_COMMAND='armed=yes'
note() { [[ $armed && $BASH_COMMAND != armed=* ]] || return 0; armed=; history 1 | cut -c8- >>seen; }
trap note DEBUG
""",
    "zsh": """
preexec() { print -r -- "$1" >>seen }
other() { print -r -- "$3" >>also }
preexec_functions=(other)
""",
}


@pytest.mark.parametrize("kind", HOOKS)
def test_the_users_hooks_get_each_command_once(wt, start, kind):
    (wt.home / f".{kind}rc").write_text(HOOKS[kind])
    session = start(kind)
    session.run(": >seen >also; : >seen")
    session.run("echo one")
    session.run("false; echo two")
    session.send("echo by hand", enter=True)
    session.run("true")
    for log in ["seen", "also"] if kind == "zsh" else ["seen"]:
        assert (wt.cwd / log).read_text() == "echo one\nfalse; echo two\necho by hand\ntrue\n"


def test_the_users_traps_see_only_their_commands(any_term):
    assert any_term.run("trap 'echo \"E $? $BASH_COMMAND\"' ERR; false").output == "E 1 false\n"
    failed = any_term.run("(exit 3)")
    assert (failed.output, failed.exit_code) == ("E 3 ( exit 3 )\n", 3)
    assert any_term.run("trap - ERR; trap 'echo \"D $BASH_COMMAND\"' DEBUG").output == ""
    assert any_term.run("false; echo $?").output == "D false\nD echo $?\n1\n"


@pytest.mark.parametrize(
    ("kind", "setting"), [("bash", "BASH_XTRACEFD=1; set -x"), ("ttyd", "set -x"), ("zsh", "set -x")]
)
def test_a_trace_has_none_of_our_code(start, kind, setting):
    session = start(kind)
    assert session.run(setting).output == ""
    for command, lines in [("false", 1), ("set -e; false", 2), ("false || true", 2), ("exit 3", 1)]:
        traced = [line for line in session.run(command).output.splitlines() if line != "exit"]
        assert len(traced) == lines, traced


PAGERS = "PAGER MANPAGER GIT_PAGER SYSTEMD_PAGER AWS_PAGER PSQL_PAGER GH_PAGER"


@pytest.mark.parametrize("kind", SHELLS)
def test_a_run_has_no_pager_and_a_person_keeps_theirs(wt, start, kind):
    (wt.cwd / "rc").write_text("export PAGER=less MANPAGER='less -s'")
    session = start(kind)
    session.run(". ./rc")
    assert session.run(f"printenv {PAGERS}").output == "cat\n" * 7
    assert session.run(" printenv PAGER").output == "cat\n"
    assert session.run("PAGER=more printenv PAGER GIT_PAGER").output == "more\n"
    session.send(f"printenv {PAGERS} >theirs", enter=True)
    assert session.run("cat theirs").output == "less\nless -s\n"
    session.send("readonly MANPAGER", enter=True)
    assert session.run("printenv MANPAGER GH_PAGER").output == "less -s\ncat\n"


def test_a_file_sourced_in_the_same_run_brings_no_pager(wt, term):
    (wt.cwd / "rc").write_text("export PAGER=less MANPAGER=less")
    assert term.run("source rc; printenv PAGER MANPAGER").output == "cat\ncat\n"
    assert term.run("cd . && if ! . ./rc; then :; fi; printenv PAGER").output == "cat\n"
    assert term.run("trap -p RETURN").output == ""


@pytest.mark.parametrize("kind", SHELLS)
def test_sudo_gets_only_the_users_words_and_its_program_no_terminal_to_page_on(wt, start, kind):
    stand_in = wt.cwd / "sudo"
    stand_in.write_text('#!/bin/sh\necho "$*" >>audit; test -t 1 && echo terminal || echo pipe; exit 3\n')
    stand_in.chmod(0o755)
    session = start(kind)
    session.run("PATH=$PWD:$PATH")
    given = {"-u root journalctl": "pipe", "git -C . log": "pipe", "git commit": "terminal", "-v": "terminal"}
    for words, output in given.items():
        result = session.run(f"sudo {words}")
        assert (result.output, result.exit_code) == (output + "\n", 3)
    assert (wt.cwd / "audit").read_text().splitlines() == list(given)
    assert "function" not in session.run('type "su"do').output
    stopped = session.run("set -e; sudo man ls; echo no")
    assert (stopped.output, stopped.exit_code) == ("pipe\n", 3)


@pytest.mark.parametrize("kind", ["bash", "dash"])
def test_set_a_by_hand_exports_nothing_of_ours(wt, start, kind):
    stand_in = wt.cwd / "sudo"
    stand_in.write_text('#!/bin/sh\necho "sudo $*"\n')
    stand_in.chmod(0o755)
    session = start(kind)
    session.run("PATH=$PWD:$PATH")
    session.send("set -a", enter=True)
    assert session.run("sudo a; bash -c 'sudo b'").output == "sudo a\nsudo b\n"
    assert session.run("mine=1; printenv mine").output == "1\n"


def test_set_a_in_a_start_up_file_leaves_room_for_a_long_command(wt, start):
    wt.add_to_rc(".bashrc", "set -a")
    assert start().run(f": {'x' * 140_000}; env echo ran").output == "ran\n"


def test_zsh_keeps_set_a_when_errexit_ends_a_run(start):
    session = start("zsh")
    session.run("set -a; set -e; false")
    assert session.run("mine=1; printenv mine").output == "1\n"


def test_zsh_prints_the_exit_values_of_the_command_alone(start):
    session = start("zsh")
    session.run("setopt printexitvalue")
    for command, output, status in [
        ("false", "zsh: exit 1\n", 1),
        ("echo $? # comment", "1\n", 0),
        ("f() { return 4; }\nf", "zsh: exit 4\n", 4),
        ("set -e; false; echo no", "zsh: exit 1\n", 1),
        ("cat <<END\nunended", "unended", 0),
        ("false", "zsh: exit 1\n", 1),
        ("# nothing", "", 0),
        ("false; echo on", "zsh: exit 1\non\n", 0),
        ("unsetopt printexitvalue; false", "", 1),
        ("false", "", 1),
    ]:
        result = session.run(command)
        assert (result.output, result.exit_code) == (output, status), command


@pytest.mark.slow
def test_ctrl_c_within_our_functions_does_not_spoil_them_in_zsh(start):
    """zsh keeps for good a pattern whose expansion was interrupted. A loop makes that likely."""
    session = start("zsh")
    lines = """<(yes "$(printf 'x\\n __wt_over %s' $__wt_serial)")"""
    loop = f"while :; do __wt other.1 1; __wt_read_line 1; done < {lines}"
    for _ in range(150):
        session.run(loop, timeout=0.02)
        wait_until(lambda: session.interrupt().state == "done", "the loop to end")
        session.run("true")  # after a key, a command is read in another way
        assert session.run("echo fine", timeout=10).output == "fine\n"


@pytest.mark.parametrize("kind", ["bash", "zsh", "ttyd"])
def test_the_users_aliases_reach_their_commands_and_not_our_code(wt, start, kind):
    names = ["history", "print", "cat", "tr", "grep", "cut", "jobs", "sleep", "kill", "pwd"]
    aliases = "".join(f"alias {name}='touch ~/aliased; echo {name}'\n" for name in names)
    (wt.home / (".zshrc" if kind == "zsh" else ".bashrc")).write_text(aliases)
    session = start(kind)
    failed = session.run("set -eu; echo a; false; echo no")
    assert (failed.output, failed.exit_code) == ("a\n", 1)
    assert "set -eu; echo a" in session.run("fc -l 1").output
    assert not (wt.home / "aliased").exists()
    assert session.run("tr x").output == "tr x\n"


@pytest.mark.parametrize("kind", ["bash", "zsh", "dash", "ash"])
def test_no_alias_or_function_is_called_by_our_own_lines(wt, kind):
    programs = ["test", "id", "uname", "cat", "sleep", "kill", "print", "type", "jobs"]
    functions = "".join(f"{name}() {{ echo {name} >>~/called; false; }}\n" for name in programs)
    names = [*programs, "read", "printf", "stty"]
    aliases = "".join(f"alias {name}='echo {name} >>~/called; false'\n" for name in names)
    (rc_file := wt.home / (".zshrc" if kind == "zsh" else ".bashrc")).write_text(functions + aliases)
    session = ttyhelm.start(program=["env", f"ENV={rc_file}", *SHELLS[kind]])
    assert session.run("false").exit_code == 1
    assert session.run("echo $?").output == "1\n"
    assert session.run("set -e; false; echo no").exit_code == 1
    assert session.status().host == socket.gethostname()
    assert not (called := wt.home / "called").exists(), called.read_text()


def test_bash_in_posix_mode_lists_traps_that_are_not_set(wt, start):
    (wt.home / ".bashrc").write_text("set -o posix")
    (wt.cwd / "strict").write_text("set -eu\ntrap 'echo bye' EXIT\necho a\nfalse\necho no\n")
    session = start()
    for command, output, status in [("echo a", "a\n", 0), ("false", "", 1), (". ./strict", "a\n", 1)]:
        result = session.run(command)
        assert (result.output, result.exit_code) == (output, status), command


@pytest.mark.parametrize("kind", SHELLS)
@pytest.mark.parametrize("before", ["true", "set -e"])
def test_the_first_job_is_number_one(wt, start, kind, before):
    session = start(kind)
    shell = psutil.Process(int(session.run(f"{before}; echo $$").output))
    job = "sh -c ': >$0; exec sleep 600'"
    session.run(f"{job} one & first=$!; {job} two & second=$!; {job} three & third=$!")
    # Until its `exec`, a child has bash's handler for HUP, which passes the signal on to the other jobs.
    wait_until(lambda: len(list(wt.cwd.iterdir())) == 3, "the jobs to start")
    assert session.run("kill -HUP %2; wait $second", timeout=30).exit_code == 129
    assert session.run("kill -0 $first && kill %3 && wait $third", timeout=30).exit_code == 143
    # zsh forgets a job's number as soon as it ends, so this one must outlast the start of the `wait`.
    first = psutil.Process(int(session.run("echo $first").output))
    leave_running(session, ": >waiting; wait %1")
    wait_until(lambda: (wt.cwd / "waiting").exists() and shell.status() == "sleeping", "the `wait`")
    first.terminate()
    assert session.wait_done(timeout=30).exit_code == 143
    assert session.run("kill %1").exit_code
    assert "function" not in session.run("type kill").output


@pytest.mark.parametrize("failing", ["for f in *.log; do :; done", "status=1", "[ a == a ]"])
def test_an_error_of_zshs_own_fails_only_the_command(start, failing):
    session = start("zsh")
    for strict in "set -e", "set -euo pipefail; trap 'rm -f scratch' EXIT":
        result = session.run(f"{strict}; {failing}; touch ran")
        assert (result.exit_code, bool(result.output), result.session_ended) == (1, True, False)
        assert session.run("ls").output == ""


@pytest.mark.parametrize("kind", ["dash", "ash"])
def test_a_trace_in_a_small_shell_has_none_of_our_code(start, kind):
    assert start(kind).run("set -x; echo b").output == "+ echo b\nb\n"


OUTPUT_FLAGS = ["olcuc", "ocrnl", "onocr onlret", "tab3", "ofill nl1 cr3", "xcase", "-opost", "-onlcr"]


def check_output_is_exact(session):
    result = session.run(r"printf '\rMixed\té\r.\n'; false", raw=True, timeout=30)
    assert (result.raw, result.exit_code, result.incomplete) == ("\rMixed\té\r.\n".encode(), 1, False)


@pytest.mark.needs("clear")
@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_a_terminal_left_changing_its_output_changes_no_later_result(wt, start, kind):
    session = start(kind)
    for flags in OUTPUT_FLAGS:
        (wt.cwd / "program").write_text(f"stty {flags}; exit 3")
        result = session.run("sh program", timeout=30)
        assert (result.output, result.exit_code) == ("", 3), flags
        check_output_is_exact(session)
        session.send(f"stty {flags}", enter=True)
        check_output_is_exact(session)
    assert session.run("clear; stty olcuc; echo asked for", timeout=30).output.endswith("ASKED FOR\n")
    check_output_is_exact(session)
    assert "__WT" not in "".join(session.snapshot().lines)
    assert session.run("stty olcuc; exit 3", timeout=30).exit_code == 3


@pytest.mark.parametrize("kind", ["bash", "zsh", "ttyd"])
def test_a_start_up_file_may_leave_the_terminal_in_capitals(wt, start, kind):
    (wt.home / (".zshrc" if kind == "zsh" else ".bashrc")).write_text("stty olcuc ocrnl tab3")
    session = start(kind)
    check_output_is_exact(session)
    assert session.status().host == socket.gethostname()


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_policy_is_not_given_a_directory_in_capitals(wt, start):
    (wt.home / ".bashrc").write_text("PROMPT_COMMAND='stty olcuc'")
    assert start(policy="guarded").run("echo Mixed").output == "Mixed\n"
    assert wt.error("run", "--", "rm -r doomed")["code"] == "needs_approval"
    assert [each["cwd"] for each in wt.json("approvals")["approvals"]] == [str(wt.cwd)]


@pytest.mark.parametrize("token", ["0a1b2c3d", "01234567"])
def test_a_marker_in_capitals_is_found_wherever_it_is_cut(token):
    others = f"\x1b]7770;{token};context;k1;2.;/Home\a\x1b]7770;{token};end;x\a".upper().encode()
    data = f"\x1b]7770;{token};end;s1f.7;3\a".upper().encode() + others
    for cut in range(len(data)):
        scanner = MarkerScanner(token)
        marker, *output = scanner.feed(data[:cut]) + scanner.feed(data[cut:])
        assert (marker, b"".join(output)) == (Marker("end", ["s1f.7", "3"]), others)


@pytest.mark.parametrize("at_start_up", [True, False])
@pytest.mark.parametrize(
    "setting", ["emulate sh", "emulate ksh", "setopt shglob kshglob", "setopt ignorebraces ignoreclosebraces"]
)
def test_a_zsh_that_reads_another_shells_syntax(wt, start, setting, at_start_up):
    (wt.home / ".zshrc").write_text(f"PS1='{PROMPT} '\n{setting * at_start_up}")
    (wt.cwd / "strict").write_text("set -eu; kept=yes\n")
    session = start("zsh")
    session.run(setting * (not at_start_up) or "true")
    options = "set -o | grep -E 'glob|braces|arrays|aliases'"
    theirs = subprocess.run(["zsh", "-fc", f"{setting}\n{options}"], capture_output=True, text=True).stdout
    for command, output, status in [
        (options, theirs, 0),
        ("echo é\nprintenv PAGER; false", "é\ncat\n", 1),
        (". ./strict; echo $kept", "yes\n", 0),
        (". ./strict; echo $nope; echo no", "zsh: nope: parameter not set\n", 1),
        ("echo 'false; echo no' >fails; set -e; . ./fails </dev/null", "", 1),
        ("f() { echo $kept; }; . ./strict; f && echo on", "yes\non\n", 0),
        ("set -v", "", 0),
        ("set +v; echo $kept", "yes\n", 0),
    ]:
        result = session.run(command)
        assert (result.output, result.exit_code) == (output, status), command
    assert session.run_background("echo $kept").terminal != session.name  # its state could be copied
