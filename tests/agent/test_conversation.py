import os

import pytest

from ttyhelm import Error
from ttyhelm.agent.conversation import Conversation, prune
from ttyhelm.agent.events import Call, Calling, Replied, Returned, Said
from ttyhelm.config import JournalSettings
from ttyhelm.paths import Home


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, tmp_path)
    home.runtime = tmp_path / "run"  # never one under /tmp, which would be left behind
    return home


def written(home, workspace, *events):
    conversation = Conversation(home, workspace)
    for event in events:
        conversation.add(event)
    conversation.close()
    return home.state / f"conversations/{conversation.id}.jsonl"


def resumed(home, workspace, id=None, add=None):
    conversation = Conversation.resume(home, workspace, id)
    conversation.settle()
    if add:
        conversation.add(add)
    conversation.close()
    return conversation.messages


def test_a_log_is_private_and_versioned(home):
    path = written(home, "/a", Said("hi"))
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_text().startswith('{"type":"began","format":1,')


def test_a_log_that_is_torn_anywhere_resumes(home):
    calls = [Call("same", "one", {}), Call("same", "two", {})]
    events = [Said("é"), Replied("m", "", calls, {}), Calling("same"), Returned("same", "one", {"out": 1})]
    path = written(home, "/a", *events)
    whole = path.read_bytes()
    for end in range(0, len(whole) + 1, 7):
        path.write_bytes(whole[:end])
        messages = resumed(home, "/a", path.stem, add=Said("more"))
        assert messages == resumed(home, "/a")
        outcomes = [
            each.result.get("error", {}).get("code") for each in messages if isinstance(each, Returned)
        ]
        expected = {3: ["not_run", "not_run"], 4: ["interrupted", "not_run"], 5: [None, "not_run"]}
        assert outcomes == expected.get(whole[:end].count(b"\n"), [])


def test_the_latest_is_the_workspaces_own(home):
    written(home, "/a", Said("here"))
    other = written(home, "/b", Said("there"))
    assert resumed(home, "/a") == [Said("here")]
    with pytest.raises(Error, match="belongs to /b"):
        resumed(home, "/a", other.stem)
    with pytest.raises(Error, match="no conversation to resume"):
        resumed(home, "/c")


@pytest.mark.parametrize("id", ["0000", "../conversations/x", "a\0b", "x" * 500])
def test_an_unknown_id(home, id):
    path = written(home, "/a", Said("hi"))
    path.rename(path.with_stem("x"))
    with pytest.raises(Error, match="there is no conversation"):
        resumed(home, "/a", id)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"format":1', '"format":2', "later ttyhelm"), ('"hi"', "", "line 2, is damaged")],
)
def test_a_log_that_cannot_be_trusted(home, old, new, cause):
    path = written(home, "/a", Said("hi"))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Error, match=cause):
        resumed(home, "/a")


def test_one_process_at_a_time(home):
    first = Conversation(home, "/a")
    first.add(Said("hi"))
    with pytest.raises(Error, match="open elsewhere"):
        resumed(home, "/a")
    first.close()


def test_pruning_takes_old_conversations_and_never_an_open_one(home, tmp_path):
    old, recent = (written(home, tmp_path, Said("hi")) for _ in range(2))
    os.utime(old, (0, 0))
    assert prune(home, JournalSettings(), everything=False).removed == 1 and not old.exists()
    opened = Conversation.resume(home, tmp_path, recent.stem)
    assert prune(home, JournalSettings(), everything=True).removed == 0
    opened.close()
    assert prune(home, JournalSettings(), everything=True).freed_bytes > 0 and not recent.exists()
