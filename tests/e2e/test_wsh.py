import random
import signal
import subprocess
from dataclasses import replace

import psutil
import pytest

import ttyhelm
from tests.files.support import put_first_on_path
from tests.support.cli import PROMPT, finish
from tests.support.far import WAYS, far_side
from tests.support.processes import wait_gone
from tests.support.programs import SCRIPTS, SHELLS
from tests.support.relay import Relay
from tests.support.sampling import slow
from tests.support.sshd import serve_sshd
from tests.support.ttyd import BASH_WITH_A_SURE_STATUS
from tests.support.waiting import wait_until

NOISE = random.Random(0).randbytes(700_000)


@pytest.fixture
def wsh(wt):
    return replace(wt, executable=SCRIPTS / "wsh")


@pytest.mark.own_daemon
@pytest.mark.parametrize("way", [slow(way)[0] if way in ("jupyter", "browser") else way for way in WAYS])
def test_a_command_behaves_as_under_ssh(wt, wsh, way):
    with far_side(way, wt) as target:
        # Under verbatim framing the directory is unknown, so policy would ask about a relative path.
        got = wt.cwd / "got" if way in ("verbatim", "drogo") else "got"
        command = f"tee {got}; printf 'caf\\303\\251\\r\\n' >&2; [ -t 0 -o -t 1 -o -t 2 ] || exit 42"
        outcome = wsh(target, "--", command, stdin=NOISE)
    assert (outcome.status, outcome.raw == NOISE) == (42, True), outcome.stderr
    assert outcome.stderr.endswith("café\r\n")
    assert (wt.cwd / "got").read_bytes() == NOISE
    assert ttyhelm.sessions() == []
    assert wt.ok("run", "--", "echo ${FAR_SIDE-local}") == "local\n"  # no record of a remote was left


@pytest.mark.parametrize("options", [[], ["--transport", "direct"]])
@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["echo", "a"], "a\n"),
        (["echo", "--", "-n", "--", "a"], "-- -n -- a\n"),
        (["--", "echo", "--help"], "--help\n"),
    ],
)
def test_the_command_is_read_alike_with_and_without_options(wsh, ttyd, options, words, output):
    assert wsh.ok(*options, ttyd().url, *words) == output


def test_a_plain_call_does_not_load_click(wsh):
    outcome = wsh.with_env(PYTHONPROFILEIMPORTTIME="1")("local", "--", "true")
    assert (outcome.status, "ttyhelm.cli.wsh" in outcome.stderr, "click" in outcome.stderr) == (
        0,
        True,
        False,
    )


def test_an_empty_target_runs_nothing(wsh):
    assert wsh("", "--", "touch ran").status == 255
    assert not (wsh.cwd / "ran").exists()


@pytest.mark.parametrize(
    ("closed", "stdout", "stderr"),
    [("<&-", "out\n", "err\n"), (">&-", "", "err\n"), ("2>&-", "out\n", ""), ("<&- >&- 2>&-", "", "")],
)
def test_a_closed_stream_counts_as_empty(wsh, closed, stdout, stderr):
    script = f'"$0" local -- "cat; echo out; echo err >&2; exit 3" {closed}'
    outcome = replace(wsh, executable="sh")("-c", script, wsh.executable)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (3, stdout, stderr)


def test_stderr_is_the_commands_alone(wsh, ttyd):
    outcome = wsh(ttyd().url, "--", "seq 20000 >&2 & seq 20000; wait")
    numbers = "".join(f"{number}\n" for number in range(1, 20001))
    assert (outcome.status, outcome.stdout == numbers, outcome.stderr == numbers) == (0, True, True)


def test_tar_through_a_pipe(wt, wsh, ttyd):
    (wt.inside("tree").cwd / "noise").write_bytes(NOISE)
    archive = subprocess.run(["tar", "c", "tree"], capture_output=True, check=True).stdout
    wsh.ok(ttyd().url, "--", "mkdir to && tar x -C to", stdin=archive)
    assert (wt.cwd / "to/tree/noise").read_bytes() == NOISE


def test_both_ways_stream(wsh):
    process = wsh.spawn("local", "--", "cat")
    for line in b"one\n", b"two\n":
        process.stdin.write(line)
        process.stdin.flush()
        assert process.stdout.readline() == line
    assert finish(process).status == 0


def test_input_that_the_command_leaves_unread_is_never_run(wt, wsh, name):
    session = ttyhelm.start(name=name)
    assert wsh.ok("-s", name, "--", "head -c 6", stdin=b"touch ran\n" * 300_000) == "touch "
    assert session.run("ls; stty -a | grep -c ' echo '").output == "1\n"
    assert not any("not found" in line for line in session.snapshot(scrollback=True).lines)


def test_a_slow_reader_loses_nothing(wt, wsh):
    process = wsh.spawn("local", "--", "head -c 12000000 /dev/zero; touch wrote")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(4)
    assert finish(process).raw == bytes(12_000_000)


def test_a_killed_client_leaves_a_named_session_usable_and_ends_its_own(wt, wsh, name):
    session = ttyhelm.start(name=name)
    clients = [wsh.spawn(*where, "--", "echo up; sleep 300") for where in (["-s", name], ["local"])]
    for client in clients:
        assert client.stdout.readline() == b"up\n"
        client.kill()
    wait_until(lambda: [each.name for each in ttyhelm.sessions()] == [name], "wsh's own session to end")
    assert session.run("echo usable").output == "usable\n"


def without(term, tmp_path, *tools):
    for tool in tools:
        put_first_on_path(term, tmp_path / "bin", tool, "exit 127")
    return "-s", term.status().name, "--"


def test_a_broadcast_message_is_not_output(wsh, term):
    command = f"echo a; echo 'Going down <soon>' >{term.run('tty').output.strip()}; echo b"
    assert wsh.ok(term.status().name, command) == "a\nb\n"


@pytest.mark.parametrize("lacking", [[], pytest.param(["setsid"], marks=pytest.mark.needs("perl"))])
def test_a_command_has_no_terminal_to_open(wsh, term, tmp_path, lacking):
    outcome = wsh(*without(term, tmp_path, *lacking), "read answer </dev/tty || cat", stdin=b"one\ntwo\n")
    assert (outcome.status, outcome.stdout) == (0, "one\ntwo\n") and "/dev/tty" in outcome.stderr


def test_where_it_cannot_be_detached_a_question_is_an_error_and_gets_no_answer(wt, wsh, term, tmp_path):
    question = "printf 'Go on? [Y/n] ' >/dev/tty; touch asked; read answer </dev/tty; touch went-on"
    process = wsh.spawn(*without(term, tmp_path, "setsid", "perl"), question)
    wait_until((wt.cwd / "asked").exists, "the question")
    outcome = finish(process)
    assert outcome.status == 255 and "Go on?" in outcome.stderr and not (wt.cwd / "went-on").exists()


@pytest.mark.slow
def test_a_command_that_goes_on_printing_is_not_waiting_for_an_answer(wsh, term, tmp_path):
    command = "printf 'Ready? ' >/dev/tty; sleep 2.5; echo going on; sleep 3.5; echo done"
    assert wsh.ok(*without(term, tmp_path, "setsid", "perl"), command) == "going on\ndone\n"


@pytest.mark.parametrize("shell", ["bash", *slow("ash")])
@pytest.mark.parametrize("ending", ["client", "session"])
def test_a_detached_command_ends_with_its_client_or_its_session(wsh, ttyd, name, shell, ending):
    session = ttyhelm.start(ttyd(shell=SHELLS[shell]).url, name=name)
    client = wsh.spawn(name, "echo $$; exec sleep 300")
    command = psutil.Process(int(client.stdout.readline()))
    client.kill() if ending == "client" else session.stop()
    wait_gone(command)


def test_keys_that_a_command_on_a_terminal_leaves_unread_are_never_run(wsh, term):
    command = 'read -r line </dev/tty; echo "got $line" >&2; exit 3'
    outcome = wsh("-tt", term.status().name, command, stdin=b"word\n" + b"touch ran\n" * 3000)
    assert outcome.status == 3 and "got word" in outcome.stdout
    assert term.run("ls; stty -a | grep -c ' echo '").output == "1\n"


def test_a_person_gets_a_terminal_for_a_command(wt, ttyd, terminal):
    command = (
        "trap 'exit 7' INT; stty size; until [ \"$(stty size)\" = '27 91' ]; do sleep .05; done; echo fits"
    )
    script = 'stty -g >before; wsh -t "$0" "$1; cat"; printf "\\nstatus $?\\n"; stty -g >after'
    person = terminal("sh", "-c", script, ttyd().url, command, cols=80, rows=20)
    person.wait_line("20 80")
    person.resize(91, 27)
    person.wait_line("fits")
    person.type("\x03")
    person.wait_line("status 7")
    assert person.wait_exit() == 0 and (wt.cwd / "after").read_text() == (wt.cwd / "before").read_text()


def test_a_lost_connection_is_255(wsh, ttyd):
    server = ttyd()
    process = wsh.spawn(server.url, "--", "echo up; cat")
    assert process.stdout.readline() == b"up\n"
    server.process.kill()
    assert process.wait(20) == 255


@pytest.mark.parametrize(("ending", "status"), [("exit\r", 0), ("\x04", 0), ("\r~.", 0), (None, 255)])
def test_a_shell_follows_the_window_and_restores_the_terminal(wt, ttyd, terminal, ending, status):
    with Relay(ttyd(shell=BASH_WITH_A_SURE_STATUS).port) as relay:
        person = terminal(
            "sh", "-c", f"stty -g >before; wsh http://127.0.0.1:{relay.port}; echo status $?; stty -g >after"
        )
        person.wait_line(PROMPT)
        person.resize(91, 27)
        person.type("until [ \"$(stty size)\" = '27 91' ]; do sleep .05; done; echo fits\r")
        # A terminal in line mode keeps Ctrl-D for itself, so one that comes before the prompt is lost.
        person.wait_for(lambda lines: lines[-2:] == ["fits", PROMPT], "the next prompt")
        person.type(ending) if ending else relay.reset()
        person.wait_line(f"status {status}")
        assert person.wait_exit() == 0
    assert (wt.cwd / "after").read_text() == (wt.cwd / "before").read_text()
    assert ttyhelm.sessions() == []


def test_a_host_key_question_is_shown_and_left_to_a_human(wt, terminal):
    with serve_sshd(env=wt.env, cwd=wt.cwd) as server:
        wt = wt.with_env(PATH=server.path_with("-o", f"UserKnownHostsFile={wt.home}/known"))
        started = wt("session", "start", server.url)
        assert "fingerprint" in started.stderr and "wt attach" in started.stderr
        assert wt.json("status")["state"] == "login_pending"
        assert wt.error("run", "--", "echo yes")["code"] == "login_required"
        person = terminal("wt", "attach")
        person.wait_for(lambda lines: "yes/no" in "".join(lines), "the question")
        person.type("yes\r")
        person.wait_line(PROMPT)
        person.type("~.")
        person.wait_exit()
        assert wt.ok("run", "--", "echo $FAR_SIDE") == "yes\n"


def test_ssh_that_cannot_connect_says_why(wt):
    with serve_sshd(env=wt.env, cwd=wt.cwd) as server:
        wt = wt.with_env(PATH=server.path_with("-o", "PubkeyAuthentication=no"))
        error = wt.error("session", "start", server.url)
    assert error["code"] == "unreachable" and "Permission denied" in error["message"]


@pytest.mark.parametrize(("command", "status"), [("sleep .5; kill 0", 143), ("sleep .5; kill -KILL 0", 137)])
def test_input_is_not_run_when_the_command_kills_its_group(wsh, ttyd, name, command, status):
    session = ttyhelm.start(ttyd().url, name=name, policy="open")
    assert wsh("-s", name, "--", command, stdin=NOISE).status == status
    assert session.run("history | wc -l").output == "2\n"


def test_ctrl_c_gets_past_unread_input(wt, wsh, ttyd, name):
    session = ttyhelm.start(ttyd().url, name=name)
    (wt.cwd / "noise").write_bytes(NOISE * 3)
    with (wt.cwd / "noise").open() as noise:
        command = [wsh.executable, "-s", name, "--", "sleep 1; echo up; sleep 300"]
        with subprocess.Popen(command, stdin=noise, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"up\n"
            process.send_signal(signal.SIGINT)
    assert session.run("echo usable").output == "usable\n"


@pytest.mark.own_daemon
def test_the_log_has_the_commands_own_status(wt, wsh, term):
    assert wsh("-s", term.status().name, "--", "exit 3").status == 3
    wt.ok("daemon", "restart")
    assert term.log()[-1].exit_code == 3
