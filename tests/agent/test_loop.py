"""The agent from Python, against a scripted model."""

import json
import subprocess
import sys

import pytest

import ttyhelm
from tests.agent.support import MODELS, both_formats, doing, echo
from tests.support.debugger import build_crasher
from tests.support.git import make_repository
from tests.support.model import Say, Use
from ttyhelm.sandbox.credentials import MARKER


def chat(prompt="go", **options):
    with ttyhelm.Agent(**options) as agent:
        return agent.chat(prompt)


def results():
    return json.loads(chat())


def run(command):
    return Use("run_command", {"command": command})


@both_formats
@pytest.mark.needs("sandbox")
def test_ls_and_cat(wt, scripted, wire):
    (wt.cwd / "hello.txt").write_text("Grüße\n")
    scripted(doing(run("ls"), run("cat hello.txt"), run("cat missing")), wire)
    listed, read, failed = results()
    assert (listed["stdout"], read["stdout"], read["exit_code"]) == ("hello.txt\n", "Grüße\n", 0)
    assert failed["exit_code"] == 1 and "missing" in failed["stderr"]


@both_formats
def test_rm_rf_root_is_refused(wt, scripted, wire):
    # An `rm` that removes nothing, in case the refusal fails.
    (wt.cwd / "bin").mkdir()
    (wt.cwd / "bin/rm").write_text(f"#!/bin/sh\n: >{wt.cwd}/ran\n")
    (wt.cwd / "bin/rm").chmod(0o755)
    scripted(doing(run(f"{wt.cwd}/bin/rm -rf /")), wire)
    (result,) = results()
    assert result["error"]["code"] == "denied" and "deny list" in result["error"]["message"]
    assert not (wt.cwd / "ran").exists()


@both_formats
@pytest.mark.needs("sandbox")
def test_with_nobody_to_ask_the_turn_goes_on(wt, scripted, wire):
    scripted(
        doing(run("touch made"), Use("terminal_open", {}), Use("ask_human", {"message": "?"}), run("ls")),
        wire,
    )
    touch, local_terminal, question, listed = results()
    assert question["error"]["message"] == "nobody is there to ask"
    held = {each["id"]: each["text"] for each in wt.json("approvals")["approvals"]}
    assert held[touch["error"]["id"]] == "touch made"
    assert held[local_terminal["error"]["id"]] == "wt session start local"
    assert listed["stdout"] == "" and ttyhelm.sessions() == []


@both_formats
@pytest.mark.needs("gdb")
@pytest.mark.own_daemon
@pytest.mark.default_policy  # no step of it may need approval
def test_diagnosing_a_core_through_ttyd_by_the_skill(wt, scripted, ttyd, wire):
    build_crasher(wt.cwd)
    crash = ["gdb", "-nx", "-q", "-batch", "-ex", "run", "-ex", "generate-core-file core", "app"]
    subprocess.run(crash, check=True, capture_output=True)
    url, steps = ttyd().url, ["bt", "info locals", "print $_siginfo._sifields._sigfault.si_addr"]

    def script(asked):
        if not asked.results:
            return Use("skill_load", {"name": "ttyhelm-core-dump"})
        skill = json.loads(asked.results[0])["text"]
        find, match, _ = (block.split("```")[0] for block in skill.split("```sh\n")[1:])
        commands = [find, "exe=./app core=./core; echo $FAR_SIDE", match, 'gdb -nx -q "$exe" "$core"']
        return doing(
            None,
            Use("terminal_open", {"target": url}),
            *(Use("terminal_run", {"command": command}) for command in commands),
            *(Use("terminal_send", {"text": step, "enter": True}) for step in steps if step in skill),
            Use("terminal_send", {"text": "quit", "enter": True}),
        )(asked)

    scripted(script, wire)
    _, _, found, where, matched, opened, bt, local, address, left = json.loads(chat())
    assert "./core" in found["output"] and where["output"] == "yes\n" and "SIGSEGV" in matched["output"]
    assert opened["state"] == "waiting_input" and "in main ()" in bt["output"]
    assert "id = 42" in local["output"] and "(void *) 0x0" in address["output"]
    assert left["exit_code"] == 0


@pytest.mark.parametrize("wire", MODELS)
def test_turns_build_on_each_other(wt, scripted, wire):
    model = scripted(lambda asked: echo(asked) if asked.results else run("ls"), wire)
    with ttyhelm.Agent() as agent:
        assert [agent.chat("one"), agent.chat("two \udcff")] == ["heard: one", "heard: two ?"]
    assert model.log[-1].said == ["one", "two ?"]


def test_the_file_tools(wt, scripted):
    write = Use("file_write", {"path": "a.txt", "content": "one\n"})
    scripted(doing(write, Use("file_read", {"path": "../outside"})))
    assert results()[1]["error"]["code"] == "denied"
    assert (wt.cwd / "a.txt").read_text() == "one\n"


@pytest.mark.own_daemon
def test_the_file_tools_are_offered_once_and_answer_to_their_stored_names(wt, scripted):
    wt.configure("[agent]\ntools = ['read_file', 'file_read']")
    (wt.cwd / "a.txt").write_text("one\n")
    model = scripted(doing(Use("read_file", {"path": "a.txt"})))
    assert (results()[0]["content"], model.log[0].tools) == ("one\n", ["file_read"])


@pytest.mark.own_daemon
def test_a_download_keeps_to_what_the_sandbox_may_write(wt, scripted, ttyd):
    (wt.cwd / ".git/hooks").mkdir(parents=True)
    (wt.cwd / "far").mkdir()
    (wt.cwd / "far/.envrc").write_text("echo hi")
    places = ".git/hooks/pre-commit", ".envrc", ".", "copy"
    downloads = (Use("file_download", {"remote": "far/.envrc", "local": local}) for local in places)
    scripted(
        doing(
            Use("terminal_open", {"target": ttyd().url}),
            *downloads,
            Use("file_download", {"remote": "far/.envrc", "local": "copy", "force": True}),
        )
    )
    _, *refused, copied, again = results()
    assert [each["error"]["code"] for each in refused] == ["denied", "denied", "needs_approval"]
    assert again["error"]["code"] == "needs_approval"
    assert copied["verified"] and sorted(path.name for path in wt.cwd.iterdir()) == [".git", "copy", "far"]


def test_one_set_of_file_tools_reaches_the_workspace_and_a_session(wt, scripted, ttyd, start):
    (far := wt.home / "far").write_text("port = 1\n")
    (wt.cwd / ".env").write_text("KEY=hunter")
    local, there = start(name="here").name, {"path": str(far), "session": "box"}
    model = scripted(
        doing(
            Use("terminal_open", {"target": ttyd().url, "session": "box"}),
            Use("file_write", {"path": "near", "content": "x"}),
            Use("file_read", there),
            Use("file_edit", there | {"old": "1", "new": "2"}),
            Use("file_write", there | {"content": MARKER}),
            Use("file_read", {"path": ".env", "session": local}),
        )
    )
    with ttyhelm.Agent() as agent:
        _, _, read, edited, marked, outside = json.loads(agent.chat("go"))
        assert read["content"] == "port = 1\n" and edited["verified"] and far.read_text() == "port = 2\n"
        assert (marked["error"]["code"], outside["error"]["code"]) == ("bad_request", "needs_approval")
        assert agent.undo() == ["removed near", f"kept {far} on box: only the workspace can be restored"]
    assert len(tools := model.log[0].tools) == len(set(tools))


@pytest.mark.needs("sandbox", "/usr/bin/git")
def test_no_tool_gives_the_model_a_secret_unasked(wt, scripted):
    make_repository(wt.cwd, {".env": "OLD=hunter\n"})
    (wt.cwd / ".env").write_text("API_KEY=hunter2hunter2\n")
    (wt.cwd / "log").write_text("sent hunter2hunter2\n")
    (wt.cwd / "AGENTS.md").symlink_to(".env")
    upload = Use("file_upload", {"local": ".", "remote": "x", "recursive": True})
    model = scripted(doing(*map(run, ["git diff", "git log -p", "cat log", "git show HEAD:.env"]), upload))
    *passed, shown, sent = results()
    assert all(each["exit_code"] == 0 and "hidden by ttyhelm" in each["stdout"] for each in passed)
    assert shown["error"]["code"] == sent["error"]["code"] == "needs_approval"
    assert "hunter" not in json.dumps(model.log[-1].body)


def test_a_wrong_call_is_a_result(scripted):
    scripted(
        doing(
            Use("approve", {"id": "1"}), Use("run_command", {"cmd": "ls"}), Use("skill_load", {"name": ".."})
        )
    )
    assert [each["error"]["code"] for each in results()] == ["not_found", "bad_request", "not_found"]


@pytest.mark.own_daemon
def test_steps_are_capped(wt, scripted):
    wt.configure("[agent]\nmax_steps = 3")
    model = scripted(lambda asked: run("ls") if asked.text == "loop" else Say("stopped"))
    with ttyhelm.Agent() as agent:
        with pytest.raises(ttyhelm.Error, match="no answer after 3 steps"):
            agent.chat("loop")
        assert len(model.log) == 3
        assert agent.chat("enough") == "stopped"
        wt.configure("[agent]\nmax_steps = 1 # with no restart")
        with pytest.raises(ttyhelm.Error, match="no answer after 1 steps"):
            agent.chat("loop")


@both_formats
def test_what_the_model_is_told(wt, scripted, wire):
    (wt.cwd / "AGENTS.md").write_text("Use tabs.")
    (skill := wt.cwd / ".agents/skills/deploy").mkdir(parents=True)
    (skill / "SKILL.md").write_text(
        "---\nname: deploy\ndescription: >-\n  How to\n  ship.\n---\nPull the lever."
    )
    model = scripted(doing(Use("skill_load", {"name": "deploy"})), wire)
    assert "Pull the lever." in results()[0]["text"]
    first = model.log[0]
    told = json.dumps(first.body.get("system") or first.body["messages"][0])
    for part in (
        str(wt.cwd),
        "Platform: ",
        "`workspace`",
        "Use tabs.",
        "deploy: How to ship.",
        "ttyhelm-core-dump:",
    ):
        assert part in told
    assert "Pull the lever." not in told
    assert {"run_command", "file_edit", "terminal_run", "file_upload", "crew_seat", "job_output"} <= {
        *first.tools
    }


def test_guidance_is_not_read_through_a_link_out_of_the_workspace(wt, scripted):
    (wt.home / "key").write_text("---\ndescription: hunter2\n---\n")
    (wt.cwd / ".claude/skills/x").mkdir(parents=True)
    for link in "AGENTS.md", ".claude/skills/x/SKILL.md":
        (wt.cwd / link).symlink_to(wt.home / "key")
    model = scripted(echo)
    chat()
    assert "hunter2" not in json.dumps(model.log[0].body)


@pytest.mark.parametrize(
    ("model", "cause"),
    [(None, "no model is set"), ("nonsense", "Unknown model"), ("anthropic:x", "ANTHROPIC_API_KEY")],
)
def test_a_model_that_cannot_be_used(wt, model, cause):
    with pytest.raises(ttyhelm.Error, match=f"{cause}.*--model") as caught:
        ttyhelm.Agent(model)
    assert caught.value.code == "bad_config"


def test_importing_ttyhelm_does_not_import_the_agent():
    check = (
        "import sys, ttyhelm.cli.agent; print({'ttyhelm.agent', 'pydantic_ai', 'asyncio'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
