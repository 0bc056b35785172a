"""Commands that outlast their caller: timeouts, `wait --done`, and interrupts."""

import signal

import pytest

from tests.support.cli import finish
from tests.support.programs import SHELLS
from tests.support.runs import leave_at, leave_running
from tests.support.waiting import wait_until


def test_timeout_stops_the_waiting_and_not_the_command(wt, any_term, gate):
    any_term.run("true")
    first = wt.json("run", "--timeout", 1, "--", f"echo early; {gate}; echo late; (exit 5)", status=124)
    assert (first["ok"], first["state"], first["exit_code"]) == (True, "running", None)
    assert first["output"] == "early\n"
    again = wt.json("wait", "--done", "--timeout", 0.1, status=124)
    assert (again["state"], again["output"]) == ("running", "")
    gate.open()
    rest = wt.json("wait", "--done", status=5)
    assert (rest["state"], rest["exit_code"], rest["output"]) == ("done", 5, "late\n")


def test_timeout_notice_names_the_next_step(wt, term, gate):
    term.run("true")
    outcome = wt("run", "--timeout", 1, "--", gate)
    assert (outcome.status, outcome.stdout) == (124, "")
    assert "wait --done" in outcome.stderr


def test_timeout_zero_waits_for_the_end(wt):
    assert wt.ok("run", "--timeout", 0, "--", "sleep 0.3; echo done") == "done\n"


def test_wait_done_finds_a_command_that_ended_unwatched(wt, term, gate):
    leave_at(gate, term, "echo late; false")
    gate.open()
    wait_until(lambda: "late" in term.snapshot().lines, "the command to end")
    outcome = wt("wait", "--done")
    assert (outcome.status, outcome.stdout) == (1, "late\n")


@pytest.mark.parametrize("raw", [False, True])
def test_nothing_is_repeated_or_skipped_across_many_timeouts(any_term, gate, raw):
    any_term.run("true")
    command = r"for i in $(seq 60); do printf '\033[1m%s é' $i; sleep 0.01; printf '\033[0m\n'; done"
    results = [any_term.run(f"{command}; {gate}", timeout=0.3, raw=raw)]
    gate.open()
    while results[-1].state != "done":
        results.append(any_term.wait_done(timeout=0.02, raw=raw))
    assert len(results) > 1
    if raw:
        assert b"".join(r.raw for r in results).decode() == "".join(
            f"\x1b[1m{n} é\x1b[0m\n" for n in range(1, 61)
        )
    else:
        assert "".join(r.output for r in results) == "".join(f"{n} é\n" for n in range(1, 61))


def test_character_split_by_a_timeout_arrives_whole(term, gate):
    first = leave_running(term, rf"printf '\344\270'; {gate}; printf '\255\n'")
    gate.wait_reached()
    second = term.wait_done(timeout=0.1)
    gate.open()
    assert (first.output + second.output, term.wait_done().output) == ("", "中\n")


def test_ctrl_c_in_the_client_interrupts_the_command(wt, any_term, gate):
    client = wt.spawn("run", "--", f"{gate.until_interrupted}; touch finished")
    gate.wait_reached()
    client.send_signal(signal.SIGINT)
    outcome = finish(client)
    assert outcome.status == 130
    assert "Traceback" not in outcome.stderr
    assert any_term.run("echo next").output == "next\n"
    assert not (wt.cwd / "finished").exists()


def test_killing_the_client_leaves_the_command_running(wt, term, gate):
    client = wt.spawn("run", "--", f"{gate}; echo late; (exit 5)")
    gate.wait_reached()
    client.kill()
    client.wait()
    gate.open()
    result = term.wait_done()
    assert (result.exit_code, result.output) == (5, "late\n")


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_interrupt_ends_the_run_with_130(wt, start, kind):
    session = start(kind)
    client = wt.spawn("run", "--", "sh -c 'echo started; exec sleep 300'")
    assert client.stdout.readline() == b"started\n"
    wt.ok("interrupt")
    assert finish(client).status == 130
    assert session.run("echo next").output == "next\n"


def test_interrupt_gives_up_on_a_command_that_ignores_it(wt, term, gate):
    leave_running(term, f"(trap '' INT; {gate}); echo survived")
    gate.wait_reached()
    wt("interrupt")
    assert term.wait_done(timeout=0.1).state == "running"
    gate.open()
    assert term.wait_done().output.endswith("survived\n")


def test_stopping_the_session_is_an_error_for_the_waiting_caller(wt, any_term, gate):
    client = wt.spawn("run", "--", gate)
    gate.wait_reached()
    any_term.stop()
    assert finish(client).status == 255
