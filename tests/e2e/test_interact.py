import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.daemons import killing_the_daemon
from tests.support.debugger import Driver, build_crasher
from tests.support.processes import wait_gone
from tests.support.programs import CHECKOUT, SHELLS, require
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until
from ttyhelm.api.interaction import StartInteraction
from ttyhelm.client.link import Client


@pytest.fixture
def interact(wt):
    return lambda command, *options: Driver(wt.ok("interact", "--port", 0, *options, "--", command).strip())


@pytest.mark.needs("gdb", "curl")
def test_gdb_from_prompt_to_prompt(wt, any_term, interact):
    build_crasher(wt.cwd)
    gdb = interact("gdb -q ./app")
    assert "SIGSEGV" in gdb.command("run")["plain_output"]
    curl = [
        "curl",
        "-s",
        "--noproxy",
        "*",
        "-X",
        "POST",
        f"{gdb.url}/command",
        "-d",
        '{"send":"print item.id"}',
    ]
    assert rb'"plain_output": "(gdb) print item.id\r\n$1 = 42\r\n(gdb) "' in subprocess.check_output(curl)

    asked = gdb.command("run")
    assert (asked["matched"], asked["timed_out"], asked["waiting"]) == (False, False, "question")
    assert gdb.command("n")["matched"]
    assert gdb.command("help all")["waiting"] == "pager"
    assert gdb.command("q")["matched"]

    assert wt.error("run", "--", "true")["code"] == "busy"
    assert [step["send"] for step in gdb.get("summary")["steps"]][:3] == [None, "run", "print item.id"]
    assert not gdb.post("close")["alive"]
    assert any_term.run("echo usable; jobs").output == "usable\n"
    with pytest.raises(OSError):
        gdb.get("health")


@pytest.mark.parametrize(
    ("program", "lines", "answer"),
    [
        ("python3 -m pdb script.py", "next\np value", "(Pdb) p value\r\n7\r\n(Pdb) "),
        ("python3 -q", "def f():\n    return 7\n\nf()", ">>> f()\r\n7\r\n>>> "),
        ("sqlite3", "select\n3 + 4;", "3 + 4;\r\n7\r\nsqlite> "),
        ("node", "3 + 4", "> 3 + 4\r\n7\r\n> "),
        ("sh counting.sh", "x", "calc[1]: x\r\ngot x\r\ncalc[2]: "),
    ],
)
def test_prompts_are_known_or_learned(wt, term, interact, program, lines, answer):
    require(program.split()[0])
    (wt.cwd / "script.py").write_text("value = 7\nprint(value)\n")
    (wt.cwd / "counting.sh").write_text('while printf "calc[$((n=n+1))]: "; read x; do echo got $x; done')
    driver = interact(program)
    step = driver.command(lines)
    assert step["matched"] and step["plain_output"].endswith(answer)
    driver.post("close")
    assert term.run("echo usable").output == "usable\n"


def test_requests_are_served_in_order_each_with_its_own_output(term, interact):
    python = interact("python3 -q")
    with ThreadPoolExecutor(8) as pool:
        steps = list(pool.map(lambda number: python.command(f"{number} * 11"), range(1, 9)))
    assert [step["plain_output"] for step in steps] == [
        f">>> {n} * 11\r\n{n}{n}\r\n>>> " for n in range(1, 9)
    ]


def test_the_rest_of_a_step_that_timed_out_is_drained_not_given_to_the_next(term, interact):
    python = interact("python3 -q")
    assert python.command("import time; time.sleep(1); print('la' + 'te')", timeout=0.2)["timed_out"]
    assert python.command("6 * 7")["plain_output"] == ">>> 6 * 7\r\n42\r\n>>> "
    assert "late" in python.post("drain")["plain_output"]
    assert python.post("drain")["plain_output"] == ""


@pytest.mark.needs("vim")
def test_vim(wt, any_term, interact):
    vim = interact("vim -u NONE -N notes")
    assert vim.post("send", send="ifirst line", keys=["Escape"])["screen"].startswith("first line\n~")
    assert vim.post("send", send=":w\r", wait_for="written")["matched"]
    assert (wt.cwd / "notes").read_text() == "first line\n"
    vim.post("send", send="ounsaved")
    vim.post("close")
    assert any_term.run("echo usable; jobs").output == "usable\n"
    assert not any_term.snapshot().alt_screen


@pytest.mark.needs("less")
def test_less(term, interact):
    less = interact("seq 1000 | less")
    assert less.post("send", keys=["G"], wait_for=r"\(END\)")["matched"]
    assert less.get("snapshot")["lines"][-2] == "1000"
    less.post("send", keys=["q"])
    wait_until(lambda: less.get("health") == {"alive": False, "exit_code": 0, "reason": None}, "less to end")


def test_nothing_reaches_the_shell_once_the_program_has_ended(wt, term, interact):
    python = interact("python3 -q")
    step = python.command("exit(3)\nopen('ran', 'w')")
    assert (step["matched"], step["alive"], step["exit_code"]) == (False, False, 3)
    assert python.request("command", b'{"send": "touch ran"}')[0] == 409
    assert term.run("ls").output == ""


def test_authentication(term, interact):
    python = interact("python3 -q")
    without_secret = Driver(python.url.rpartition("/")[0])
    assert without_secret.request("health")[0] == Driver(python.url + "x").request("health")[0] == 403
    assert "GET /health" in python.request("")[1]["error"]["hint"]
    for headers in {"Host": "evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}:
        assert python.request("command", b'{"send": "1"}', headers)[0] == 403
    assert len(python.get("summary")["steps"]) == 1


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"send": ', "column 10"),
        (b"[]", "object"),
        (b"{}", "send"),
        (b'{"send": 1}', "send"),
        (b'{"sned": "1"}', "sned"),
        (b'{"send": "1", "session": "other"}', "session"),
        (b'{"send": "1", "prompt": "("}', "regular expression"),
    ],
)
def test_a_bad_body_is_a_400_that_names_the_fault(term, interact, body, named):
    status, reply = interact("python3 -q", "--no-token").request("command", body)
    assert status == 400 and named in reply["error"]["message"]


def test_a_port_in_use_is_refused_before_anything_starts(wt, term):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert wt.error("interact", "--port", taken.getsockname()[1], "--", "touch ran")["code"] == "exists"
    assert term.run("ls").output == ""


@pytest.mark.parametrize("attempt", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 11))])
@pytest.mark.needs("emacs", "gcc", "gdb")
def test_a_core_is_debugged_in_eshell_through_ttyd(wt, start, interact, attempt):
    session = start("ttyd")
    example = [sys.executable, CHECKOUT / "examples/emacs_eshell_core.py", interact("emacs -nw -Q").url]
    done = subprocess.run(example, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "(gdb) print item.id\n$1 = 42\n" in done.stdout
    assert session.run("echo usable").output == "usable\n"


def test_a_script_passes(wt):
    assert wt.json("interact-script", CHECKOUT / "examples/python_smoke.toml")["passed"]


def test_a_failing_step_is_named_with_the_screen(wt, term):
    steps = '[[steps]]\nname = "echo is no answer"\nsend = "x = 45"\nexpect = "45"\n[[steps]]\nsend = "1"'
    (wt.cwd / "s.toml").write_text(f'command = "python3 -q"\n{steps}')
    outcome = wt("interact-script", "s.toml")
    assert outcome.status == 1 and "step 1: echo is no answer" in outcome.stderr
    assert "| >>> x = 45" in outcome.stdout and "step 2" not in outcome.stdout
    assert term.run("echo usable").output == "usable\n"


@pytest.mark.parametrize("last_step", ['expect = "("', 'keys = ["Entr"]', 'sned = "x"', "timeout = 1"])
def test_a_script_is_checked_before_anything_is_sent(wt, term, last_step):
    (wt.cwd / "s.toml").write_text(f'command = "touch ran"\n[[steps]]\nsend = "x"\n[[steps]]\n{last_step}')
    assert wt.error("interact-script", "s.toml")["code"] == "bad_config"
    assert term.log() == []


@pytest.mark.parametrize("kind", ["bash", "zsh", "ttyd"])
def test_input_that_the_program_left_unread_is_not_run(start, interact, kind):
    term = start(kind)
    python = interact("python3 -q")
    python.post("send", send="import os, time; time.sleep(.5); os._exit(0)\rtouch ran\r")
    wait_until(lambda: not python.get("health")["alive"], "python to end")
    assert term.run("ls").output == ""


def test_a_step_has_only_last_frames(term, interact):
    python = interact(f"{sys.executable} -q")
    draw = r"import os; _ = os.write(1, b'old\n\33[A\33[Knew\xff\n\33[?1049hdrawn\n\33[?1049l')"
    step = python.command(draw)
    assert (step["plain_output"].split("\r\n")[1:], step["replaced"]) == (["new\ufffd", ">>> "], True)


@pytest.mark.kernel
def test_output_that_looks_like_a_prompt_is_none(term, interact):
    step = interact("python3 -q").command(
        "import time; print('<b>', end='', flush=True); time.sleep(1.5); 42"
    )
    assert step["matched"] and step["plain_output"].endswith("42\r\n>>> ")


def test_closing_ends_a_suspended_program(term, interact):
    python = interact("python3 -q")
    python.post("send", keys=["C-z"])
    python.post("close")
    assert term.run("jobs").output == ""


@pytest.mark.parametrize(
    "step",
    [
        'send = """x = 1\nprint("FAIL") if x else print("PASS")"""\nexpect = "PASS"',
        'text = "x"\nexpect = "PASS"\ntimeout = 1',
        """send = "import os; print('PA' 'SS'); os._exit(9)"\nexpect = "PASS\"""",
    ],
)
def test_no_echo_old_screen_or_crash_passes_a_step(wt, term, step):
    term.run("echo PASS")
    (wt.cwd / "s.toml").write_text(f'command = "python3 -q"\n[[steps]]\n{step}')
    assert wt.json("interact-script", "s.toml", status=1)["passed"] is False


def test_closing_an_ended_program_does_not_wait_for_the_next_command(wt, term, interact, gate):
    python = interact("python3 -q")
    assert not python.command("exit()")["alive"]
    wt.spawn("run", "--", gate)
    gate.wait_reached()
    assert python.post("close")["exit_code"] == 0


@pytest.mark.parametrize("shell", SHELLS)
def test_close_ends_a_deaf_program_in_a_list(start, interact, shell):
    term = start(shell)
    program = interact("""sh -c 'trap "" INT; printf "deaf> "; while :; do read x; done'; echo next""")
    program.get("summary")
    (deaf,) = psutil.Process(term.status().pid).children()
    program.post("close")
    wait_gone(deaf)
    assert term.run("echo usable").output == "usable\n"
    assert not psutil.Process(term.status().pid).children()


def test_close_spares_a_job_that_the_user_suspended_since(term, interact):
    python = interact("python3 -q")
    python.get("summary")
    python.post("send", keys=["C-z"])
    wait_prompt(term)
    term.send("sh -c 'echo $((6 * 7)); exec sleep 600'", enter=True)
    assert term.wait_text("42").matched
    term.keys("C-z")
    wait_prompt(term)
    python.post("close")
    assert "Stopped" in term.run("jobs %2").output


def test_an_old_address_does_not_reach_the_sessions_next_program(term, interact):
    python = interact("python3 -q")
    assert not python.command("exit()")["alive"]
    Client().call(StartInteraction(command="python3 -q"))
    with pytest.raises(AssertionError, match="drives another"):
        python.get("health")


@pytest.mark.own_daemon
@killing_the_daemon
def test_an_address_outlives_the_daemon(wt, term, interact, replace_daemon):
    python = interact("python3 -q")
    python.command("x = 6 * 7; print('old')")
    replace_daemon(wt)
    assert python.post("drain")["plain_output"] == ""
    assert python.command("x")["plain_output"] == ">>> x\r\n42\r\n>>> "
    python.post("close")
    with pytest.raises(OSError):
        python.get("health")


@pytest.mark.own_daemon
@killing_the_daemon
def test_a_prompt_that_was_learned_outlives_the_daemon(wt, term, interact, replace_daemon):
    (wt.cwd / "menu").write_text('while printf "menu> "; read -r line; do eval "$line"; done')
    menu = interact("sh menu")
    assert menu.command("printf 'Name: '; read name")["waiting"] == "question"
    replace_daemon(wt)
    assert not menu.post("drain")["matched"]
    assert menu.command("Ada")["matched"]

    assert menu.post("command", send="sleep 600", timeout=0.1)["timed_out"]
    replace_daemon(wt)
    assert not menu.post("drain")["matched"]  # and it does not wait for the prompt
