"""Hints carry their steps as data, and each face words them."""

import ast
import json
import re
from pathlib import Path
from string import Formatter
from typing import get_args

import msgspec
import pytest

import ttyhelm
from ttyhelm.api.advice import COMMAND_LINE, Action, step
from ttyhelm.api.errors import Busy, Error
from ttyhelm.journal.events import RunEnded
from ttyhelm.tools.advice import FOR_MODELS, for_model

SOURCE = Path(ttyhelm.__file__).parent
HAS_A_TOOL = re.compile(
    r"\bwt (session|status|run|send|keys|interrupt|wait|snapshot|ask-human|job|crew|upload|download|ls)\b"
    r"|--adopt-shell|--like"
)
# `client/jobs.py` names the command that prints a cut output whole, which no tool does.
EXEMPT = (
    "client/jobs.py",
    "cli/",
    "api/advice.py",
    "client/attach.py",
    "client/capture.py",
    "verbs/crew_view.py",
)


@pytest.fixture(scope="module")
def modules():
    return {str(path.relative_to(SOURCE)): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}


def arguments_of(action):
    return {name for _, name, _, _ in Formatter().parse(COMMAND_LINE[action]) if name}


def steps_in(tree):
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call))
    return [call for call in calls if getattr(call.func, "id", None) == "step"]


def test_each_face_words_every_action_and_a_model_is_sent_to_its_tools():
    assert set(get_args(Action)) == set(COMMAND_LINE) == set(FOR_MODELS)
    for action in get_args(Action):
        advice = step(action, **dict.fromkeys(arguments_of(action), "x"))
        assert str(advice) and for_model(advice)
        assert not HAS_A_TOOL.search(for_model(advice))


def test_every_step_is_given_the_arguments_of_its_action(modules):
    calls = [(name, call) for name, tree in modules.items() for call in steps_in(tree)]
    assert calls
    for name, call in calls:
        assert {each.arg for each in call.keywords} == arguments_of(call.args[0].value), (name, call.lineno)


def test_no_prose_names_a_command_that_a_model_has_a_tool_for(modules):
    found = []
    for name, tree in modules.items():
        if not any(part in name for part in EXEMPT):
            docstrings = {each.value for each in ast.walk(tree) if isinstance(each, ast.Expr)}
            texts = [
                each for each in ast.walk(tree) if isinstance(each, ast.Constant) and each not in docstrings
            ]
            found += [(name, each.value) for each in texts if HAS_A_TOOL.search(str(each.value))]
    assert found == [], "write these with api.advice.step"


def test_no_f_string_flattens_a_step(modules):
    found = []
    for name, tree in modules.items():
        if not steps_in(tree):
            continue
        for function in (
            each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
        ):
            nodes = [*tree.body, *ast.walk(function)]
            made = [each for each in nodes if isinstance(each, ast.Assign) and steps_in(each)]
            advice = {ast.unparse(each.targets[0]) for each in made}
            fields = [each.value for each in nodes if isinstance(each, ast.FormattedValue)]
            found += [(name, each.lineno) for each in fields if steps_in(each) or ast.unparse(each) in advice]
    assert found == [], "join these with +"


def test_steps_outlast_the_journal_and_text_that_looks_like_one_stays_text():
    option = '`wt crew dismiss PANE` --force {session} {"action": "stop_own", "arguments": {}}'
    error = Busy("it is busy", "use " + step("restart", session="{command}") + f": {option}")
    stored = msgspec.json.encode(RunEnded(1, error=error.with_steps()))

    read = Error.from_dict(msgspec.json.decode(stored, type=RunEnded).error)
    assert for_model(read.advice) == f"use terminal_open(session='{{command}}'): {option}"
    assert read.as_dict().keys() == {"code", "message", "hint"}
    assert json.loads(stored)["error"]["hint"] == f"use `wt session start -s {{command}}`: {option}"


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"advice": [{"action": "of_a_later_version", "arguments": {}}]},
        {"advice": [{"action": "stop", "arguments": {}}]},
        {"advice": 7},
    ],
)
def test_a_stored_error_without_steps_that_we_know_keeps_its_hint(more):
    error = Error.from_dict({"code": "busy", "message": "it is busy", "hint": "wait"} | more)
    assert (type(error), error.hint, for_model(error.advice)) == (Busy, "wait", "wait")
