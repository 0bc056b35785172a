"""Keys that may reach another host than the session's known shell: how they are judged, and shown."""

import shlex

import psutil
import pytest

import ttyhelm
from tests.e2e.test_approvals import held
from tests.e2e.test_grants import grant
from tests.e2e.test_tmux import tmux  # noqa: F401
from tests.support.cli import PROMPT
from tests.support.programs import program
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_prompt, wait_screen
from tests.support.waiting import wait_until
from ttyhelm.api.approvals import Approve
from ttyhelm.api.errors import NeedsApproval, ShellChanged
from ttyhelm.client.link import Client

pytestmark = pytest.mark.default_policy

REMOVE = "rm -rf doomed"


@pytest.fixture
def ssh(wt, term, sshd, far_user):
    """A command line that logs in, from the local shell or the far one. Both have a folder to lose."""
    wt.inside("doomed"), far_user.inside("doomed")
    term.run(f"export PATH={sshd.path} SSHPASS=unused")
    return f"ssh -qt -F {sshd.directory}/ssh_config {sshd.url}"


def approve(approval):
    Client(has_terminal=True).call(Approve(id=approval))


def card(wt, approval):
    (listed,) = (each for each in wt.json("approvals")["approvals"] if each["id"] == approval)
    return listed | {each["label"]: each["value"] for each in listed["details"]}


def wait_prompts(term, count):
    """The shells all have one prompt, so only the number on the screen tells them apart."""
    wait_screen(
        term,
        lambda lines: "".join(lines).count(PROMPT) == count and lines[-1].endswith(PROMPT),
        f"{count} prompts",
    )


def enter(term, line):
    wait_screen(term, lambda lines: lines[-1].endswith(PROMPT), "a prompt")
    count = "".join(term.snapshot().lines).count(PROMPT)
    try:
        term.send(line, enter=True)
    except NeedsApproval as error:  # as `ssh -F` does on a remote host
        approve(error.id)
    wait_prompts(term, count + 1)


def drop_newest_connection(term, sshd):
    count = "".join(term.snapshot().lines).count(PROMPT)
    newest = max(sshd.process.children(), key=psutil.Process.create_time)
    for each in [*(each for each in newest.children(recursive=True) if "sshd" in each.name()), newest]:
        each.kill()
    wait_prompts(term, count + 1)


@pytest.mark.parametrize(
    ("opened_by", "form"),
    [("run", "{}"), ("send", "{}"), ("run", "sshpass -e {}"), ("run", "script -qc '{}' /dev/null")],
)
def test_keys_into_an_ssh_that_was_not_adopted_are_judged_as_on_that_host(
    wt, term, ssh, far_user, opened_by, form
):
    program((line := form.format(ssh)).split()[0])
    wt(opened_by, "--until-input" if opened_by == "run" else "--enter", "--", line)
    wait_prompts(term, 3)
    wt.ok("send", "--enter", "echo far $FAR_SIDE")
    wait_line(term, "far yes")
    wait_prompt(term)
    shown = card(wt, approval := held(wt, "send", "--enter", REMOVE))
    assert shown["host"].startswith("another host") and not (shown["user"] or shown["cwd"])
    assert (shown["into"], shown["prompt"]) == (line, PROMPT)
    assert (far_user.cwd / "doomed").exists()
    approve(approval)
    wait_until(lambda: not (far_user.cwd / "doomed").exists(), "the removal")


@pytest.mark.parametrize(("hops", "is_adopted"), [(1, True), (2, False)])
def test_keys_that_were_held_for_a_host_do_not_go_to_the_one_before(wt, term, ssh, sshd, hops, is_adopted):
    for _ in range(hops):
        enter(term, ssh)
    if is_adopted:
        term.run("true", adopt_shell=True)
    approval = held(wt, "send", "--enter", REMOVE)
    wait_prompt(term)
    drop_newest_connection(term, sshd)
    with pytest.raises(ShellChanged):
        approve(approval)


def test_an_approval_of_a_run_does_not_outlast_its_shell(wt, term, ssh, sshd):
    enter(term, ssh)
    term.run("true", adopt_shell=True)
    approval = held(wt, "run", "--", REMOVE)
    wait_prompt(term)
    drop_newest_connection(term, sshd)
    with pytest.raises(ShellChanged):
        approve(approval)
    assert term.wait_any(approval).state == "stale"


@pytest.mark.own_daemon
def test_a_grant_for_an_adopted_shell_goes_with_it(wt, term, ssh, sshd):
    enter(term, ssh)
    grant(held(wt, "run", "--adopt-shell", "--", REMOVE))
    term.wait_done()
    held(wt, "send", "--enter", "no-such-program")  # for which the shell is asked where it is
    wait_prompt(term)
    drop_newest_connection(term, sshd)
    shown = card(wt, held(wt, "send", "--enter", REMOVE))
    assert shown["host"].startswith("not known") and not (shown["user"] or shown["cwd"])
    assert (wt.cwd / "doomed").exists()


@pytest.mark.slow
def test_an_adopted_shell_is_asked_again_as_the_one_before_may_give_no_sign(wt, term, ssh, sshd, far_user):
    for _ in range(2):
        enter(term, ssh)
    term.run("true", adopt_shell=True)
    approval = held(wt, "send", "--enter", REMOVE)
    wait_prompt(term)
    drop_newest_connection(term, sshd)
    with pytest.raises(ttyhelm.Error, match=r"no shell answered|not ready in time"):
        approve(approval)
    assert (far_user.cwd / "doomed").exists()


def test_beyond_a_remote_sessions_ssh_its_own_host_is_not_shown_as_sure(wt, ttyd, sshd):
    term = ttyhelm.start(ttyd().url)
    term.run("true")
    for line in "bash", f"ssh -qt -F {sshd.directory}/ssh_config {sshd.url}", "ls":
        enter(term, line)
    shown = card(wt, held(wt, "send", "--enter", REMOVE))
    assert "or another host" in shown["host"] and shown["prompt"] == PROMPT and not shown["user"]


@pytest.mark.needs("zsh")
def test_a_prompt_that_is_drawn_again_leaves_an_approval_standing(wt, ttyd):
    doomed = wt.inside("doomed").cwd
    (wt.home / ".zshrc").write_text(f"PS1=$'took $COLUMNS\\n{PROMPT} '; setopt promptsubst\n")
    term = ttyhelm.start(ttyd(shell=["zsh"]).url)
    wait_line(term, "took 100")
    approval = held(wt, "send", "--enter", REMOVE)
    term.resize(80, 24)
    wait_line(term, "took 80")
    wait_prompt(term)
    approve(approval)
    wait_until(lambda: not doomed.exists(), "the removal")


@pytest.mark.parametrize("earlier", ["docker ps", "ssh db1 uptime"])
def test_a_line_that_only_mentions_another_host_holds_no_keys(wt, term, earlier):
    leave_running(term, f"true || {earlier}; echo asleep; sleep 600", showing="asleep")
    wt.ok("send", "--enter", "no-such-program")


def test_keys_that_are_typed_ahead_of_ssh_are_judged_as_on_that_host(wt, term, ssh):
    held(wt, "keys", "Space", *"ssh", "Space", *"db1", "Enter", *"reboot", "Enter")
    leave_running(term, f"echo asleep; sleep 600; {ssh}", showing="asleep")
    held(wt, "send", "--enter", REMOVE)


@pytest.mark.parametrize("tool", ["docker exec -it", "nerdctl exec -it", "docker-compose exec"])
def test_keys_that_are_typed_ahead_of_a_container_are_judged_as_in_it(wt, term, tool):
    leave_running(term, f"echo asleep; sleep 600; true || {tool} web sh", showing="asleep")
    held(wt, "send", "--enter", REMOVE)


def test_an_option_of_a_remote_command_does_not_make_ssh_a_tunnel(wt, term, ssh):
    leave_running(term, f"{ssh} sh -c 'echo\\ ready\\;cat' -N")
    wait_line(term, "ready")
    held(wt, "send", "--enter", REMOVE)


def test_a_remote_question_is_not_taken_for_one_of_sshs_own(wt, term, ssh):
    term.run(f"{ssh.replace('-qt', '-q')} 'printf \"Wipe? (yes/no) \"; read answer'", until_input=True)
    held(wt, "send", "--enter", "yes")


def test_the_question_about_a_host_key_is_answered_unasked(wt, term, ssh, tmp_path):
    term.run(f"{ssh} -o UserKnownHostsFile={tmp_path}/known".replace("-qt", "-t"), until_input=True)
    wt.ok("send", "yes")
    wait_screen(term, lambda lines: lines[-1].endswith("yes"), "the echo")
    wt.ok("keys", "Enter")
    wait_prompts(term, 3)


@pytest.mark.needs("sqlite3")
def test_a_program_beyond_ssh_is_judged_as_that_program(wt, term, ssh):
    term.run(ssh, until_input=True)
    wait_prompt(term)
    term.send("sqlite3", enter=True)
    wait_line(term, "sqlite>")
    wt.ok("send", "--enter", "select 6 * 7;")
    wait_line(term, "42")
    assert card(wt, held(wt, "send", "--enter", "drop table t;"))["into"] == f"sqlite3, within {ssh}"


@pytest.mark.parametrize(
    "beside", ["sleep 600 | {} 'echo connected; exec cat'", "{} -N -o PermitLocalCommand=yes {} </dev/tty"]
)
def test_a_local_program_with_an_ssh_of_its_own_takes_keys_unasked(wt, term, ssh, beside):
    beside = beside.format(ssh.replace("-qt", "-q"), "-o LocalCommand='echo connected'")
    leave_running(term, f"sh -c {shlex.quote(beside + ' & read line; echo got $line')}")
    wait_line(term, "connected")
    wt.ok("send", "--enter", REMOVE)
    wait_line(term, f"got {REMOVE}")


@pytest.mark.needs("tmux")
@pytest.mark.parametrize("launch", ["{}", 'script -qc "{}" /dev/null'])
def test_keys_for_a_local_tmux_are_judged_by_the_pane_that_gets_them(wt, term, ssh, far_user, tmux, launch):  # noqa: F811
    term.run("mkdir gone; cd gone")
    term.send(launch.format(shlex.join([*tmux.enter, "-c", str(wt.cwd), "bash"])), enter=True)
    wait_screen(term, lambda lines: lines[0] == PROMPT and "[main]" in lines[-1], "tmux")
    (wt.cwd / "gone").rmdir()
    tmux("new-session", "-ds", "far", ssh)
    wait_until(lambda: PROMPT in tmux("capture-pane", "-pt", "far:"), "the far prompt")
    wt.ok("send", "--enter", REMOVE)
    wait_until(lambda: not (wt.cwd / "doomed").exists(), "the local removal")
    held(wt, "keys", "C-b", ")", *"nonesuch", "Enter")
    tmux("switch-client", "-t", "far")
    assert card(wt, held(wt, "send", "--enter", REMOVE))["host"].startswith("another host")
    assert (far_user.cwd / "doomed").exists()
