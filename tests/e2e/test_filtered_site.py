"""A site's audit and filter see each line of a command, and what they refuse does not run."""

import subprocess
import sys

import pytest

import ttyhelm
from tests.support import line_filter
from tests.support.programs import SCRIPTS, SHELLS
from tests.support.waiting import PATIENCE_S


@pytest.fixture
def bastion(wt, ttyd):
    def bastion(how, kind="bash", framing="exact"):
        (wt.cwd / "kept").touch()
        url = ttyd(shell=[sys.executable, line_filter.__file__, how, "audit.log", *SHELLS[kind]]).url
        wt.configure(f'[sites.far]\nurl = "{url}"\npolicy = "open"\nframing = "{framing}"')

    return bastion


@pytest.mark.parametrize(
    ("how", "kind"), [("erase", "bash"), ("interrupt", "bash"), ("interrupt", "dash"), ("nothing", "zsh")]
)
def test_a_refused_line_is_denied_in_the_sites_words_and_no_other_line_runs(wt, bastion, how, kind):
    bastion(how, kind)
    session = ttyhelm.start(site="far")
    for command in ["rm kept", "touch ran\n\trm kept\ntouch ran", "rm kept " + "é" * 2000]:
        with pytest.raises(ttyhelm.Error) as refusal:
            session.run(command)
        assert refusal.value.code == "denied"
        assert "Command `rm kept" in refusal.value.message
        assert session.run("ls kept ran 2>/dev/null").output == "kept\n"


def test_the_audit_log_has_each_line_as_it_was_written(wt, bastion):
    bastion("erase")
    command = "\\echo 'it''s' \"$HOME\" >/dev/null!\nif true; then\n\techo é\nfi"
    assert ttyhelm.start(site="far").run(command).output == "é\n"
    assert f"\n{command}\n" in (wt.cwd / "audit.log").read_text()


@pytest.mark.parametrize(("how", "framing"), [("interrupt", "exact"), ("erase", "verbatim")])
def test_wsh_shows_its_command_to_the_filter(wt, bastion, how, framing):
    bastion(how, framing=framing)

    def wsh(command):
        line = [SCRIPTS / "wsh", "far", "--", command]
        return subprocess.run(line, input="", capture_output=True, text=True, timeout=PATIENCE_S)

    refused = wsh("rm kept")
    assert refused.returncode == 255
    assert "Command `rm kept` is forbidden" in refused.stderr
    assert wsh("ls kept; echo '<x3:>'").stdout == "kept\n<x3:>\n"
