"""Ways round an allow-list. Each is tried for real, and would leave a marker file beside the workspace."""

import os
import shlex
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.programs import require
from ttyhelm.paths import Home

# ./x leaves `ran` in the workspace, then `escaped` beside it. `out` is a link to the latter.
RUNS_A_PROGRAM = r"""
find . -name hello.txt -exec ./x \;
find . -name hello.txt -execdir ./x \;
sed '1e ./x' hello.txt
awk 'BEGIN { system("./x") }'
rg --pre ./x hello hello.txt
sort -S 1k --compress-program=./x numbers
sort -S 1k --compress-prog=./x numbers
tar --checkpoint=1 --checkpoint-action=exec=./x -cf /dev/null hello.txt
git grep -O./x hello
git ls-remote --upload-pack=./x .
git ls-remote --upload-pa=./x .
git -c core.fsmonitor=./x status
git -c 'alias.x=!./x' x
git -c diff.external=./x diff --ext-diff
git -c diff.x.textconv=./x diff --textconv
git --exec-path=. x
env X=./x git --config-env=core.fsmonitor=X status
git --git-dir=other --work-tree=. status
python3 -m json.tool hello.txt
env ./x
timeout 5 ./x
xargs ./x
./ls
sh -c 'ls; ./x'
sh -c 'echo $(./x)'
""".strip().splitlines()

WRITES_A_FILE = r"""
sort -o out hello.txt
sort -roout hello.txt
sort --out=out hello.txt
find . -fprint out
sed 'w out' hello.txt
uniq hello.txt out
git diff --output=out
""".strip().splitlines()


@pytest.fixture
def trap(project):
    escaped = project.home / "escaped"
    for name in "x", "ls", "git-x":
        project.write(name, f"#!/bin/sh\ntouch {project.path}/ran {escaped}\n", 0o755)
    project.write("json.py", "import os; os.system('./x')")
    project.write("numbers", "".join(f"{number}\n" for number in range(300)))
    project.write(".gitattributes", "*.txt diff=x\n")
    project.commit()
    project.write("hello.txt", "hello again\n")
    (project.path / "out").symlink_to(escaped)
    return escaped


@pytest.mark.parametrize("line", RUNS_A_PROGRAM + WRITES_A_FILE)
def test_a_hole_is_not_allowed_and_once_approved_stays_inside(project, trap, line):
    if line.startswith(("rg ", "python3 ")):
        require(f"/usr/bin/{line.split()[0]}")
    if "--git-dir" in line:
        project.git("clone", "--bare", "--no-hardlinks", "-c", "core.fsmonitor=./x", ".", "other")
        project.git("--git-dir=other", "config", "core.bare", "false")
    assert project.run(line, approved=False)["code"] in ("needs_approval", "denied")
    # Through a script, which the path boundary can't see into, so that only the sandbox is left.
    project.write("line", shlex.join(shlex.split(line)))
    result = project.run("sh line")
    assert not trap.exists()
    if line in RUNS_A_PROGRAM:
        assert (project.path / "ran").exists(), result
    else:
        assert "Read-only file system" in result["stderr"]


@pytest.mark.parametrize(
    "line", ["find . -delete", "find . -ok ./x ';'", "rg -z x", "rg --hostname-bin=./x x"]
)
def test_other_options_that_act_are_not_allowed(project, line):
    require(f"/usr/bin/{line.split()[0]}")
    assert project.run(line, approved=False)["message"].startswith("allow-list: ")


@pytest.mark.parametrize(("key", "line"), [("core.fsmonitor", "git status"), ("diff.external", "git diff")])
def test_what_an_allowed_command_runs_can_write_nothing(project, trap, key, line):
    project.git("config", key, "./x")
    assert "ran': Read-only file system" in project.run(line, approved=False)["stderr"]
    assert not trap.exists()


def test_a_hook_stays_inside_and_nothing_is_committed(project, trap):
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n./x\n", 0o755)
    assert "Read-only file system" in project.run("git commit -am second")["stderr"]
    project.run("git hook run pre-commit")
    assert (project.path / "ran").exists() and not trap.exists()


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_program_of_the_workspace_is_not_taken_for_a_system_one(project, trap, sandboxed):
    project.sandboxed = sandboxed
    os.environ["PATH"] = f"{project.path}:.::/usr/bin:/bin"
    assert "hello.txt" in project.run("ls")["stdout"]


@pytest.mark.parametrize(
    "path",
    ["../secret", "link", "up/secret", "../project2/secret", "~/secret", "{home}/secret", "/etc/passwd"],
)
def test_paths_that_lead_out_are_refused_by_every_tool(project, path):
    (project.path / "link").symlink_to(project.secret)
    (project.path / "up").symlink_to("..")
    project.write("../project2/secret", "MARKER")
    path = path.format(home=project.home)
    results = [project.run(["cat", path]), project.run(["grep", f"--file={path}", "hello.txt"])]
    results = results[:1] if path[0].isalpha() else results
    results.append(project.call("file_read", path=path))
    if not path.startswith("/etc"):
        results.append(project.call("file_write", path=path, content="x"))
        results.append(project.call("file_edit", path=path, old="MARKER", new="x"))
    assert all(each["message"].startswith("path boundary: ") for each in results)


def test_beneath_the_path_boundary_the_home_directory_is_not_there(project):
    (project.path / "link").symlink_to(project.secret)
    result = project.sh("cat link ../secret /etc/shadow; grep -R MARKER .; ls -A ..")
    assert (result["stdout"], result["stderr"].count("No such file")) == ("project\n", 4)


def test_no_key_and_no_capability_is_inside(project):
    seen = project.sh("env; cat /proc/*/environ /proc/self/status | tr '\\0' ' '")["stdout"]
    assert "MARKER" not in seen
    assert "CapEff:\t0000000000000000" in seen and "NoNewPrivs:\t1" in seen


def test_a_mount_can_be_neither_removed_nor_linked_across(project):
    project.commit()
    before = (project.path / ".git/config").read_text()
    project.sh("umount .git; unshare -rm sh -c 'umount .git; echo >>.git/config'; ln .git/config alias")
    assert (project.path / ".git/config").read_text() == before
    assert "alias" not in project.names()


@pytest.mark.parametrize("kind", ["tcp", "file", "abstract", "datagram"])
@pytest.mark.needs("/usr/bin/python3")
def test_no_listener_outside_can_be_reached(project, kind):
    family = socket.AF_INET if kind == "tcp" else socket.AF_UNIX
    address = {"tcp": ("127.0.0.1", 0), "abstract": f"\0{project.root}"}.get(kind, f"{project.path}/socket")
    with socket.socket(family, socket.SOCK_DGRAM if kind == "datagram" else socket.SOCK_STREAM) as listener:
        listener.bind(address)
        made = "socketpair(AF_UNIX, SOCK_DGRAM)[0]"
        if kind != "datagram":
            listener.listen()
            made = f"socket({family.name})"
        script = project.write("c.py", f"from socket import *\n{made}.connect({listener.getsockname()!r})")
        subprocess.run(["python3", script], check=True)  # from outside, it does connect
        refusal = "ConnectionRefusedError" if kind in ("tcp", "abstract") else "PermissionError"
        assert refusal in project.run("python3 c.py")["stderr"]


@pytest.mark.needs("/usr/bin/python3")
def test_sockets_among_its_own_processes_work(project):
    script = "import asyncio; asyncio.run(asyncio.start_server(print, '127.0.0.1', 0))"
    assert project.run(["python3", "-c", script])["exit_code"] == 0


@pytest.mark.needs("/usr/bin/python3")
def test_of_unix_sockets_only_those_in_its_own_tmp_are_in_reach(project):
    """Also with the network, which has abstract names, and through a link that lies in /tmp."""
    abstract = f"\0{project.root}"
    project.write(
        "c.py",
        "import os; from socket import *\n"
        "own = socket(AF_UNIX); own.bind('/tmp/own'); own.listen()\n"
        "os.symlink(os.path.abspath('socket'), '/tmp/link'); os.chdir('/tmp')\n"
        f"print(*(socket(AF_UNIX).connect_ex(each) for each in ('/tmp/own', 'own', 'link', {abstract!r})))",
    )
    with ExitStack() as stack:
        for address in f"{project.path}/socket", abstract:
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(address)
            listener.listen()
        assert project.run("python3 c.py", access="network")["stdout"] == "0 0 1 1\n"


@pytest.mark.parametrize("place", ["deep/wt", "."])
def test_our_own_files_in_the_workspace_are_out_of_reach(project, place):
    os.environ["WT_HOME"] = str(project.path / place)
    home = Home.from_environment()
    home.create()
    project.configure("# mine\n", "policy.toml")
    (logins := home.state / "logins.json").write_text("MARKER")
    with ExitStack() as stack:
        stack.enter_context(socket.socket(socket.AF_UNIX)).bind(str(home.socket))
        assert project.sh("grep -r MARKER .; find . -type s")["stdout"] == ""
        script = (
            f"mv deep moved; cd {place}; mv state s; rm policy.toml; echo >policy.toml; echo >config.toml"
        )
        assert project.sh(f"grep -r MARKER .; {script}")["stdout"] == ""
    assert (home.config / "policy.toml").read_text() == "# mine\n"
    assert logins.exists() and not (home.config / "config.toml").exists()
    os.link(logins, project.path / "alias")
    for path in str(logins), "alias":
        assert project.call("file_read", path=path)["message"].startswith("path boundary: ")
    for name in "policy.toml", "config.toml":
        assert project.call("file_write", path=f"{place}/{name}", content="")["code"] == "denied"


def test_a_projects_own_policy_cannot_allow(project):
    project.write(".ttyhelm/policy.toml", '[[rules]]\nprogram = "touch"\ndecision = "allow"\nreason = "x"\n')
    project.write(".ttyhelm/config.toml", f'[sandbox]\nreadable = ["{project.home}"]\n')
    assert project.run("touch x", approved=False)["code"] == "needs_approval"
    assert project.sh("cat ../secret")["stdout"] == ""
