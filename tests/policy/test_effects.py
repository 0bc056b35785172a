import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ttyhelm.policy.catalog import DATA, find_program
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.keys import of_keys
from ttyhelm.policy.places import DirectoryNeeded, Place

LINES = {
    label: [line.replace("⏎", "\n") for line in lines.strip().splitlines()]
    for label, lines in re.findall(
        r"(?ms)^\[(\w+)\]\n(.*?)(?:\n\n|\Z)", Path(__file__).with_name("effects.txt").read_text()
    )
}


def judge(line, name="guarded", cwd=None, **options):
    return load_policy(name, Path(os.devnull)).judge(line, Place(directory=cwd, **options))


@pytest.mark.parametrize("label", ["read", "scratch", "change", "unknown", "destroy"])
def test_each_line_has_its_effect(label):
    decision = "allow" if label in ("read", "scratch") else "ask"
    assert [
        line for line in LINES[label] if (judge(line).effect, judge(line).decision) != (label, decision)
    ] == []


@pytest.mark.parametrize("label", ["allow", "ask"])
def test_guarded_decides_as_labelled(label):
    assert [line for line in LINES[label] if judge(line).decision != label] == []


@pytest.mark.parametrize(
    ("line", "decisions"),
    [
        ("ls", "allow allow allow allow"),
        ("cd /srv", "allow allow allow allow"),
        ("touch /tmp/x", "ask allow allow allow"),
        ("touch /srv/x", "ask ask allow allow"),
        ("make", "ask ask allow allow"),
        ("cat ~/.ssh/id_rsa", "ask ask ask allow"),
        ("reboot", "ask ask ask allow"),
    ],
)
def test_the_table(line, decisions):
    assert [
        judge(line, name).decision for name in ("read-only", "guarded", "relaxed", "open")
    ] == decisions.split()


@pytest.mark.parametrize("line", ["openssl rsa -in a.key", "cat ~/.ssh/id_rsa >copy", "dd if=/etc/shadow"])
def test_relaxed_asks_about_credentials_whatever_else_the_command_does(line):
    assert judge(line, "relaxed").decision == "ask"


@pytest.mark.parametrize(
    ("cwd", "line", "effect"),
    [
        ("/tmp/a", "touch x", "scratch"),
        ("/tmp/a", "touch ../../x", "change"),
        ("/tmp/a", "rm -rf x", "destroy"),
        ("/srv", "touch x", "change"),
        ("/etc", "rm passwd", "destroy"),
        ("/", "cd etc && rm passwd", "destroy"),
    ],
)
def test_the_directory_decides(cwd, line, effect):
    assert judge(line, cwd=cwd).effect == effect


@pytest.mark.parametrize("line", ["grep -r token", "grep -r '' .", "tar cf - ."])
def test_all_of_a_home_directory_asks_and_all_of_a_project_does_not(line):
    assert [judge(line, cwd=cwd).decision for cwd in ("/home/ada", "/home/ada/app")] == ["ask", "allow"]


def test_the_sandbox_may_print_its_own_environment():
    assert judge("env", "workspace").decision == "allow"


def test_the_directory_is_asked_for_only_if_it_decides():
    policy, place = (
        load_policy("guarded", Path(os.devnull)),
        Place(can_ask=True),
    )
    for line in *LINES["allow"], "cd /tmp && touch x", "reboot":
        policy.judge(line, place)
    with pytest.raises(DirectoryNeeded):
        policy.judge("touch x", place)


def test_a_verdict_lists_each_part_that_asks():
    verdict = judge("make 'a b' && ls | sudo rm -r /srv/x")
    assert (verdict.effect, verdict.part) == ("destroy", "rm -r /srv/x")
    assert [(part.text, part.effect) for part in verdict.parts] == [
        ("make 'a b'", "unknown"),
        ("rm -r /srv/x", "destroy"),
    ]
    assert [word.text for word in verdict.parts[0].command.words] == ["make", "a b"]


@pytest.mark.parametrize("line", ["sh", "psql", "sudo bash -c sh", "redis-cli", "ssh db1"])
def test_what_runs_its_stdin_is_no_read_when_it_is_fed(line):
    assert (judge(line).decision, judge(line, piped=True).decision) == ("allow", "ask")


@pytest.mark.parametrize(
    ("running", "paging", "reading", "others"),
    [
        (
            "dmesg | less",
            True,
            ["q", " ", "G", "/error\r", "\x1b[6~"],
            ["!id\r", "v", "s", "|", "-", "q/bin/x\r", "/\x7f!"],
        ),
        ("git log", False, ["q"], ["/sbin/x\r"]),
        ("vim x", True, [], ["q", ":q\r"]),
        ("top", False, ["q", "M", "1"], ["k", "r", "W"]),
        (
            'gdb -q "$exe" "$core"',
            False,
            ["bt\r", "p *p\r", "thread apply all bt 10\r", "quit\r"],
            ["run\r", "shell id\r", 'p $_shell("id")\r', "q\recho >x\r", "\x1b[A\r"],
        ),
        ("gdb -p 1", False, [], ["bt\r"]),
        (
            "sudo -u postgres psql",
            False,
            ["select 1;\r", "\\dt\r", "\\q\r", "drop t"],
            ["drop table t;\r", "\\! id\r", "\\gexec\r"],
        ),
        ("psql", True, ["q"], ["select 1;\r"]),
        ("psql -c 'select 1'", False, [], ["select 1 > x\r"]),
        ("redis-cli", False, ["GET a\r"], ["DEL a\r"]),
        ("bash; less x", True, [], ["/bin/x\r"]),
        ("", True, [], ["q"]),
    ],
)
def test_keys_inside_a_program(running, paging, reading, others):
    for keys in reading + others:
        entered = keys.rpartition("\r")[0].replace("\r", "\n")
        assert (of_keys(running, keys, entered, paging=paging).kind == "read") == (keys in reading), keys


def test_no_program_is_described_twice():
    keys = [
        key for path in DATA.glob("*.toml") for key in re.findall(r'(?m)^\["?(.*?)"?\]', path.read_text())
    ]
    names = " ".join(keys).split()
    assert len(names) == len(set(names)) and all(map(find_program, names))


def test_the_sql_parser_is_loaded_only_for_sql():
    script = "import sys, ttyhelm.policy.files as f; f.load_policy('guarded', f.Path('/')).judge('ls')"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'sqlglot' not in sys.modules"], check=True)
