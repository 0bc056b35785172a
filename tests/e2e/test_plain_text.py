"""Output as a person sees it, through a real terminal."""

from tests.support.runs import leave_running
from tests.support.waiting import wait_until


def test_a_redraw_of_several_lines_gives_its_last_frame(wt, term):
    bars = r"printf '\n\n'; for i in $(seq 100); do printf '\033[2A\033[2Ka %s\n\033[2Kb %s\n' $i $i; done"
    assert wt.ok("run", "--", f"echo warning; {bars}") == "warning\na 100\nb 100\n"
    assert wt.json("output")["output"] == "warning\na 100\nb 100\n"


def test_rows_are_counted_at_the_size_that_the_terminal_had(term):
    term.resize(40, 10)
    first = term.run(r"echo keep; printf '%060d\n\033[2A\033[Jdone\n' 0")
    term.resize(100, 30)
    assert first.output == term.output().output == "keep\ndone\n"


def test_a_stream_gets_lines_as_they_come_and_is_told_of_a_redraw(term, gate):
    stream = []

    def on_output(text):
        stream.append(text)
        gate.open()

    result = term.run(rf"echo one; {gate}; printf '\033[Atwo\n'", on_output=on_output)
    assert (stream, result.output, result.stream_redrawn) == ([b"one\n", b"two\n"], "two\n", True)


def test_a_caller_who_polls_gets_the_changed_lines_and_a_notice(wt, term, gate):
    command = rf"printf 'top\nfile 1 of 2\n'; {gate}; printf '\033[A\033[6G2\n'"
    assert leave_running(term, command, showing="file 1 of 2").output == "top\nfile 1 of 2\n"
    gate.open()
    rest = wt("wait", "--done")
    assert (rest.stdout, "redrew" in rest.stderr) == ("file 2 of 2\n", True)


def test_a_screen_and_a_payload_stay_out_across_polls(term):
    for opening, closing in (r"\033[?1049h", r"\033[?1049l"), (r"\033_G", r"\033\\"):
        leave_running(term, f"printf 'a\\n{opening}'; seq 30000; read; seq 9; printf '{closing}b\\n'")
        wait_until(lambda: term.output(raw=True).raw.endswith(b"\n30000\n"), "the drawing")
        term.wait_done(timeout=0.1)
        term.send("", enter=True)
        rest = term.wait_done()
        assert (rest.output, rest.incomplete) == ("b\n", False)


def test_a_scroll_region_holds_across_polls(term):
    logs = r"printf '\033[9Hlog %s\n\033[10Hbar' $(seq {})"
    command = rf"printf '\033[1;9r'; {logs.format(5000)}; read -s; {logs.format('5001 5050')}"
    leave_running(term, command + r"; printf '\033[r'")
    wait_until(lambda: b"log 5000" in term.output(raw=True).raw, "the first lines")
    term.wait_done(timeout=0.1)
    term.send("", enter=True)
    assert "".join(f"log {n}\n" for n in range(5001, 5051)) in term.wait_done().output


def test_a_line_feed_with_no_cr_is_told_from_a_newline(term):
    lines = r"printf 'one\nkept\rlast\n'"
    assert term.run(lines).output == term.output(raw=True).output == "one\nlast\n"
    assert term.run(f"stty -opost; {lines}; stty opost").output == "one\nkept\nlast\n"


def test_replaced_bytes_are_flagged(wt, term):
    outcome = wt("run", "--", r"printf 'a\377\n'")
    assert (outcome.stdout, "U+FFFD" in outcome.stderr) == ("a\ufffd\n", True)
    assert wt.json("output")["replaced"]
    assert not term.run(r"printf '\357\277\275'").replaced
