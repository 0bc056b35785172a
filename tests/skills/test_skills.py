"""What the Skills say must be so."""

import json
import re
import shlex
import subprocess

import click
import pytest

from tests.support.programs import program
from ttyhelm.cli.main import wt as wt_command
from ttyhelm.skills import shipped_skills

SKILLS = {name: path.read_text() for name, path in shipped_skills().items()}
each_skill = pytest.mark.parametrize("skill", SKILLS)


def blocks(skill, kind):
    """`sh` only reads, `sh scratch` writes its own files, `sh invasive` needs approval, `sh wt` is local."""
    fences = re.findall(r"^```([^\n]*)\n(.*?)^```$", SKILLS[skill], re.MULTILINE | re.DOTALL)
    assert {marked for marked, _ in fences} <= {"sh", "sh scratch", "sh invasive", "sh wt"}
    return [body for marked, body in fences if marked == kind]


def parse(line, *, whole):
    """Raises for what `wt` would call wrong usage. A mention in prose need not have its arguments."""
    command, (_, *words) = wt_command, shlex.split(line)
    while isinstance(command, click.Group) and words:
        _, command, words = command.resolve_command(click.Context(command), words)
    try:
        command.make_context("wt", words)
    except click.MissingParameter:
        if whole:
            raise


def test_there_are_three():
    assert SKILLS.keys() == {"ttyhelm", "ttyhelm-gpu-hang", "ttyhelm-core-dump"}


@each_skill
def test_the_format(skill):
    header = re.match(r"---\n(.*?)\n---\n", SKILLS[skill], re.DOTALL)[1]
    fields = dict(line.split(": ") for line in header.splitlines())  # a second ": " would not be YAML
    assert fields.keys() == {"name", "description", "license"}
    assert fields["name"] == skill and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill)
    assert 0 < len(fields["description"]) <= 1024
    assert SKILLS[skill].count("\n") < 500


@each_skill
def test_every_wt_command_is_real(skill):
    lines = [line for block in blocks(skill, "sh wt") for line in block.splitlines()]
    commands = [re.sub(r"^\w+=\$\((.*)\)$", r"\1", line) for line in lines if not line.startswith("curl ")]
    assert commands and all(command.startswith("wt ") for command in commands)
    for command in commands:
        parse(command, whole=True)
    for mention in re.findall(r"`(wt [^`]+)`", SKILLS[skill]):
        parse(mention, whole=False)


@pytest.mark.parametrize("line", ["wt fly", "wt session fly", "wt run --fly -- x", "wt upload one"])
def test_a_wrong_command_would_be_caught(line):
    with pytest.raises(click.UsageError):
        parse(line, whole=True)


@each_skill
def test_every_block_is_shell(skill):
    for kind in "sh", "sh scratch", "sh invasive", "sh wt":
        for block in blocks(skill, kind):
            assert subprocess.run([program("bash"), "-n"], input=block, text=True).returncode == 0, block


@pytest.mark.needs("cc", "gdb")
def test_following_the_core_dump_skill(wt, start, name):
    term, skill = start(name=name), "ttyhelm-core-dump"
    build, clean_up = blocks(skill, "sh scratch")
    find, match, symbols = blocks(skill, "sh")
    (debug,) = blocks(skill, "sh wt")
    term.run(f"export TMPDIR={wt.cwd}")

    assert term.run(build).exit_code == 0
    assert re.search(r"\./tmp\.\w+/core$", term.run(find).output, re.MULTILINE)
    matched = term.run(match).output
    assert "Build ID" in matched and "SIGSEGV" in matched
    assert ".debug_info" in term.run(symbols).output

    script = debug.replace("-s core", f"-s {name}").replace("\n", "\necho\n")
    printed = subprocess.check_output([program("bash"), "-ec", script], text=True)
    _, _, bt, frame, local, address, _ = (json.loads(line) for line in printed.splitlines() if line)
    assert "in main ()" in bt["result"]["plain_output"]
    assert "*target = item.id" in frame["result"]["plain_output"]
    assert "id = 42" in local["result"]["plain_output"] and "target = 0x0" in local["result"]["plain_output"]
    assert "(void *) 0x0" in address["result"]["plain_output"]

    assert term.run(clean_up).exit_code == 0
    assert list(wt.cwd.iterdir()) == []
