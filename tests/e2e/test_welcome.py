"""What a newcomer meets first: help, the doctor, completion, and the commands in the docs."""

import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace

import click
import pytest

import ttyhelm
from tests.support.manual import PAGES, anchors_in, blocks, scripts_in
from tests.support.programs import CHECKOUT, SCRIPTS
from ttyhelm.cli.main import wt as wt_program
from ttyhelm.cli.wcp import wcp
from ttyhelm.cli.wsh.options import wsh
from ttyhelm.policy.commands import Command
from ttyhelm.policy.syntax import commands_in

PROGRAMS = {"wt": wt_program, "wsh": wsh, "wcp": wcp}


def every_command(command, path):
    yield pytest.param(command, id=path)
    if isinstance(command, click.Group):
        for name in command.list_commands(click.Context(command)):
            yield from every_command(command.get_command(click.Context(command), name), f"{path} {name}")


def check_parses(script):
    """Each use of our programs in a script is given to their real parsers."""
    for found in commands_in(script):
        if isinstance(found, Command) and (command := PROGRAMS.get(found.program)):
            args = [word.text for word in found.args]
            while isinstance(command, click.Group) and args and not args[0].startswith("-"):
                command = command.get_command(click.Context(command), args.pop(0))
                assert command, found
            command.make_context("wt", args)


@pytest.mark.parametrize(
    "command", [each for name in PROGRAMS for each in every_command(PROGRAMS[name], name)]
)
def test_each_help_has_an_example_that_parses(command):
    _, heading, example = command.help.partition("Example")
    assert heading
    check_parses(example.partition("\n")[2])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_commands_parse_and_their_links_lead_somewhere(page):
    for script in scripts_in(page):
        check_parses(script)
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


@pytest.mark.kernel
@pytest.mark.own_daemon
def test_getting_started_works_as_printed(wt):
    """Each command is run, and must print the lines that follow it."""
    for block in blocks(CHECKOUT / "docs/getting-started.md", "console"):
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
            done = subprocess.run(["bash", "-c", command], input="", capture_output=True, text=True)
            expected = re.escape(shown).replace("…", ".*")
            assert re.fullmatch(expected, done.stdout + done.stderr), (command, done)


def test_wt_run_imports_nothing_heavy():
    code = "import sys, ttyhelm.cli.main, ttyhelm.cli.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"asyncio", "aiohttp", "msgspec", "pyghostty", "psutil", "rich", "subprocess"} & {*loaded}


@pytest.mark.own_daemon
def test_the_doctor_gives_a_fix_for_each_fault(wt):
    checks = wt.json("doctor")["checks"]
    assert {each["name"] for each in checks} == {
        "daemon",
        "config",
        "shell",
        "policy",
        "browser",
        "logins",
        "sandbox",
        "crew",
    }
    assert ttyhelm.sessions() == []

    wt.configure('browser = "no-such-browser"\ndefault_site = "gone"')
    (wt.wt_home / "policy.toml").write_text("rules = 1")
    checks = wt.with_env(SHELL="/no/such/shell").json("doctor", status=1)["checks"]
    assert {each["name"] for each in checks if each["state"] == "fault" and each["fix"]} == {
        "config",
        "shell",
        "policy",
        "browser",
    }


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("wt run -s b", "build"),
        ("wt session start --site p", "prod"),
        ("wsh p", "prod"),
        ("wt crew seat cod", "codex"),
    ],
)
def test_completion_in_bash(wt, line, offered):
    wt.configure('[sites.prod]\nurl = "http://127.0.0.1:1"')
    ttyhelm.start(name="build")
    program, *words = line.split()
    script = f"""
        eval "$(wt completion bash)"
        COMP_WORDS=({shlex.join([program, *words])}) COMP_CWORD={len(words)}
        _{program}_completion {SCRIPTS / program}; echo "${{COMPREPLY[@]}}"
    """
    assert replace(wt, executable="bash").ok("-c", script) == f"{offered}\n"
