"""Runs the examples in the docs, with their hosts on loopback and their paths in the workspace."""

import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.agent.support import STARTING_S, echo, scripted
from tests.support.browser import give_browser
from tests.support.debugger import build_crasher
from tests.support.manual import PAGES, blocks, scripts_in
from tests.support.programs import CHECKOUT, require
from tests.support.sampling import slow
from tests.support.sshd import serve_sshd

__all__ = ["scripted"]

pytestmark = [pytest.mark.own_daemon, pytest.mark.timeout(4 * STARTING_S)]

# What the examples call that would change the machine, or is not the point.
STAND_INS = {
    "make": 'echo "made $1"',
    "systemctl": "echo active",
    "uptime": "echo up",
    "nvidia-smi": "echo GPU 0",
    "sudo": "stty -echo; printf 'Password: '; read -r word; stty echo; echo \"${#word} letters\"",
    "codex": "PS1='> ' exec sh",
}
FILES = """
mkdir -p build crash logs probes far ~/bin
echo dump | tee crash/core crash/core.1234 core.1234 a b app.log logs/a probes/a probe.sh >/dev/null
echo sesame >password-file
"""
MEMBER = f"""
[[crew.agents]]
id = "stand-in"
command = "{sys.executable}"
args = ["{CHECKOUT}/tests/crew/member.py", "reports"]
"""
CORE = "gdb -q -batch -ex run -ex 'gcore core' ./app"


class Example(NamedTuple):
    before: str = ""
    after: str = ""
    prints: str = ""  # a pattern
    tolerated: int = 124  # the status of a command that goes on


# Each is found by how it starts.
EXAMPLES = {
    "wt run -- 'cd build &&": Example(
        f"{CORE}; cp core app build; mv core far", "cmp core far/core", "made test.*up"
    ),
    "wt run -- 'cd build'": Example(after="wt run -- pwd", prints="made test\n.*/build\n$"),
    "wt login https:": Example(prints="prod\nup\n$"),
    "wt session start ssh://old-host": Example(after="wt run -s old -- 'echo $FAR_SIDE'", prints="yes\n$"),
    "export ANTHROPIC_API_KEY": Example("git init -q", prints="review this"),
    "wcp '[https:": Example(
        "mkdir evidence; cp a logs/web.log; wt session start -s prod",
        "cat core web.log far/probes/a evidence/core.1234 evidence/app.log ~/bin/probe.sh",
        r"(dump\n){6}$",
    ),
    "url=$(wt interact": Example(CORE, prints=r'"matched": true.*\$1 = 42'),
    "wt log --all --since": Example(
        "wt run -- make test", "grep -c 'made test' incident.html", "exit 0 +make test"
    ),
    "wt daemon restart": Example("wt run -- x=kept", "wt run -- 'echo $x'", "kept\n$"),
    "job=$(wt run": Example(prints="made test"),
    "tests=$(wt run": Example(prints="done, exit 0"),
    "wt policy check -- 'sudo timeout": Example(prints="ask: recursive or forced deletion", tolerated=1),
    "wt session start -s build": Example(CORE, "wt run -s lab2 -- echo there", "there\n$"),
    "wt run --until-input -- sudo apt-get": Example(prints="Password: .*6 letters"),
    "wt run --until-input -- ssh": Example(after="wt run -- 'echo far: $FAR_SIDE'", prints="far: yes"),
    "wt send --enter 'vim": Example("wt session start", "wt run -- cat notes.txt", "first line\n$"),
    "wsh db1": Example("wt session start -s build --cwd crash", "cat far/logs/a core", r"up\n(dump\n){2}$"),
    "wt session start --each": Example(prints="== web1, web2, web3: exit 0\nactive"),
    "wt run -s web1": Example("wt session start -s web1; wt session start -s web2", prints=r"web2 \| active"),
}
NOT_RUN_HERE = {
    "scripts/install": "test_install.py",
    ".venv/bin/python -m benchmarks": "takes ten minutes",
    "scripts/test": "they run the tests themselves",
    "wt session start --durable": "needs a person: test_durable.py",
    "wsh -N -L": "needs a person: test_durable_channels.py",
    "wt skill install": "needs Claude Code",
    "wt crew list": "needs Claude Code: test_crew_real.py",
    "wsh --site prod i-": "needs AWS: test_gateways.py has stand-ins",
    "wt session start https://term.example.com --transport browser": "needs a window: test_browser.py",
    "wt approve 3f9a1c07 --always": "needs a person: test_grants.py",
    "wt run -- systemctl restart": "needs a person: test_approvals.py",
    "wt run --until-input -- sudo systemctl": "needs a person: test_asking.py",
    "wt ui": "it opens a browser: test_watching.py",
}
SCRIPTS = [script for page in PAGES if page.stem != "getting-started" for script in scripts_in(page)]


# Each is found by a piece of it.
PYTHON_EXAMPLES = {
    "nvidia-smi": Example(prints="^0 GPU 0"),
    "ttyhelm.Agent": Example(
        "import os; os.mkdir('project'); os.chdir('project'); os.mkdir('app')",
        prints="heard: Which.*heard: And the lexer",
    ),
    "ttyhelm.Crew": Example("import ttyhelm", "print(reply)", "got 1: Review my last commit"),
    "term.ls_files": Example(
        "import os, ttyhelm; os.remove('core.1234'); term = ttyhelm.start(cwd='crash'); workspace = '.'",
        "print(done.verified, open('far/b').read())",
        "True dump",
    ),
    "term.wait_done": Example(
        "import ttyhelm; ttyhelm.start(name='prod')", "print(result.output)", "made test"
    ),
    "def terminal_title": Example(
        "import pathlib, ttyhelm\nfrom ttyhelm.tools.context import *\nfrom ttyhelm.tools.tool import *\n"
        "class Title(Result):\n    title: str",
        "ttyhelm.start(name='t').run(r'printf \"\\033]2;mine\\a\"')\n"
        "print(terminal_title.run(Context(Scope('test', pathlib.Path())), {'session': 't'}).title)",
        "mine",
    ),
    "class SiteFiles": Example(
        "from ttyhelm.transports.base import FileApi", "print(SiteFiles().name)", "site"
    ),
}
PROGRAMS = [program for page in PAGES for program in blocks(page, "python")]


def test_no_example_is_forgotten():
    assert [script for script in SCRIPTS if not script.startswith((*EXAMPLES, *NOT_RUN_HERE))] == []
    assert [program for program in PROGRAMS if not any(piece in program for piece in PYTHON_EXAMPLES)] == []


@pytest.mark.parametrize("opening", [slow(each)[0] if "API_KEY" in each else each for each in EXAMPLES])
def test_shell_example(run_example, opening):
    (script,) = (script for script in SCRIPTS if script.startswith(opening))
    before, after, prints, tolerated = EXAMPLES[opening]
    stop_at_failure = f"trap 'status=$?; [ $status = {tolerated} ] || exit $status' ERR"
    printed = run_example("bash", script, [stop_at_failure, before], [after, "true"])
    assert re.search(prints, printed, re.DOTALL), printed


@pytest.mark.parametrize("piece", PYTHON_EXAMPLES)
def test_python_example(run_example, piece):
    (program,) = (program for program in PROGRAMS if piece in program)
    before, after, prints, _ = PYTHON_EXAMPLES[piece]
    printed = run_example(sys.executable, program, [before], [after])
    assert re.search(prints, printed, re.DOTALL), printed


@pytest.fixture
def run_example(wt, ttyd, scripted):
    url = ttyd().url
    site = f'{{url = "{url}/?host={{target}}", policy = "open"}}'  # with no terminal, we count as an agent
    wt.configure(f'default_site = "work"\nsites.work = {site}\n{MEMBER}')
    places = {
        r"https://term\.example\.com|http://127\.0\.0\.1:7681": url,
        "wt interact ": "wt interact --port 0 ",  # examples run side by side
        '"codex"': '"stand-in"',
        "/var/crash": f"{wt.cwd}/crash",
        "/var|/tmp": f"{wt.cwd}/far",
    }
    (stand_ins := wt.home / "stand-ins").mkdir()
    for name, code in STAND_INS.items():
        (stand_ins / name).write_text(f"#!/bin/sh\n{code}\n")
        (stand_ins / name).chmod(0o755)
    wt.add_to_rc(".bashrc", f"PATH={stand_ins}:$PATH")
    (wt.home / ".profile").write_text(". ~/.bashrc\n")
    subprocess.run(["bash", "-ec", FILES], check=True)
    build_crasher(wt.cwd)
    give_browser(wt)
    scripted(echo, "anthropic")

    def run(interpreter, example, before, after):
        require(*re.findall(r"\b(?:curl|gdb|git|vim)(?= )", "\n".join([*before, example])))
        example = re.sub(
            "|".join(f"({place})" for place in places),
            lambda found: [*places.values()][found.lastindex - 1],
            example,
        )
        done = subprocess.run(
            [interpreter, "-c", "\n".join([*before, example, *after])],
            env=wt.env | {"PATH": path, "BROWSER": "true"},
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    with serve_sshd(env=wt.env, cwd=wt.cwd) as sshd:
        path = f"{stand_ins}:{wt.home}/bin:{sshd.path_with('-oHostName=127.0.0.1', '-p', sshd.port)}"
        yield run
