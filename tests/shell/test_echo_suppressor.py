import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttyhelm.plain import plain
from ttyhelm.shell.echo_suppressor import EchoSuppressor

WRAPPER = b" __wt s43b9.5 2.12 run||echo $?.s43b9.5;eval $__wx\r"
LINES = b"cd /tmp\rls -l\r __wt_over 5\r"
COMMAND = "cd /tmp\nls -l"
SHOWN = "cd /tmp\nls -l\n"
AT_THE_PROMPT = {
    "dash": WRAPPER + b"\n",
    "bash": WRAPPER + b"\n\x1b[?2004l\r",
    "ash at the margin": WRAPPER[:20] + b"\r\n" + WRAPPER[20:] + b"\n",
    "zsh at the margin": WRAPPER[:20] + b" \r\x1b[Kr\r" + WRAPPER[20:-1].lstrip() + b"\x1b[?2004l\r\r\n",
    "zsh in colours": WRAPPER[:-1] + b"\x1b[49D \x1b[32m__wt\x1b[39m\x1b[17C\x1b[32mecho\x1b[?2004l\r\r\n",
    "a prompt drawn again": WRAPPER[:-1] + b"\r\r\x1b[A\x1b[J~/top\r\n> " + WRAPPER + b"\r\n",
    "a title": WRAPPER + b"\n\x1b]0;" + WRAPPER[:-1] + b"\a",
}
READ = LINES.replace(b"\r", b"\r\n") + b"\r\n"


def shown(at_prompt, read=READ):
    suppressor = EchoSuppressor(WRAPPER)
    flood = suppressor.absorb(at_prompt)
    suppressor.expect_lines(LINES)
    flood += suppressor.absorb(read)
    return plain(flood + suppressor.as_command(COMMAND))


@pytest.mark.parametrize("editor", AT_THE_PROMPT)
def test_only_the_command_is_shown_when_nothing_else_prints(editor):
    assert shown(AT_THE_PROMPT[editor]) == SHOWN


@given(st.sampled_from(["dash", "bash", "ash at the margin", "zsh in colours"]), st.data())
def test_lines_of_others_stay_wherever_they_break_the_echo(editor, data):
    at_prompt, read = bytearray(AT_THE_PROMPT[editor]), bytearray(READ)
    for name, echo, end in (b"A", at_prompt, len(WRAPPER) - 1), (b"B", read, len(READ)):
        for place in sorted(data.draw(st.sets(st.integers(0, end), max_size=8)), reverse=True):
            echo[place:place] = b"%bLOG %d\r\n" % (name, place)
    expected = re.findall(r"[AB]LOG \d+", (at_prompt + read).decode())
    lines = [line.strip() for line in shown(bytes(at_prompt), bytes(read)).splitlines() if line.strip()]
    assert [line for line in lines if "LOG" in line] == expected
    assert [line for line in lines if "LOG" not in line] == SHOWN.splitlines()


def test_a_line_that_looks_like_ours_stays():
    assert shown(WRAPPER + b"\nx marks it\r\n", b"ls -l\r\n" + READ) == SHOWN + "x marks it\nls -l\n"


def test_a_line_stays_in_the_midst_of_a_long_command():
    keys = b"".join(b"echo line %d\r" % n for n in range(1000))
    echo, suppressor = keys.replace(b"\r", b"\r\n"), EchoSuppressor(WRAPPER)
    suppressor.absorb(AT_THE_PROMPT["bash"])
    suppressor.expect_lines(keys)
    suppressor.absorb(echo.replace(b"line 500", b"liJOB\r\nne 500"))
    assert plain(suppressor.as_command("long")) == "long\nJOB\n"


def test_a_late_prompt_stands_before_the_command():
    assert shown(WRAPPER + b"\nlate\r\n~/top\r\n$ " + AT_THE_PROMPT["bash"]) == "late\n~/top\n$ " + SHOWN


@pytest.mark.parametrize("drawn", [4, 9, 25])
def test_a_line_that_zsh_begins_again_after_news_of_a_job_is_hidden(drawn):
    news = b"\r\r\n[5]  + done       job\r\n$ "
    text = shown(b" \x08" + WRAPPER[:drawn] + news + WRAPPER + b"\n")
    assert text == " \n[5]  + done       job\n$ " + SHOWN


def test_a_flood_is_not_held_and_not_lost():
    flood = "".join(f"{n}\n" for n in range(30_000))
    assert flood in shown(WRAPPER + b"\n" + flood.replace("\n", "\r\n").encode())


@pytest.mark.parametrize("ps4", [b"+ ", b"++sh:3> ", b"\x1b[2m[12:00] "])
@pytest.mark.parametrize("repeats", [1, 3000])
def test_lines_of_others_stay_in_a_trace_of_our_code(ps4, repeats):
    call = b"%b__wt_mode=run\r\n%bIFS=\r\n%b__wt_serial=5\r\n" % (ps4, ps4, ps4)
    taking = b"%b__wc='cd /tmp\r\nls -l'\r\n" % ps4
    text = shown(WRAPPER + b"\n" + call + b"LOG 1\r\n", READ + taking * repeats + b"LOG 2\r\n")
    assert sorted(text.splitlines()) == sorted([*SHOWN.splitlines(), "LOG 1", "LOG 2"])


def test_the_shells_words_about_our_lines_are_hidden():
    assert shown(WRAPPER + b"\nsh: __wt: not found\r\n127.s43b9.5\r\n") == SHOWN
    assert shown(WRAPPER + b"\n+ __wt_mode=run\r\n+ IFS=\r\n") == SHOWN
