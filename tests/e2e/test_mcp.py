"""The MCP server, driven by the official client.

Where the protocol or the process is the subject, it is `wt mcp`. That takes a second to start, so a test of
what the tools do has the server in its own process.
"""

import hashlib
import json
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters

import ttyhelm
from tests.support.sampling import slow
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.mcp.server import build_server
from ttyhelm.tools.budget import DEFAULT_OUTPUT, MOST_RESULT, encoded
from ttyhelm.tools.context import Scope

over_stdio = pytest.mark.parametrize("agent", ["stdio"], indirect=True)

CRASH = """\
struct item { int id; const char *name; };
static int store(int *target, struct item item) { return *target = item.id; }
int main(void) {
    struct item item = {42, "over-mcp"};
    return store(0, item);
}
"""
WATCHER = """\
import os, select, tty
tty.setcbreak(0)
while True:
    for number in range(3):
        print("test", number, "passed", flush=True)
        select.select([0], [], [], 0.3)
    print("Waiting for file changes", flush=True)
    os.read(0, 1)
"""


class Agent:
    """The official client, from a test that is not async."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def begin(self, tool, on_progress=None, **arguments):
        """Cancelling the future cancels the call."""
        call = partial(self.client.call_tool, tool, arguments, progress_callback=on_progress)
        return self.portal.start_task_soon(call)

    def begin_waiting(self, tool, **arguments):
        """Returns once the server has said that the call goes on."""
        reports = []
        future = self.begin(tool, recorder(reports), **arguments)
        wait_until(lambda: reports, f"progress from {tool}")
        return future

    def __call__(self, tool, **arguments):
        result = self.begin(tool, **arguments).result(3 * PATIENCE_S)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, **arguments):
        result = self.begin(tool, **arguments).result(PATIENCE_S)
        assert result.is_error, result.content
        return json.loads(result.content[0].text)["error"]


def recorder(reports):
    async def record(progress, total, message):
        reports.append((progress, message))

    return record


@pytest.fixture
def connect(wt):
    with start_blocking_portal() as portal, ExitStack() as clients:

        def connect(*args, mode="auto", env=wt.env, through=(), stdio=True):
            command, *words = map(str, [*through, wt.executable, "mcp", *args])
            if stdio:
                server = StdioServerParameters(command=command, args=words, env=env, cwd=wt.cwd)
            else:
                server = build_server(Scope("mcp", wt.cwd))
            client = portal.wrap_async_context_manager(Client(server, mode=mode))
            return Agent(portal, clients.enter_context(client))

        yield connect


@pytest.fixture
def agent(connect, request):
    return connect(stdio=hasattr(request, "param"))


@pytest.fixture
def term(agent):
    return own_shell(agent)


def own_shell(agent):
    return ttyhelm.session(agent("terminal_open")["session"])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_and_what_they_declare(connect, mode):
    agent = connect(mode=mode)
    listed = agent.portal.call(agent.client.list_tools)
    assert len(json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True))) <= 10_000
    hints = {tool.name: tool.annotations for tool in listed.tools}
    readers = {"terminal_list", "terminal_wait", "terminal_snapshot", "file_list", "job_list", "job_output"}
    harmful = {"terminal_run", "terminal_send", "terminal_close", "file_upload", "file_download", "job_kill"}
    readers |= {"crew_list", "crew_peek", "crew_diff", "terminal_output", "file_read", "job_wait"}
    harmful |= {"crew_send", "crew_answer", "crew_dismiss", "file_write", "file_edit"}
    assert hints.keys() == readers | harmful | {"terminal_open", "crew_seat", "ask_human"}
    assert {tool for tool, hint in hints.items() if hint.read_only_hint} == readers
    assert {tool for tool, hint in hints.items() if hint.destructive_hint} == harmful

    assert len(agent.begin("terminal_run", command="echo hi").result(PATIENCE_S).content[0].text) <= 80
    ran = agent("terminal_run", command="echo héllo; (exit 3)")
    ran.pop("duration_s", None)  # on a busy machine
    assert ran == {"state": "done", "exit_code": 3, "output": "héllo\n"}
    with pytest.raises(MCPError, match="no tool 'terminal_fly'"):
        agent("terminal_fly")


@pytest.mark.parametrize("transport", ["local", *slow("ttyd")])
@pytest.mark.needs("gcc", "gdb")
@over_stdio
def test_a_whole_gdb_session(agent, wt, ttyd, name, transport):
    (wt.cwd / "source.c").write_text(CRASH)
    call = partial(agent, session=name)
    step = partial(call, "terminal_send", enter=True, timeout=PATIENCE_S)
    target = ttyd().url if transport == "ttyd" else "local"
    wt.ok("session", "start", "-s", name, "--policy", "open", target)  # else typing into gdb would ask
    call("terminal_open", target=target)
    assert call("file_upload", local="source.c", remote="crash.c")["verified"]
    assert call("terminal_run", command="cc -g -o crash crash.c")["exit_code"] == 0

    assert call("terminal_run", command="gdb -nx -q ./crash")["state"] == "waiting_input"
    assert "Breakpoint 1 at" in step(text="break store", wait_for=r"\(gdb\) $")["output"]
    assert "Breakpoint 1, store (target=0x0" in step(text="run", wait_for=r"\(gdb\) $")["output"]
    assert "SIGSEGV" in step(text="continue", wait_for=r"\(gdb\) $")["output"]
    assert "in main () at crash.c:5" in step(text="bt", wait_for=r"\(gdb\) $")["output"]
    printed = step(text="print item.id")
    assert (printed["output"], printed["state"]) == ("print item.id\n$1 = 42\n(gdb) ", "waiting_input")
    assert '"over-mcp"' in step(text="print item.name")["output"]

    busy = agent.error("terminal_run", session=name, command="true")
    assert busy["code"] == "busy"
    assert "terminal_send" in busy["hint"] and "`wt " not in busy["hint"]
    assert step(text="quit")["output"].endswith("(y or n) ")
    assert step(text="y", wait_for="ready>")["exit_code"] == 0
    assert call("terminal_run", command="echo back")["output"] == "back\n"
    assert call("terminal_close")["state"] == "ended"


@pytest.mark.needs("less")
def test_a_full_screen_program_is_returned_as_its_screen(agent, term, wt):
    (wt.cwd / "long.txt").write_text("".join(f"row {number}\n" for number in range(200)))
    assert agent("terminal_run", command="less long.txt")["screen"].startswith("row 0\n")
    assert "row 199" in agent("terminal_send", keys=["G"], wait_for="row 199")["screen"]
    assert agent("terminal_snapshot")["alt_screen"]
    assert agent("terminal_send", keys=["q"])["exit_code"] == 0


def test_typing_where_no_command_runs_gives_the_screen(agent, term):
    term.run("true")
    typed = agent("terminal_send", text="echo $((6 * 7))", enter=True, wait_for="^42$")
    assert (typed["state"], typed.get("exit_code"), typed["matched"]) == ("no_command", None, True)
    assert "\n42" in typed["screen"]
    assert agent("terminal_send", text="exit", enter=True, wait_for="never")["session_ended"]


def test_a_timeout_stops_only_the_waiting(agent, term, gate):
    term.run("true")
    first = agent("terminal_run", command=f"echo before; {gate}; echo after; false", timeout=1)
    assert (first["state"], first.get("exit_code")) == ("running", None)
    unmatched = agent("terminal_wait", text="after", timeout=0.1)
    assert unmatched["matched"] is False
    assert "terminal_wait" in first["next"] and "next" not in unmatched
    gate.open()
    rest = agent("terminal_wait")
    assert first.get("output", "") + unmatched.get("output", "") + rest["output"] == "before\nafter\n"
    assert rest["exit_code"] == 1


def test_results_are_bounded(agent, term, wt):
    ran = agent("terminal_run", command="seq 200000")
    assert ran["truncated"] and len(encoded(ran)) <= DEFAULT_OUTPUT
    assert ran["output"].startswith("1\n") and ran["output"].endswith("\n200000\n")
    agent("terminal_run", command="""yes '"\\' | head -30000 | tr -d '\\n'""")
    assert len(encoded(agent("terminal_snapshot", scrollback=10**6))) <= MOST_RESULT
    assert len(agent("terminal_snapshot", scrollback=10**6)["scrollback"]) < 31_000

    for number in range(250):
        (wt.cwd / f"{number:03}").touch()
    first, second = agent("file_list"), agent("file_list", offset=200)
    assert (first["truncated"], second.get("truncated")) == (True, None)
    assert [file["name"] for file in first["files"] + second["files"]] == [f"{n:03}" for n in range(250)]


def test_the_error_in_a_long_log_is_kept_and_can_be_searched(agent, term, wt):
    lines = [f"{number} INFO served /errors/{number}.html with 0 errors" for number in range(1, 50_001)]
    lines[31_336] = "ERROR payments: no such table"
    (wt.cwd / "log").write_text("\n".join(lines) + "\n")
    ran = agent("terminal_run", command="cat log", max_output=1500)
    assert list(ran)[:2] == ["truncated", "run"] and len(encoded(ran)) <= 1500
    assert "\n31337:ERROR payments: no such table\n" in ran["output"]

    agent("terminal_run", command="echo later")
    found = agent("terminal_output", run=ran["run"], grep="^ERROR", context=1)
    assert found["output"] == f"31336-{lines[31_335]}\n31337:{lines[31_336]}\n31338-{lines[31_337]}\n"
    assert (found["matches"], found["total_lines"]) == (1, 50_000)
    page = agent("terminal_output", run=ran["run"], lines="10:900", max_output=100)
    assert page["output"] == f"10:{lines[9]}\n11:{lines[10]}\n" and "lines='12:900'" in page["next"]
    assert agent("terminal_output")["output"] == "1:later\n"

    output = partial(wt, "output", "-s", term.name, ran["run"])
    assert output("--grep", "table").stdout == f"31337:{lines[31_336]}\n"
    assert output("--grep", "table", "--lines", "-5:").status == 1


@over_stdio
def test_each_client_has_its_own_shell_and_shares_by_name(agent, connect, wt, ttyd, name):
    other = connect()
    own = agent("terminal_run", command="cd /; export MINE=yes")["session"]
    assert other("terminal_run", command="echo $PWD $MINE")["output"] == f"{wt.cwd}\n"
    assert wt.ok("run", "--", "echo $PWD $MINE") == f"{wt.cwd}\n"
    assert other("terminal_run", session=own, command="echo $PWD $MINE")["output"] == "/ yes\n"

    assert agent("terminal_run", command="exit")["session_ended"]
    assert agent("terminal_run", command="true")["notices"] == [f"started the local session {own}"]
    agent("terminal_close")
    other("terminal_open", session=name, target=ttyd().url)
    for tool, arguments in ("terminal_run", {"command": "touch here"}), ("file_list", {}):
        assert name in agent.error(tool, **arguments)["message"]
    assert not (wt.cwd / "here").exists()


@over_stdio
def test_a_name_that_is_not_utf8_is_listed(agent, term):
    term.run(r"touch $'odd\xff'")
    assert [file["name"][:3] for file in agent("file_list")["files"]] == ["odd"]


def test_bad_input_is_named_and_types_nothing(agent, term):
    term.run("true")
    before = term.wait_text("ready>").lines
    for tool, arguments, named in [
        ("terminal_run", {}, "command"),
        ("terminal_run", {"command": "true", "timeout": -1}, "timeout"),
        ("terminal_run", {"command": "true", "sesion": "prod"}, "sesion"),
        ("terminal_send", {}, "nothing to send"),
        ("terminal_send", {"text": "oops", "keys": ["Hyper-Q"]}, "Hyper-Q"),
        ("terminal_send", {"text": "oops", "wait_for": "("}, "regular expression"),
    ]:
        error = agent.error(tool, **arguments)
        assert error["code"] == "bad_request" and named in error["message"] and error["hint"]
    assert term.snapshot().lines == before


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_long_wait_reports_progress(connect, gate, mode):
    reports = []
    call = connect(mode=mode).begin("terminal_run", recorder(reports), command=f"echo linking; {gate}")
    wait_until(lambda: [message for _, message in reports].count("linking") >= 2, "progress")
    gate.open()
    assert call.result(PATIENCE_S).structured_content["exit_code"] == 0
    seconds = [progress for progress, _ in reports]
    assert seconds == sorted(set(seconds))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_cancelling_a_run_interrupts_it(connect, gate, wt, mode):
    term = own_shell(agent := connect(mode=mode))
    call = agent.begin("terminal_run", command=f"sh -c '{gate}; touch finished'")
    gate.wait_reached()
    call.cancel()
    wait_until(lambda: term.log()[-1].exit_code == 130, "the run to be interrupted")
    assert "output" not in agent("terminal_run", command="ls")


@pytest.mark.parametrize("background", [False, True])
@over_stdio
def test_a_cancelled_run_that_is_queued_is_never_typed(agent, term, gate, background):
    holder = agent.begin("terminal_run", command=str(gate))
    gate.wait_reached()
    agent.begin_waiting("terminal_run", command="touch typed", run_in_background=background).cancel()
    behind = agent.begin_waiting("terminal_run", command="ls")
    gate.open()
    assert holder.result(PATIENCE_S).structured_content["exit_code"] == 0
    assert "output" not in behind.result(PATIENCE_S).structured_content
    assert [entry.command for entry in term.log()] == [str(gate), "ls"]


@over_stdio
def test_cancelling_a_wait_leaves_the_command_and_its_output(agent, term, gate):
    term.run("true")
    first = agent("terminal_run", command=f"{gate}; echo after", timeout=0.5)
    agent.begin_waiting("terminal_wait").cancel()
    second = agent.begin_waiting("terminal_wait")
    gate.open()
    rest = second.result(PATIENCE_S).structured_content
    assert (first.get("output"), rest["output"], rest["exit_code"]) == (None, "after\n", 0)


@over_stdio
def test_cancelling_a_transfer_frees_the_terminal(agent, term, wt):
    term.run("truncate -s 2G huge")
    agent.begin_waiting("file_download", remote="huge", local="copy").cancel()
    wait_until(lambda: term.status().running is None, "the transfer to stop")
    assert agent("terminal_run", command="echo free")["output"] == "free\n"
    assert not (wt.cwd / "copy").exists()


def test_jobs_are_announced_once_and_only_to_their_owner(agent, connect, term, gate):
    job = agent("terminal_run", command=f"{gate}; echo built", run_in_background=True)["job"]
    assert agent("job_output", job=job)["state"] == "running"
    gate.open()
    wait_until(lambda: term.log()[-1].state == "done", "the job to end")

    other = connect(stdio=False)
    assert other("job_list") == {"jobs": []}
    assert other.error("job_kill", job=job)["code"] == "not_found"
    assert agent("terminal_list")["finished_jobs"] == [{"job": job, "state": "done", "exit_code": 0}]
    assert "finished_jobs" not in agent("terminal_list")
    assert agent("job_output", job=job, wait=True)["output"] == "built\n"

    endless = agent("terminal_run", command="sleep 1000", run_in_background=True)["job"]
    assert agent("job_kill", job=endless)["state"] == "killed"
    assert [each["state"] for each in agent("job_list")["jobs"]] == ["done", "killed"]


def test_a_server_is_started_in_one_call_and_its_output_comes_as_news(agent, term, gate):
    command = f"echo listening on 80; {gate}; echo GET /; read -p 'Stop? '; exit 3"
    server = agent("terminal_run", command=command, wait_for=r"on \d+")
    assert (server["state"], server["line"], server["output"]) == (
        "running",
        "listening on 80",
        "listening on 80\n",
    )
    dead = agent("terminal_run", command="echo port in use; exit 1", wait_for="listening")
    assert (dead["state"], dead["exit_code"], dead["matched"]) == ("done", 1, False)
    assert agent("terminal_run", command="echo free")["output"] == "free\n"
    assert "output" not in agent("job_output", job=server["job"])

    idle = agent("terminal_run", command="sleep 600", run_in_background=True)["job"]
    gate.open()
    asks = agent("job_wait", ids=[idle, server["job"]])
    assert (asks["job"], asks["state"], asks["output"]) == (server["job"], "waiting_input", "GET /\nStop? ")
    answer = {"session": server["job"], "text": "y", "enter": True}
    assert f"terminal_send(session={server['job']!r})" in asks["next"]
    assert agent("terminal_wait", session=server["job"])["state"] == "waiting_input"
    assert agent("terminal_send", **answer, wait_for="never")["exit_code"] == 3
    assert "Stop? y" in agent("terminal_snapshot", session=server["job"])["screen"]
    agent("terminal_run", command="cat", run_in_background=True)  # in the same terminal
    assert "matched" not in agent("job_output", job=server["job"], wait_for="GET")  # nothing was waited for
    assert "no longer running" in agent.error("terminal_send", **answer)["message"]
    assert agent.error("terminal_run", session=idle, command="true")["code"] == "bad_request"
    assert agent("terminal_output", job=server["job"], grep="GET", context=0)["output"] == "2:GET /\n"


def test_a_job_that_comes_to_a_question_is_announced_once(agent, term):
    job = agent("terminal_run", command=r"read -p $'Go \e[7mon\e[m? '", run_in_background=True)
    news = job.get("waiting_jobs") or wait_until(lambda: agent("terminal_list").get("waiting_jobs"), "news")
    assert [(each["job"], each["question"]) for each in news] == [(job["job"], "Go on? ")]
    assert "waiting_jobs" not in agent("terminal_list")
    assert agent("job_output", job=job["job"])["highlighted"] == ["on"]


@pytest.mark.kernel
def test_a_program_that_works_while_it_reads_keys_is_reported_when_it_rests(agent, term, wt):
    (wt.cwd / "watch.py").write_text(WATCHER)
    ran = agent("terminal_run", command=f"{sys.executable} watch.py")
    assert ran["state"] == "waiting_input" and ran["output"].endswith("Waiting for file changes\n")
    assert agent("terminal_wait", timeout=1)["state"] == "running"
    assert agent("terminal_send", text="r", timeout=PATIENCE_S)["output"] == ran["output"]


def test_only_own_and_named_sessions_are_in_reach(connect, wt, name):
    hidden, given = f"{name}-hidden", f"{name}-given"
    for each in hidden, given:
        wt.ok("session", "start", "-s", each)
    own = wt.inside("own").cwd
    agent = connect("--workspace", own, "--session", given)
    agent("terminal_open", session=name)

    assert {each["session"] for each in agent("terminal_list")["sessions"]} == {name, given}
    assert agent("terminal_run", session=name, command="pwd")["output"] == f"{own}\n"
    assert agent("terminal_run", session=given, command="pwd")["output"] == f"{wt.cwd}\n"
    for tool, arguments in [
        ("terminal_run", {"command": "true"}),
        ("terminal_send", {"text": "x"}),
        ("terminal_wait", {}),
        ("terminal_snapshot", {}),
        ("terminal_close", {}),
        ("file_list", {}),
    ]:
        assert agent.error(tool, session=hidden, **arguments)["code"] == "no_session"
    assert agent.error("terminal_open", session=hidden)["code"] == "exists"
    assert agent.error("terminal_open", session=f"{name}-twin", like=hidden)["code"] == "no_session"
    assert ttyhelm.session(hidden).status().state == "live"


def test_local_paths_stay_inside_the_workspace(agent, term, wt, tmp_path, name):
    outside = tmp_path / "workspace-sibling"
    outside.mkdir()
    (outside / "data").write_bytes(b"data")
    (wt.cwd / "link").symlink_to(outside)
    for way_out in str(outside), "../workspace-sibling", "link":
        assert agent.error("terminal_open", session=name, cwd=way_out)["code"] == "denied"
        assert agent.error("file_upload", local=f"{way_out}/data", remote="copy")["code"] == "denied"
        refused = agent.error("file_download", remote=str(outside / "data"), local=f"{way_out}/copy")
        assert refused["code"] == "denied"
    assert [path.name for path in outside.iterdir()] == ["data"]

    fetched = agent("file_download", remote=str(outside / "data"), local="copy")
    assert fetched["sha256"] == hashlib.sha256(b"data").hexdigest()
    assert (wt.cwd / "copy").read_bytes() == b"data"
    agent("terminal_open", session=name, cwd=wt.inside("build").cwd.name)
    assert agent("terminal_run", session=name, command="pwd")["output"] == f"{wt.cwd}/build\n"


@pytest.mark.kernel  # a Mac has no XDG folders
@pytest.mark.parametrize("learnt_from", ["the last wt command", *slow("the client")])
def test_a_bare_environment_finds_the_users_daemon_and_policy(connect, wt, learnt_from):
    bare = {name: wt.env[name] for name in ("HOME", "PATH")}
    moved = {"XDG_CONFIG_HOME": str(wt.home / "c"), "XDG_STATE_HOME": str(wt.home / "s")}
    user = replace(wt, env=bare | moved)
    (config := wt.home / "c/ttyhelm").mkdir(parents=True)
    (config / "policy.toml").write_text('[policies.mine]\ndefault = "deny"\n')
    try:
        user.ok("session", "start", "-s", "work", "--policy", "mine")
        if learnt_from == "the client":
            (wt.home / ".local/state/ttyhelm/folders.json").unlink()
            strips = ["sh", "-c", 'env -u XDG_CONFIG_HOME -u XDG_STATE_HOME "$@"; :', "sh"]
            agent = connect(env=user.env, through=strips)
        else:
            agent = connect(env=bare)
        assert agent.error("terminal_run", session="work", command="touch it")["code"] == "denied"
    finally:
        for each in user, replace(wt, env=bare):
            each("daemon", "stop")


def test_the_server_ends_with_its_input(wt):
    assert wt.ok("mcp") == ""
    assert wt("mcp", "--workspace", "missing").status == 2


MENU = """\
import curses
def show(screen, chosen=0):
    curses.mousemask(curses.BUTTON1_PRESSED)
    while True:
        for row, item in enumerate(["keep database", "drop database", "cancel"]):
            screen.addstr(row, 0, item, curses.A_REVERSE * (row == chosen))
        key = screen.getch()
        chosen = curses.getmouse()[2] if key == curses.KEY_MOUSE else chosen + (key == curses.KEY_DOWN)
curses.wrapper(show)
"""


def test_a_menus_choice_is_seen_and_clicked(wt, agent, term):
    (wt.cwd / "menu.py").write_text(MENU)
    assert "has not turned the mouse on" in agent.error("terminal_send", click=[0, 0])["message"]
    assert agent("terminal_run", command=f"{sys.executable} menu.py")["highlighted"] == ["keep database"]
    assert agent("terminal_send", keys=["Down"])["highlighted"] == ["drop database"]
    assert agent("terminal_send", click=[3, 2])["highlighted"] == ["cancel"]
    wt("click", "-s", term.name, "3", "0")
    wait_until(lambda: term.snapshot().highlighted == ["keep database"], "the click's effect")
    assert wt("snapshot", "-s", term.name).stderr == "wt: highlighted: keep database\n"


def test_a_choice_that_is_marked_only_by_its_letters_is_seen(agent, term):
    draw = r"printf '\e[%sm%s\e[m\n' $1 'keep database' $2 'drop database'; read -rsn3; printf '\e[2A'"
    menu = f"draw() {{ {draw}; }}; draw 32 0; draw 0 32; echo; echo"
    assert agent("terminal_run", command=menu)["highlighted"] == ["keep database"]
    assert agent("terminal_send", keys=["Down"])["highlighted"] == ["drop database"]
    assert agent("terminal_send", keys=["Down"])["state"] == "done"
    assert "highlighted" not in agent("terminal_snapshot")
