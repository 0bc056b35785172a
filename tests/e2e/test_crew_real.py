"""Real coding CLIs against a scripted model. Add `-n 0 -s` to see versions and timings."""

import json
import subprocess
import sys

import pytest

from tests.support.coding_clis import install, shut_in

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def lead(scenario, scratch):
    install()
    line = shut_in(scratch, sys.executable, "-m", "tests.crew.real", scenario)
    ended = subprocess.run(line, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    print(scenario, ended.stdout)
    return json.loads(ended.stdout)


@pytest.mark.parametrize("member", ["claude", "codex", "gemini", "opencode", "aider"])
def test_dialogs_turns_and_replies(member, tmp_path):
    found = lead(member, tmp_path)
    assert found["reply_source"] == ("hook" if member in ("claude", "codex") else "screen")
    assert bool(found["dialogs"]) == (member != "opencode")


def test_claude_code_seats_codex_through_mcp(tmp_path):
    assert lead("mcp", tmp_path)["reply"] == "This is reply 7."


def test_claude_code_and_codex_change_one_file_in_two_worktrees_fail_and_resume(tmp_path):
    found = lead("worktrees", tmp_path)
    for member, line in ("claude", "+anthropic"), ("codex", "+responses"):
        assert found[member] == {
            "changed_files": ["shared.txt"],
            "diff": ["-old", line],
            "failed": True,
            "status": 1,
        }
