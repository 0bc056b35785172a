"""The command lines that programs give to ssh."""

import shlex

import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.cli.wsh.openssh import SshLine, parse

SCP = "-x -oPermitLocalCommand=no -oClearAllForwardings=yes -oRemoteCommand=none -oRequestTTY=no"
ANSIBLE = "-C -o ControlMaster=auto -o PasswordAuthentication=no -o 'User=\"ada\"' -o ConnectTimeout=10"


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (f"{SCP} -l ada -s -- box sftp", SshLine("box", ["sftp"], {"-s"}, "ada", terminal=-1)),
        ("'-oForwardX11 no' '-obatchmode yes' -p22 box", SshLine("box", batch=True)),
        ("-G -o SendEnv=GIT_PROTOCOL ada@box", SshLine("ada@box", flags={"-G"})),
        (f"{ANSIBLE} -tt box ls", SshLine("box", ["ls"], user="ada", terminal=2, connect_timeout=10)),
        ("-l ada box -n -l bob ls -A", SshLine("box", ["ls", "-A"], {"-n"}, "ada")),
        ("-- box -n", SshLine("box", ["-n"])),
        ("-p 2222 ssh://box", SshLine("ssh://box:2222")),
    ],
)
def test_a_line_is_read_as_ssh_reads_it(words, line):
    assert parse(shlex.split(words)) == line


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("-A box", "-A"),
        ("box -J jump ls", "-J"),
        ("-R 80:a:80 box", "-R"),
        ("-i key box", "-i"),
        ("-p 2222 box", "-p"),
        ("-p 2222 ssh://box:23", "-p"),
        ("-O check box", "-O"),
        ("-Z box", "-Z"),
        ("-o ForwardAgent=yes box", "ForwardAgent"),
        ("-o HostName=other box", "HostName"),
        ("-o SendEnv=GIT_PROTOCOL -o SendEnv=TOKEN box", "SendEnv"),
        ("-o StrictHostKeyChecking=yes ssh://box", "StrictHostKeyChecking"),
        ("-o Nonsense box", "Nonsense"),
        ("-n", "destination"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(words, named):
    with pytest.raises(BadRequest, match=named):
        parse(shlex.split(words))
