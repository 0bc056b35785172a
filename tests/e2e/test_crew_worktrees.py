"""Members that change a repository: their worktrees, their diffs, and resuming them."""

import asyncio
import sys
from pathlib import Path

import pytest

import ttyhelm
from tests.support.git import git, make_repository
from tests.support.programs import CHECKOUT
from tests.support.refusals import refusal_code
from ttyhelm.client.link import Client
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Scope

pytestmark = pytest.mark.needs("git")

ROSTER = f"""grace = 0.2
[[crew.agents]]
id = "coder"
command = "{sys.executable}"
args = ["-S", "{CHECKOUT}/tests/crew/member.py", "reports", "hooks"]
enter_delay = 0.05
resume = ["--resume", "{{conversation}}"]
hook = {{ args = [], turn = "turn", message = "message", reply = "reply", conversation = "conversation" }}
"""


@pytest.fixture
def crew(wt):
    make_repository(wt.cwd, {"a.py": "old\n", "sub/b.py": "old\n", ".gitignore": "heard\ngate\n"})
    wt.configure(ROSTER)
    yield (crew := ttyhelm.Crew())
    for pane in crew.panes():
        crew.dismiss(pane.pane)


def test_two_members_change_one_file_in_worktrees_of_their_own(wt, crew):
    one = wt.json("crew", "seat", "coder", "--worktree", "--name", "one", "--", "--model", "m")
    two = crew.seat("coder", worktree=True, cwd="sub")
    assert (one["branch"], one["cwd"]) == ("ttyhelm/one", str(wt.cwd / ".worktrees/one"))
    assert two.cwd == str(wt.cwd / ".worktrees" / two.pane / "sub")
    for pane, message in ("one", "write a.py first"), (two.pane, "write ../a.py second"):
        result = crew.send(pane, message)
        assert (result.changed_files, result.notices) == (["a.py"], None)
    assert wt.ok("crew", "diff", "one").endswith("-old\n+first\n")
    tools = {each.name: each for each in all_tools()}
    seen = asyncio.run(call_tool(tools["crew_diff"], Scope("mcp", Path(one["cwd"])), {"pane": two.pane}))
    assert seen["diff"].endswith("-old\n+second\n")
    assert git(wt.cwd, "status", "--porcelain") == ""

    assert "uncommitted" in crew.dismiss("one").kept
    back = crew.seat("coder", resume=True)
    assert (back.pane, back.cwd, back.branch) == ("one", one["cwd"], "ttyhelm/one")
    result = crew.send("one", "args")
    assert (result.reply.partition("talk-")[0], result.changed_files) == (
        "reports hooks --model m --resume ",
        [],
    )
    assert (crew.diff("one").changed_files, crew.diff("one", last_turn=True).diff) == (["a.py"], "")
    assert refusal_code(crew.seat, "coder", name="one", resume=True) == "busy"
    git(one["cwd"], "restore", "a.py")
    git(one["cwd"], "clean", "-xf")
    assert (crew.dismiss("one").kept, Path(one["cwd"]).exists()) == (None, False)


def test_members_that_share_a_checkout_are_told_of_a_file_that_both_changed(wt, crew):
    (wt.cwd / "mine.txt").write_text("the user's own\n")
    one, two = crew.seat("coder").pane, crew.seat("coder").pane
    assert crew.send(one, "write a.py first").notices is None
    crew.send(one, "write c.py first")
    job = crew.send(two, "write a.py second", background=True).job
    assert (
        f"{one} shares this checkout, and has also changed a.py" in wt("job", "output", job, "--wait").stderr
    )
    assert (crew.diff(one).changed_files, crew.diff(two).changed_files) == (["a.py", "c.py"], ["a.py"])
    assert crew.diff(two, last_turn=True).diff.endswith("-first\n+second\n")
    crew.send(one, "gate", background=True)
    assert "either may have changed d.py" in crew.send(two, "write d.py text").notices[0]


def test_a_member_is_seated_in_the_worktree_that_its_lead_has_changed_to(wt, crew, start, tmp_path):
    git(wt.cwd, "worktree", "add", "--quiet", feature := tmp_path / "feature")
    pane = start().run(f"cd {feature}/sub && wt crew seat coder").output.strip()
    assert crew.peek(pane).cwd == str(feature)
    assert [each.pane for each in ttyhelm.Crew(Client(directory=feature)).panes()] == [pane]
    for options, code in [
        ({"cwd": tmp_path}, "denied"),
        ({"cwd": "a.py"}, "bad_request"),
        ({"name": pane}, "exists"),
        ({"name": "../x", "worktree": True}, "bad_request"),
        ({"resume": True}, "not_found"),
    ]:
        assert refusal_code(crew.seat, "coder", **options) == code
    assert (
        refusal_code(ttyhelm.Crew(Client(confined_to=[])).seat, "coder", args=["--yes"]) == "needs_approval"
    )
