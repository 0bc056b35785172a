"""From a command's first word on, every word is the command's."""

from dataclasses import replace

import click
import pytest

from tests.support.programs import SCRIPTS
from ttyhelm.cli import crew, interact, main, policy, run, screen, session
from ttyhelm.cli.options import parse_and_run
from ttyhelm.cli.wsh.options import wsh

COMMANDS = ["kill -s HUP 123", "df -h", "git checkout -- f", "du -sh logs", "gh --json x --version --help --"]


def parse(verb, line):
    return verb.make_context("wt", line.split(), help_option_names=["-h", "--help"]).params


@pytest.mark.parametrize("verb", [run.run, interact.interact, policy.check], ids=lambda verb: verb.name)
def test_a_verb_leaves_the_command_whole(verb):
    for before in "", "--", "-s a", "-sa", "--session=a --":
        for command in COMMANDS:
            expected = parse(verb, f"{before} true") | {"words": tuple(command.split())}
            assert parse(verb, f"{before} {command}") == expected


@pytest.mark.parametrize(
    ("before", "target", "name", "site"),
    [
        ("box", "box", None, None),
        ("--site x box --", "box", None, "x"),
        ("box --site x", "box", None, "x"),
        ("-s a box --headless --site=x --", "box", "a", "x"),
        ("-s a --", None, "a", None),
    ],
)
def test_wsh_takes_options_on_either_side_of_the_target(before, target, name, site):
    for command in COMMANDS:
        read = parse(wsh, f"{before} {command}")
        assert (read["target"], read["name"], read["site"]) == (target, name, site)
        assert read["command"] == command.split()


def test_options_may_follow_what_is_no_command():
    assert parse(run.run, "- --timeout 5").items() >= {"words": ("-",), "timeout": 5}.items()
    assert parse(screen.send, "ls --enter").items() >= {"text": "ls", "enter": True}.items()
    assert parse(screen.send, "-- -h")["text"] == "-h"
    started = parse(session.start, "box -s a -- git checkout -h -- f")
    assert (started["name"], started["program"]) == ("a", ["git", "checkout", "-h", "--", "f"])


@pytest.mark.parametrize(
    ("verb", "line"),
    [
        (wsh, "-s build df -h"),
        (wsh, "-s build kill -s HUP 123"),
        (wsh, "-s -- ls"),
        (run.run, "-s -- du -sh logs"),
        (run.run, "--"),
        (session.start, "local df -h"),
        (screen.send, "--enter df -h"),
        (crew.send, "pane explain df -h"),
        (crew.broadcast, "explain ls --help"),
    ],
)
def test_a_line_that_cannot_be_meant_is_refused(verb, line):
    with pytest.raises(click.UsageError):
        parse(verb, line)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("rn -- ls", "did you mean `wt run`?"),
        ("start box", "did you mean `wt session start`?"),
        ("stop", "`wt session stop` or `wt daemon stop`"),
        ("status prod", "name goes after -s"),
        ("-s prod run ls", "options go after its name"),
        ("download core", "where to put it"),
        ("run --timeout -1 ls", "less than 0"),
    ],
)
def test_a_usual_mistake_is_told_what_was_meant(monkeypatch, capsys, line, advice):
    monkeypatch.setattr("sys.argv", ["wt", *line.split()])
    assert parse_and_run(main.wt) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(("given", "seconds"), [("0", 0), ("0.5", 0.5), ("5m", 300), ("1h30m", 5400)])
def test_a_timeout_is_seconds_or_a_time(given, seconds):
    assert parse(run.run, f"--timeout {given} ls")["timeout"] == seconds


def test_the_words_reach_the_shell(wt):
    words, wsh = ["printf", "%s,", "-s", "HUP", "-h", "--", "--json"], replace(wt, executable=SCRIPTS / "wsh")
    plain = wsh.with_env(PYTHONPROFILEIMPORTTIME="1")("local", *words)
    assert "click" not in plain.stderr
    printed = {plain.stdout, wsh.ok("local", "--policy", "open", *words), wt.ok("run", *words)}
    assert printed == {"-s,HUP,-h,--,--json,"}
