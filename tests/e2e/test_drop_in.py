"""The real programs that call ssh, with `wsh` or `wt-ssh` in its place. Both sides see the workspace."""

import getpass
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import NOISE, contents, write
from tests.support.far import far_side
from tests.support.programs import CHECKOUT, SCRIPTS, program
from tests.support.sampling import slow

USER = getpass.getuser()
ANSIBLE = "ansible-core==2.19.15"
GIT = "git -c user.name=Ada -c user.email=ada@example.com -c init.defaultBranch=main"
PLAYBOOK = """
- hosts: all
  tasks:
    - copy: {src: noise, dest: "{{ playbook_dir }}/copied"}
    - shell: echo $FAR_SIDE > {{ playbook_dir }}/side
      vars: {ansible_pipelining: true}
    - fetch: {src: "{{ playbook_dir }}/side", dest: fetched, flat: true}
"""

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def box(request, wt):
    """The site `box`."""
    with far_side(getattr(request, "param", "ttyd"), wt) as url:
        wt.configure(f'[sites.box]\nurl = "{url}"')
        yield


@pytest.fixture
def sh(wt):
    return replace(wt, executable="sh")


@pytest.fixture(scope="session")
def ansible_playbook():
    if not (path := CHECKOUT / ".tools/ansible/bin/ansible-playbook").exists():
        subprocess.run([sys.executable, "-m", "venv", path.parents[1]], check=True)
        subprocess.run([path.with_name("pip"), "install", "--quiet", ANSIBLE], check=True)
    return path


@pytest.mark.needs("rsync", "git")
@pytest.mark.parametrize("box", ["ttyd", *slow("jupyter")], indirect=True)
def test_rsync_and_git_work_both_ways(sh, box):
    def sent(source, destination):
        said = sh.ok("-c", f"rsync -a --stats -e wsh {source} {destination}")
        return int(re.search(r"Literal data: ([\d,]+)", said)[1].replace(",", ""))

    write("tree/a b", data := NOISE[:500_000])
    assert sent("tree/", f"{USER}@box:far") == len(data)
    write("tree/a b", data[:1000] + b"new" + data[1000:])
    assert 0 < sent("tree/", "box:far") < 5000
    sent("box:far/", "back")
    assert contents("back") == contents("far") == contents("tree")

    script = f"""
        {GIT} init -q --bare far.git; {GIT} init -q tree; cd tree; git add .; {GIT} commit -qm one
        GIT_SSH_COMMAND=wsh git push -q box:far.git main; cd ..
        GIT_SSH_COMMAND=wt-ssh git clone -q box:far.git clone
    """
    sh.ok("-ec", script)
    assert Path("clone/a b").read_bytes() == Path("tree/a b").read_bytes()


@pytest.mark.slow
@pytest.mark.needs("scp", "sftp", "git", "/usr/lib/openssh/sftp-server")
def test_scp_sftp_and_a_clone_as_a_user(sh, box):
    write("tree/noise", NOISE)
    script = f"""
        scp -S wt-ssh -r tree {USER}@box:up; scp -S wt-ssh -r box:up down
        scp -S wt-ssh -O -r tree box:old-up; scp -S wt-ssh -O -r box:old-up old-down
        printf 'mkdir in\\nput tree/noise in\\nlmkdir out\\nget in/noise out\\n' | sftp -S wt-ssh -b - box
        {GIT} init -q repo; {GIT} -C repo commit -q --allow-empty -m one
        GIT_SSH_COMMAND=wsh git clone -q {USER}@box:repo clone; git -C clone log --format=%s
    """
    assert sh.ok("-ec", script).endswith("one\n")
    assert contents("down") == contents("old-down") == contents("out") == contents("tree")
    assert sh("-c", "scp -S wt-ssh box:absent .").status == 1


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.default_policy
@pytest.mark.needs("sftp", "/usr/lib/openssh/sftp-server")
def test_a_playbook_runs_for_a_person_and_is_held_for_an_agent(wt, box, ansible_playbook):
    write("noise", NOISE), write("play.yml", PLAYBOOK.encode())
    settings = {"ANSIBLE_SSH_EXECUTABLE": "wt-ssh", "ANSIBLE_PYTHON_INTERPRETER": sys.executable}
    settings |= dict.fromkeys(("ANSIBLE_SFTP_EXTRA_ARGS", "ANSIBLE_SCP_EXTRA_ARGS"), "-S wt-ssh")
    line = ["-c", f'"$0" -i box, -u {USER} play.yml; echo "status $?"', ansible_playbook]
    user = replace(wt.with_env(**settings), executable="sh")
    assert "needs_approval" in user(*line).stdout and not Path("copied").exists()
    done = user.as_person(*line)
    assert "status 0" in done.stdout and "mechanism failed" not in done.stderr, done
    assert (Path("copied").read_bytes() == NOISE, Path("fetched").read_text()) == (True, "yes\n")


@pytest.mark.default_policy
@pytest.mark.needs("rsync")
def test_the_program_that_calls_us_is_a_persons_or_an_agents(wt, box):
    rsync = replace(wt, executable=program("rsync"))
    write("file")
    assert "needs_approval" in rsync("-e", "wsh", "file", "box:~/far").stderr
    assert rsync.as_person("-e", "wsh", "file", "box:~/far").status == 0
    rsync.ok("-az", "-e", "wsh", "box:~/far", "back")  # reading never asks
    assert Path("back").read_bytes() == b"data"
    assert "keys are not judged" in replace(wt, executable=SCRIPTS / "wsh")("-tt", "box", "less file").stderr


def test_a_name_is_a_live_session_first_and_a_user_is_checked(wt, box):
    wsh, wcp = (replace(wt, executable=SCRIPTS / name) for name in ("wsh", "wcp"))
    ttyhelm.start("box", name="box").run("mkdir deep; cd deep")
    wcp.ok(write("file"), f"{USER}@box:")
    assert wsh.ok("-n", "box", "ls; cat", stdin=b"unread") == "file\n"
    refused = wsh("-l", "somebody", "box", "touch ran")
    assert refused.status == 255 and "not as somebody" in refused.stderr and not Path("deep/ran").exists()
    assert [each.name for each in ttyhelm.sessions()] == ["box"]


@pytest.mark.slow
def test_a_dropped_sessions_name_does_not_become_another_host(wt, ttyd):
    wt.configure(f'default_site = "gate"\n[sites.gate]\nurl = "{ttyd().url}/?ip={{target}}"')
    wsh = replace(wt, executable=SCRIPTS / "wsh")
    for name, target in ("db1", ttyd().url), ("db2", "db2"):
        ttyhelm.start(target, name=name).run("exit")
        assert wt("wait", "-s", name, "--exit").status in (0, 1)
    assert "session_ended" in wsh("db1", "true").stderr
    wsh.ok("db2", "true")


@pytest.mark.slow
def test_ssh_logs_in_as_the_user_and_at_the_port(wt):
    with far_side("ssh", wt) as url:
        host, port = re.fullmatch(r"ssh://(?:.*@)?(.*):(\d+)", url).groups()
        wt_ssh = replace(wt, executable=SCRIPTS / "wt-ssh")
        assert wt_ssh.ok(*shlex.split(f"-l {USER} -p {port} ssh://{host} echo $FAR_SIDE")) == "yes\n"
        assert "Permission denied" in wt_ssh("-l", "nobody", "-p", port, f"ssh://{host}", "true").stderr
