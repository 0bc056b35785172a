import re
from importlib.resources import files

import pytest

from ttyhelm.policy.files import load_policy
from ttyhelm.policy.keys import of_keys


def blocks(fence):
    texts = (path.read_text() for path in files("ttyhelm.skills").glob("*/SKILL.md"))
    return [block for text in texts for block in re.findall(rf"(?ms)^```{fence}\n(.*?)^```", text)]


@pytest.mark.parametrize("block", blocks("sh"), ids=lambda block: block.split()[0])
def test_what_the_skills_only_read_passes_guarded(tmp_path, block):
    assert load_policy("guarded", tmp_path).judge(block).decision == "allow"


@pytest.mark.parametrize("line", "".join(blocks("sh invasive")).splitlines())
def test_what_they_call_invasive_asks(tmp_path, line):
    assert load_policy("guarded", tmp_path).judge(line).decision == "ask"


def test_the_skills_steps_in_gdb_only_read():
    (text,) = [block for block in blocks("sh wt") if "gdb" in block]
    running = re.search("-- '(gdb.*)'", text)[1]
    steps = re.findall('"send": "(.*)"', text)
    assert steps and all(of_keys(running, f"{step}\r", step, paging=False).kind == "read" for step in steps)


def test_of_the_demonstration_only_running_it_and_tidying_up_ask(tmp_path):
    making, tidying = map(load_policy("guarded", tmp_path).judge, blocks("sh scratch"))
    assert [part.command.program for part in making.parts + tidying.parts] == ["gdb", "rm", "rmdir"]
