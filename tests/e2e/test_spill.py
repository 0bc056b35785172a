"""Input that is on its way when an adopted shell goes, and that the outer shell is left with."""

import base64
import random
import re
import sys

import pytest

import ttyhelm
from tests.support import dying_hop
from tests.support.cli import PROMPT
from tests.support.runs import leave_running
from tests.support.sampling import slow
from tests.support.screens import wait_line, wait_prompt, wait_screen


def adopt_dying_hop(start, tmp_path, kind, *, taking):
    """The hop dies once it has passed on that many more bytes. Its name makes it a relay."""
    (ssh := tmp_path / "ssh").symlink_to(sys.executable)
    session, hop = start("bash" if kind == "ungreeted" else kind), f"{ssh} -IS {dying_hop.__file__} {taking}"
    if kind == "ungreeted":
        wait_prompt(session)
        session.send(hop, enter=True)
    else:
        leave_running(session, hop)
    wait_line(session, "far$")
    assert session.run("touch doomed", adopt_shell=True).exit_code == 0
    return session


@pytest.mark.parametrize("kind", ["bash", "ungreeted", *slow("ttyd")])
def test_an_upload_that_loses_its_shell_is_not_recorded(wt, start, tmp_path, kind):
    earlier = set(wt.wt_home.rglob("*.out"))
    session = adopt_dying_hop(start, tmp_path, kind, taking=50_000)
    (source := tmp_path / "source").write_bytes(data := random.Random(0).randbytes(300_000))
    with pytest.raises(ttyhelm.Error) as raised:
        session.upload(source, "copy")
    assert raised.value.code == "shell_changed"
    wait_prompt(session)
    session.send("echo $((6 * 7))", enter=True)  # it comes behind all that was sent
    wait_line(session, "42")
    recorded = b"".join(each.read_bytes() for each in set(wt.wt_home.rglob("*.out")) - earlier)
    payload = base64.b64encode(data)
    assert b"far$" in recorded
    assert not [each[:40] for each in re.findall(rb"[\w+/]{16,}", recorded) if each[-12:] in payload]


@pytest.mark.parametrize("kind", ["bash", "ttyd", *slow("dash", "ungreeted")])
def test_a_long_command_that_loses_its_shell_runs_nowhere_else_or_says_so(wt, start, tmp_path, kind):
    session = adopt_dying_hop(start, tmp_path, kind, taking=3000)
    with pytest.raises(ttyhelm.Error) as raised:
        session.run(f"echo >>{tmp_path}/ran\n" * 300)
    assert raised.value.code == "shell_changed"
    wait_screen(session, lambda lines: lines[-1] in (PROMPT, "#", "$"), "the outer prompt")
    if kind == "ttyd":  # its terminal is out of our reach
        assert "may have run some" in raised.value.message
        ran = (tmp_path / "ran").read_text() if (tmp_path / "ran").exists() else ""
        assert len(ran) * len(f"echo >>{tmp_path}/ran\n") < 1000
    else:
        assert "may have run" not in raised.value.message
        assert not (tmp_path / "ran").exists()
