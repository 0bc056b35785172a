"""Which conversation is resumed, and with which command line."""

import json
import subprocess
import tomllib

import pytest

from ttyhelm.api.crew import SeatMember
from ttyhelm.api.errors import Error
from ttyhelm.config import CrewSettings, MemberSettings
from ttyhelm.crew.command_line import arguments
from ttyhelm.crew.placements import Placement, Placements
from ttyhelm.crew.replies import Inbox
from ttyhelm.crew.roster import roster
from ttyhelm.crew.seating import find_earlier

ROSTER = roster(CrewSettings(agents=[MemberSettings(id="codex", args=["--model=usual", "-c", "x=1"])]))
CODEX = ROSTER["codex"]


def placed(name="one", **fields):
    usual = {"member": "codex", "repository": "/nowhere", "cwd": "/nowhere", "has_talked": True}
    return Placement(name=name, **usual | fields)


def test_a_seats_own_model_replaces_the_usual_one():
    line = arguments(CODEX, placed(args=["-m", "own"], conversation="7"), {"HOME": "/nowhere"}, resume=True)
    assert (line[:2], line[4:]) == (["-c", "x=1"], ["-m", "own", "resume", "7"])


@pytest.mark.parametrize(
    ("args", "heard"),
    [
        ([], 'it\'s "😀" $HOME {}\n'),
        (["--profile", "work"], "profile {}\n"),
        (["-c", 'notify=["echo", "given"]'], "given {}\n"),
        (["--config=notify=[]"], ""),
    ],
)
def test_the_users_own_codex_notify_runs_after_ours(tmp_path, args, heard):
    (tmp_path / "config.toml").write_text('notify = ["echo", "it\'s \\"😀\\" $HOME"]', encoding="utf-8")
    (tmp_path / "work.config.toml").write_text('notify = ["echo", "profile"]')
    (hooks := tmp_path / "hooks").mkdir()
    line = arguments(CODEX, placed(args=args), {"CODEX_HOME": str(tmp_path)}, resume=False)
    (setting,) = (each for each in line if "notify" in each)
    command = [*tomllib.loads(setting)["notify"], "{}"]
    assert subprocess.check_output(command, env={"TTYHELM_HOOKS": hooks}).decode() == heard
    assert [each.read_text() for each in hooks.iterdir()] == ["{}"]


def test_the_conversation_in_which_codex_makes_a_title_is_not_the_one_to_resume(tmp_path):
    def after(name, thread, message):
        (tmp_path / name).write_text(json.dumps({"thread-id": thread, "input-messages": [message]}))
        return Inbox(tmp_path, CODEX.hook).conversation("Fix it")

    assert after("1", "aside", "Make a title for: Fix it") is None
    assert after("2", "--yolo", "Fix it") is None
    assert after("3", "real", "Fix it") == "real"


def test_the_latest_conversation_that_has_ended_is_resumed():
    def found(stored, live=(), member=CODEX, **options):
        try:
            return find_earlier(
                member, SeatMember(member=member.id, **options), "/nowhere", stored, live
            ).name
        except Error as error:
            return error.code

    one, two = placed("one", conversation="1", seated_at=1), placed("two", conversation="2", seated_at=2)
    others = [
        placed("mute", has_talked=False),
        placed("far", repository="/else"),
        placed("c", member="claude"),
    ]
    assert found([one, two, *others]) == "two"
    assert found([one, two], [two]) == found([one, two], name="one") == "one"
    assert found([one, two], [two], name="two") == "busy"
    assert found([one], member=ROSTER["dsh"]) == "bad_request"
    with_no_id = placed("old", seated_at=0)
    assert (found([with_no_id]), found([with_no_id, one], name="old")) == ("old", "not_found")


def test_placements_outlast_the_daemon_and_a_broken_one_is_passed_over(tmp_path):
    Placements(tmp_path).add(placed(args=["caf\udce9"]))
    (tmp_path / "broken.json").write_text("{")
    assert Placements(tmp_path).latest("one").args == ["caf\udce9"]
