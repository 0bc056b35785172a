"""Commands that trip up terminal runners, with their exact results. Every transport must pass them all."""

from dataclasses import dataclass
from typing import Literal

from tests.support.programs import require
from tests.support.runs import leave_running

CASE_SIZE = {"cols": 120, "rows": 40}
NEEDS = {"git_log_pager": ["git"], "clear_screen": ["clear"]}


@dataclass(frozen=True)
class Step:
    command: str
    output: str | bytes | None = None  # None where the text depends on the shell
    status: int | Literal["nonzero"] = 0
    contains: str = ""
    ends_shell: bool = False


@dataclass(frozen=True)
class Unfinished:
    """A command that outlasts its timeout. What "leave" leaves running is a shell, and is adopted."""

    command: str
    then: Literal["interrupt", "leave"]
    ends_shell = False


STILL_IN_SYNC = Step("echo still-in-sync", "still-in-sync\n")


def check_case(session, case):
    """Run one of CASES on a new session of CASE_SIZE, in an empty directory."""
    require(*NEEDS.get(case, []))
    adopt_shell = False
    for step in steps_of(case):
        if isinstance(step, Unfinished):
            leave_running(session, step.command)
            assert session.wait_done(timeout=1).exit_code is None
            if step.then == "interrupt":
                session.interrupt()
            adopt_shell = step.then == "leave"
        else:
            _check_result(step, session.run(step.command, raw=True, adopt_shell=adopt_shell, timeout=60))
            adopt_shell = False


def steps_of(case):
    """The case's steps, then one that catches a runner that has lost its place."""
    steps = CASES[case]
    return steps if steps[-1].ends_shell else [*steps, STILL_IN_SYNC]


def _check_result(step, result):
    assert (result.state, result.truncated, result.incomplete) == ("done", False, False)
    if step.output is not None:
        assert result.raw == (step.output.encode() if isinstance(step.output, str) else step.output)
    assert step.contains.encode() in result.raw
    if step.status == "nonzero":
        assert result.exit_code > 0
    else:
        assert result.exit_code == step.status


def _long_command(size):
    return Step(f"printf %s '{'0123456789' * (size // 10)}' | wc -c", f"{size}\n")


CASES = {
    "echo": [Step("echo hello", "hello\n")],
    "exit_codes": [Step("false", "", 1), Step("sh -c 'exit 42'", "", 42), Step("sh -c 'exit 255'", "", 255)],
    "stderr_merged": [Step("echo out; echo err >&2; echo out2", "out\nerr\nout2\n")],
    "not_found": [Step("no_such_command_xyz", status=127, contains="not found")],
    "cwd_env_function_persist": [
        Step('mkdir sub && cd sub; export A=1; B=2; f() { echo "f$1"; }', ""),
        Step("""basename "$PWD"; sh -c 'echo $A'; echo $B; f 3""", "sub\n1\n2\nf3\n"),
    ],
    "last_status_persists": [Step("sh -c 'exit 7'", "", 7), Step("echo $?", "7\n")],
    "quotes_backslashes": [
        Step(
            r"""printf '%s\n' 'it'\''s' "a\"b" 'c\nd\\e' '$HOME `x` 100%' """,
            "it's\na\"b\nc\\nd\\\\e\n$HOME `x` 100%\n",
        )
    ],
    "heredoc": [
        Step("cat <<'EOF'\nline $one\n\n^two^2\n  it's !three\nEOF", "line $one\n\n^two^2\n  it's !three\n")
    ],
    "heredoc_tabs_then_command": [
        Step("cat > Makefile <<'EOF'\nall:\n\techo hi\nEOF\ncat Makefile", "all:\n\techo hi\n")
    ],
    "multiline_for_if": [
        Step(
            "for i in 1 2 3; do\n  if [ $i = 2 ]; then\n    echo two\n  else\n    echo $i\n  fi\ndone",
            "1\ntwo\n3\n",
        )
    ],
    "several_lines": [Step("echo a\nsleep 0.2\necho b\nfalse", "a\nb\n", 1)],
    "backslash_continuation": [Step("echo a \\\n  b", "a b\n")],
    "trailing_ampersand": [Step("sleep 0.1 &"), Step("sleep 0.3; wait")],
    "trailing_comment": [Step("echo hi # it's a comment", "hi\n")],
    "comment_only": [Step("# nothing to do", "")],
    "trailing_semicolon": [Step("echo hi;", "hi\n")],
    "unbalanced_quote": [Step("echo 'oops", status="nonzero")],
    "syntax_error": [Step("echo hi )", status="nonzero")],
    "expansion_error": [Step('echo "${NOPE:?is unset}"', status="nonzero", contains="is unset")],
    "bang_in_double_quotes": [Step('echo "hello!world !!"', "hello!world !!\n")],
    "literal_tab": [Step("printf '%s\\n' 'a\tb'", "a\tb\n")],
    "literal_control_bytes": [Step("printf %s 'a\x03\x04\x15\x1b\x7f\rb' | wc -c", "8\n")],
    "command_20kb": [_long_command(20_000)],
    "command_200kb": [_long_command(200_000)],
    "no_final_newline": [Step("printf abc", "abc")],
    "edge_whitespace": [Step(r"printf '\n\n  a  \n\n'", "\n\n  a  \n\n")],
    "output_like_prompt": [
        Step(
            r"printf '%s\n' '$ ' 'user@host:~$ ' '# ' '>>> '; sleep 0.2; echo end",
            "$ \nuser@host:~$ \n# \n>>> \nend\n",
        )
    ],
    "output_like_marker": [
        Step(
            r"printf '%s%s\n' '__WT' '_DONE___:0' '[PEX' 'PECT_PROMPT>' 'SHEL' 'LPS1PREFIX' "
            "'###P' 'S1END###'; sleep 0.2; echo end; false",
            "__WT_DONE___:0\n[PEXPECT_PROMPT>\nSHELLPS1PREFIX\n###PS1END###\nend\n",
            1,
        )
    ],
    "output_has_osc133": [
        Step(
            r"printf 'a\n\033]133;D;0\007\033]133;A\007'; sleep 0.3; echo end; false",
            "a\n\x1b]133;D;0\x07\x1b]133;A\x07end\n",
            1,
        )
    ],
    "cr_progress": [Step(r"printf '10%%\r50%%\r100%%\n'", "10%\r50%\r100%\n")],
    "crlf_data": [Step(r"printf 'a\r\nb\n'", "a\r\nb\n")],
    "ansi_colour": [Step(r"printf '\033[31mred\033[0m\n'", "\x1b[31mred\x1b[0m\n")],
    "cjk_emoji": [Step("echo '你好，世界 é 🙂'", "你好，世界 é 🙂\n")],
    "invalid_utf8": [Step(r"printf 'a\377\376 after\n'", b"a\xff\xfe after\n", contains=" after\n")],
    "quiet_gap": [Step("echo a; sleep 1.5; echo b", "a\nb\n")],
    "cat_reads_stdin": [Unfinished("cat", "interrupt")],
    "read_builtin": [Unfinished("read x", "interrupt"), Step('echo "[$x]"', "[]\n")],
    "timeout_then_next": [Step("K=kept", ""), Unfinished("sleep 30", "interrupt"), Step("echo $K", "kept\n")],
    "child_dies_of_sigint": [Step("sh -c 'kill -INT $$'", status=130)],
    "git_log_pager": [
        Step(
            "git init -q -b main . && for i in $(seq 70); do "
            "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m c$i; done",
            "",
        ),
        Step("git log --format=%s", "".join(f"c{n}\n" for n in range(70, 0, -1))),
    ],
    "set_e_then_false": [Step("set -e; false; echo not-reached", "", 1, ends_shell=True)],  # dash and ash
    "exit_3": [Step("exit 3", status=3, ends_shell=True)],
    "exec_bash": [
        Step("export K=kept", ""),
        Unfinished("exec bash", "leave"),
        Step("echo $K; false", "kept\n", 1),
    ],
    "nested_shell": [Unfinished("sh", "leave"), Step("echo inner; false", "inner\n", 1)],
    "ps1_change": [Step("PS1='new> '; PROMPT_COMMAND=", ""), Step("echo hi; false", "hi\n", 1)],
    "venv_activate": [
        Step("python3 -m venv --without-pip v && . v/bin/activate", ""),
        Step('basename "$VIRTUAL_ENV"', "v\n"),
        Step("deactivate", ""),
    ],
    "set_x": [
        Step("set -x"),
        Step("echo traced; false", status=1, contains="echo traced\ntraced\n"),
        Step("set +x"),
    ],
    "clear_screen": [Step("echo before; clear; echo after", contains="after\n")],
    "lines_200k": [Step("seq 200000", "".join(f"{n}\n" for n in range(1, 200_001)))],
    "long_output_line": [Step(r"head -c 100000 /dev/zero | tr '\0' x; echo", "x" * 100_000 + "\n")],
    "background_prints_later": [
        Step("(sleep 0.5; echo late) &"),
        Step("sleep 1; wait; echo now", contains="now\n"),
    ],
}
