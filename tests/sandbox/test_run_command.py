import asyncio
import os
import socket
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import wait_until
from ttyhelm.api.errors import Denied
from ttyhelm.config import SandboxSettings
from ttyhelm.paths import Home
from ttyhelm.sandbox import check_workspace, find_sandbox
from ttyhelm.sandbox.base import Launch, SandboxFailed
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.execution import execute
from ttyhelm.sandbox.protection import Protection
from ttyhelm.sandbox.seatbelt import Seatbelt
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Scope
from ttyhelm.tools.local import local_tools

A_TREE = "setsid sleep 1000 & sleep 1000 & wait"


def running_in(directory):
    """The names of the processes there. Each is read at once, as a process may be gone a moment later."""
    found = (each.info for each in psutil.process_iter(["cwd", "name"]))
    return [each["name"] for each in found if each["cwd"] == str(directory)]


@pytest.fixture(params=[True, False], ids=["sandboxed", "unconfined"])
def either(request, project):
    project.sandboxed = request.param
    return project


def test_reading_asks_nobody(project):
    assert project.run("ls", approved=False)["stdout"] == "hello.txt\n"
    assert project.run(["cat", str(project.path / "hello.txt")], approved=False)["stdout"] == "hello\n"
    assert project.run("grep -c /api/v1 hello.txt /dev/null", approved=False)["exit_code"] == 1


def test_the_unlisted_asks_with_its_exact_words_and_then_writes(project):
    assert project.run(["touch", "a b"], approved=False)["code"] == "needs_approval"
    assert project.asked == [("touch 'a b'", "allow-list: no rule of workspace allows it")]
    assert project.names() == ["hello.txt"]
    assert project.run(["touch", "a b"])["exit_code"] == 0
    assert project.names() == ["a b", "hello.txt"]


def test_what_the_user_allows_can_write(project):
    project.configure('[[rules]]\nprogram = "touch"\ndecision = "allow"\nreason = "x"\n', "policy.toml")
    assert project.run("touch new", approved=False)["exit_code"] == 0


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("rm --version -rf /", "deny list: "),  # harmless if it ran
        ("env sudo true", "deny list: "),
        ("touch ../new", "path boundary: "),
        ("cd sub", "workspace as cwd: "),
        ("echo 'open", "cannot split"),
        ("", "the command names no program"),
        (["echo", "a\0b"], "'a\\x00b' has a NUL"),
    ],
)
def test_a_refusal_names_its_layer_and_asks_nobody(either, command, start):
    assert either.run(command, approved=False)["message"].startswith(start)
    assert either.asked == []


def test_a_pipeline_is_joined_with_each_program_judged(either):
    assert either.run("echo 'a | b' | tr a-z A-Z|cat")["stdout"] == "A | B\n"
    endless = either.run("yes | head -1")
    assert (endless["stdout"], endless["exit_code"], endless["exit_codes"]) == ("y\n", 0, [141, 0])
    failed = either.run("cat missing | tail")
    assert failed["exit_code"] == 1 and "missing" in failed["stderr"]
    assert either.run("ls | sudo tee x")["message"].startswith("deny list: ")
    assert either.run("ls | tee x", approved=False)["code"] == "needs_approval"
    assert [text for text, _ in either.asked] == ["ls | tee x"]
    assert either.run("ls | tee x")["exit_code"] == 0 and "x" in either.names()


def test_cwd_is_any_directory_of_the_workspace(project):
    project.write("a/b", "")
    assert project.run("cat ../hello.txt b", cwd="a", approved=False)["stdout"] == "hello\n"
    assert project.run("cat ../../secret", cwd="a")["message"].startswith("path boundary: ")
    assert [project.run("ls", cwd=each)["code"] for each in ("..", "a/b")] == ["denied", "not_found"]


def test_a_failure_names_the_access_that_mends_it(project):
    project.commit()
    project.write("../.gitconfig", "[user]\nname = a\nemail = a@example.com")
    commit = "git commit --allow-empty -m second"
    assert "access='outside'" in project.run(commit)["next"]
    assert project.run(commit, access="outside")["exit_code"] == 0
    assert project.asked[0][1].endswith("no sandbox: it would run with all your rights")
    project.write("../kit/greet", "#!/bin/sh\n", 0o755)
    os.environ["PATH"] += f":{project.home}/kit"
    assert f"{project.home}/kit/greet is not there" in project.run("greet")["next"]
    assert "next" not in project.run("cat missing")


@pytest.mark.needs("/usr/bin/python3")
def test_the_sandbox_is_blamed_for_a_module_that_it_hides_and_not_for_other_failures(project):
    project.write(".env", "KEY=value")
    mine = project.write("../.local/lib/python3.0/site-packages/mine.py", "")
    assert f"{mine.resolve()} is not there" in project.run("python3 -m mine")["next"]
    assert "access='secrets'" in project.run(["python3", "-c", "import os; os.environ['KEY']"])["next"]
    assert "next" not in project.sh("echo use a virtual environment; python3 -m absent")


@pytest.mark.needs("/usr/bin/python3")
def test_the_network_comes_with_an_approval_and_nothing_else_does(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.write("c.py", f"import socket; socket.create_connection({listener.getsockname()})")
        assert "access='network'" in project.run("python3 c.py")["next"]
        result = project.sh("cat ../secret; python3 c.py", access="network")
    assert (result["exit_code"], result["stdout"]) == (0, "")
    assert project.run("ls", approved=False, access="network")["message"].startswith("network: ")


def test_the_streams_and_the_status_are_apart(either):
    result = either.sh("pwd; echo err$OPENAI_API_KEY >&2; cat; exit 1")
    assert (result["stdout"], result["stderr"], result["exit_code"]) == (f"{either.path}\n", "err\n", 1)
    assert either.run("no-such-program")["exit_code"] == 127
    assert either.sh("kill -9 $$")["exit_code"] == 137


def test_long_output_keeps_its_ends_and_binary_is_left_out(either):
    result = either.run("seq 100000")
    assert result["stdout"].startswith("1\n2\n") and result["stdout"].endswith("\n100000\n")
    assert result["truncated"] and "[... 573895 bytes are left out ...]" in result["stdout"]
    result = either.run("head -c 100 /dev/zero")
    assert (result["binary"], result["stdout"]) == (True, "[100 bytes of binary output]")


def test_a_timeout_kills_the_tree(either):
    result = either.sh(f"exec >&- 2>&-; {A_TREE}", timeout=1)
    assert (result["stopped_by"], result["exit_code"]) == ("timeout", None)
    wait_until(lambda: not running_in(either.path), "the tree to end")


def test_nothing_outlives_the_command(either):
    assert either.sh("sleep 1000 & echo done")["stdout"] == "done\n"
    wait_until(lambda: not running_in(either.path), "the child to end")


@pytest.mark.parametrize(
    ("setting", "script", "limit"),
    [
        ("output_mb = 1", "yes", "output"),
        ("cpu_seconds = 1", "while :; do :; done", "cpu"),
        ("memory_mb = 64", "for i in 1 2 3; do python3 hold.py & done; wait", "memory"),
    ],
)
@pytest.mark.needs("/usr/bin/python3")
def test_limits(either, setting, script, limit):
    either.configure(f"[sandbox]\n{setting}")
    either.write("hold.py", "import time; held = b'x' * (30 << 20); time.sleep(1000)")
    assert either.sh(script)["stopped_by"] == limit


@pytest.mark.needs("/usr/bin/python3")
def test_one_process_cannot_take_more_memory_than_the_limit(project):
    project.configure("[sandbox]\nmemory_mb = 64")
    assert "MemoryError" in project.run("python3 -c 'bytearray(100<<20)'")["stderr"]


def test_processes_are_capped(either):
    either.configure("[sandbox]\nprocesses = 10")
    result = either.sh("for i in $(seq 30); do sleep 1000 & done; wait")
    assert result.get("stopped_by") == "processes" or "fork" in result["stderr"]


def test_a_granted_toolchain_can_be_run_and_not_written(project):
    project.write("../kit/bin/greet", "#!/bin/sh\necho hi; touch $0\n", 0o755)
    project.configure('[sandbox]\nreadable = ["~/kit"]')
    os.environ["PATH"] += f":{project.home}/kit/bin"
    result = project.run("greet")
    assert result["stdout"] == "hi\n" and "Read-only file system" in result["stderr"]


def test_with_no_sandbox_every_command_asks(project):
    project.sandboxed = False
    assert project.run("ls", approved=False)["message"].startswith("no sandbox: ")


@pytest.mark.needs("sandbox")
def test_a_cancelled_call_kills_its_tree(wt):
    async def cancel():
        run_command = local_tools(find_sandbox(wt.cwd, Home.from_environment()))[0]
        call = asyncio.create_task(call_tool(run_command, Scope("test", wt.cwd), arguments))
        await asyncio.to_thread(wait_until, lambda: sleepers() == 2, "the tree to start")
        call.cancel()
        await asyncio.wait([call])

    def sleepers():
        return running_in(wt.cwd).count("sleep")

    arguments = {"command": ["sh", "-c", "sleep 1000 & sleep 1000"]}
    asyncio.run(cancel())
    wait_until(lambda: not sleepers(), "the tree to end")


@pytest.mark.needs("sandbox")
def test_the_daemon_holds_what_is_asked(wt):
    run_command = local_tools(find_sandbox(wt.cwd, Home.from_environment()))[0]
    result = asyncio.run(call_tool(run_command, Scope("test", wt.cwd), {"command": "touch new"}))
    assert result["error"]["code"] == "needs_approval"
    assert "touch new" in [each["text"] for each in wt.json("approvals")["approvals"]]
    assert not (wt.cwd / "new").exists()


def test_a_sandbox_that_is_missing_or_broken_says_why(wt):
    reasons, os.environ["PATH"] = [], str(wt.home)
    assert find_sandbox(wt.cwd, Home.from_environment(), reasons.append) is None
    (wt.home / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1")
    (wt.home / "bwrap").chmod(0o755)
    assert find_sandbox(wt.cwd, Home.from_environment(), reasons.append) is None
    assert "install the package bubblewrap" in reasons[0] and "no user namespaces" in reasons[1]


@pytest.mark.needs("sandbox")
def test_the_sandboxs_own_failure_is_not_taken_for_the_commands(wt):
    sandbox = find_sandbox(wt.cwd, Home.from_environment())
    boundary = Boundary(wt.cwd, Home.from_environment())
    wt.cwd.rmdir()
    with pytest.raises(SandboxFailed, match="workspace"):
        execute(sandbox, [Launch(["true"], boundary, SandboxSettings(), wt.cwd)], 20)
    wt.cwd.mkdir()
    os.chdir(wt.cwd)


def test_the_root_and_the_home_directory_are_no_workspace(wt):
    (wt.cwd / "link").symlink_to(wt.home)
    for place in Path("/"), wt.home, wt.home.parent, wt.cwd / "link":
        with pytest.raises(Denied, match="cannot be a workspace"):
            check_workspace(place)


def test_the_macos_profile_denies_last_and_holds_no_path(wt):
    boundary = Boundary(wt.cwd, Home.from_environment())
    launch = Launch(["true"], boundary, SandboxSettings(), wt.cwd)
    _, profile, *parameters = Seatbelt().options(launch, wt.home, Protection(boundary))
    assert str(wt.cwd) not in profile and "network" not in profile
    assert profile.count("(") == profile.count(")")
    assert profile.splitlines()[-1].startswith("(deny file-read* file-write*")
    assert any(each.endswith(f"={wt.cwd}/.envrc") for each in parameters)


def test_mcp_offers_none_of_the_local_tools():
    """Its file tools have the same names, and act only on a session's host."""
    local, offered = (
        {each.function.__module__ for each in tools} for tools in (local_tools(None), all_tools())
    )
    assert not local & offered and "run_command" not in {each.name for each in all_tools()}
