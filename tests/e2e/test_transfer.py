"""Files arrive, by every way and under every name. Both sides see the workspace."""

import json
import os
import random
import stat
from dataclasses import replace
from pathlib import Path

import pytest

import ttyhelm
from tests.files.support import (
    NOISE,
    both_ways,
    busybox_path,
    contents,
    leftovers,
    put_first_on_path,
    sha256,
    write,
)
from tests.support.far import WAYS, far_side
from tests.support.programs import SCRIPTS, program
from tests.support.refusals import refusal
from tests.support.sampling import sample

NAMES = [
    "a b",
    'it\'s "so"',
    "two\nlines\n",
    "-rf",
    "报告.txt",
    "$(touch ran)`x`!!*",
    "back\\n",
    ".dot",
    "n" * 255,
]
NAMES.append(os.fsdecode(bytes(byte for byte in range(1, 256) if byte != ord("/"))))


@pytest.fixture
def wcp(wt):
    return replace(wt, executable=SCRIPTS / "wcp")


def round_trip(term, data):
    write("source", data)
    for done in term.upload("source", "far", force=True), term.download("far", "back", force=True):
        assert (done.bytes, done.sha256, done.verified) == (len(data), sha256(data), True)
        assert sha256(Path(done.path).read_bytes()) == sha256(data)


def tree_round_trip(term):
    for name in NAMES:
        write(f"tree/{name}/{name}", os.fsencode(name))
    write("tree/large", NOISE)
    write("tree/empty", b"")
    Path("tree/hollow").mkdir()
    up, down = (
        term.upload("tree", "far-tree", recursive=True),
        term.download("far-tree", "back-tree", recursive=True),
    )
    assert contents("tree") == contents("far-tree") == contents("back-tree")
    assert (up.files, up.bytes, up.sha256) == (down.files, down.bytes, down.sha256)
    assert leftovers() == []


@pytest.mark.own_daemon
@pytest.mark.parametrize("way", [*sample(WAYS[:-1], every=2), WAYS[-1]])
def test_files_arrive_identical(wt, way):
    with far_side(way, wt) as target, ttyhelm.start(target) as term:
        for data in b"", b"x", NOISE:
            round_trip(term, data)
        tree_round_trip(term)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.own_daemon
@pytest.mark.parametrize("way", WAYS)
def test_100_mb_arrive_identical(wt, way):
    with far_side(way, wt) as target, ttyhelm.start(target) as term:
        round_trip(term, random.Random(0).randbytes(100_000_000))


@pytest.mark.parametrize("shell", ["zsh", "dash"])
def test_other_shells(start, shell):
    round_trip(start(shell), NOISE)


def test_a_dd_that_has_only_what_posix_asks(term, tmp_path):
    script = f'case $* in *iflag*) exit 1;; esac; exec {program("dd")} "$@"'
    put_first_on_path(term, tmp_path / "bin", "dd", script)
    round_trip(term, NOISE[:50_000])


def test_bash_as_sh(wt, term, tmp_path):
    (tmp_path / "sh").symlink_to(program("bash"))
    term.run(f"PATH={tmp_path}:$PATH")
    round_trip(term, NOISE)
    tree_round_trip(term)


@pytest.mark.own_daemon
def test_busybox_alone_under_verbatim_framing(wt, ttyd, tmp_path):
    path = busybox_path(tmp_path / "bin")
    url = ttyd(shell=["env", f"PATH={path}", f"{path}/ash"]).url
    wt.configure(f'[sites.far]\nurl = "{url}"\nframing = "verbatim"')
    term = ttyhelm.start("far")
    round_trip(term, NOISE)
    tree_round_trip(term)
    assert [entry.name for entry in term.ls_files("far-tree/-rf")] == ["-rf"]


@pytest.mark.parametrize("tool", ["sha256sum", "shasum", "openssl", "md5sum", None])
def test_any_one_tool_verifies(term, tmp_path, tool):
    path = busybox_path(tmp_path / "bin", without=["sha256sum", "md5sum", "sh"])
    for name in filter(None, ["sh", tool]):
        Path(path, name).symlink_to(program(name))
    term.run(f"PATH={path}")
    if tool:
        round_trip(term, b"data")
        assert term.upload("source", "again").checked_with == ("md5" if tool == "md5sum" else "sha256")
    else:
        assert "sha256sum, shasum, openssl or md5sum" in refusal(term.upload, write("source"), "far").message


@pytest.mark.parametrize("tool", ["base64", "stty", "dd", "tar"])
def test_a_missing_tool_is_named(term, tmp_path, tool):
    path = busybox_path(tmp_path / "bin", without=[tool, "sh"])
    Path(path, "sh").symlink_to(program("dash"))
    term.run(f"PATH={path}")
    assert tool in refusal(term.upload, write("tree/file").parent, "far", recursive=True).message
    assert term.run("echo usable").output == "usable\n"


@both_ways
def test_any_name_works_alone(term, way):
    Path("to").mkdir()
    for name in NAMES:
        getattr(term, way)(str(write(name)), "to")
    assert contents("to") == dict.fromkeys(NAMES, b"data")
    assert [entry.name for entry in term.ls_files("to")] == sorted(NAMES)


def test_ls_files(wt, term):
    write("here/.hidden", b"12345")
    Path("here/inner").mkdir()
    Path("here/link").symlink_to("nowhere")
    os.mkfifo("here/pipe")
    term.run("cd here")
    files = wt.json("ls-files")["files"]
    kinds = {".hidden": "file", "inner": "directory", "link": "symlink", "pipe": "other"}
    assert {entry["name"]: entry["type"] for entry in files} == kinds
    assert files[0]["size"] == 5 and wt.json("ls-files", ".hidden")["files"] == files[:1]
    assert wt.ok("ls-files", "inner") == "" and wt.ok("ls-files").splitlines()[1].startswith("drwx")
    assert wt.error("ls-files", "absent")["code"] == "not_found"


def test_far_paths_start_at_the_shells_directory_or_its_home(wt, term):
    term.run("mkdir deep && cd deep")
    assert wt.json("upload", write("a"), write("b"), ".")["verified"]
    wt.ok("upload", "a", "~/c")
    wt.ok("download", "b", "~/c", wt.inside("got").cwd)
    assert (sorted(contents("deep")), sorted(contents("got"))) == (["a", "b"], ["b", "c"])
    assert (wt.home / "c").exists()


@both_ways
def test_nothing_is_replaced_without_force(term, way):
    copy = getattr(term, way)
    write("tree/new"), write("tree/in/both", b"new"), write("to/tree/other")
    write("to/tree/in/both", b"old").chmod(0o640)
    before = contents("to")
    assert refusal(copy, "tree", "to").hint.startswith("pass -r")
    assert refusal(copy, "tree", "to", recursive=True).code == "exists"
    assert refusal(copy, "tree/new", "to/tree/in/both").code == "exists"
    assert refusal(copy, "tree", "to/tree/other", recursive=True, force=True).code == "exists"
    assert refusal(copy, ["tree/new", "tree/in/both"], "to/tree/other", force=True).code == "not_found"
    assert refusal(copy, ["tree/in/both", "to/tree/in/both"], ".").code == "bad_request"
    assert contents("to") == before
    copy("tree/new", "to/tree/in/both", force=True)
    assert stat.S_IMODE(Path("to/tree/in/both").stat().st_mode) == 0o640
    copy("tree", "to", recursive=True, force=True)
    assert contents("to/tree") == contents("tree") | {"other": b"data"}


@both_ways
@pytest.mark.parametrize(("source", "copied"), [("tree/file", "to"), ("tree", "to/file")])
def test_preserve(term, way, source, copied):
    write("tree/file").chmod(0o777)
    os.utime("tree/file", (10**9, 10**9))
    getattr(term, way)(source, "to", recursive=True, preserve=True)
    getattr(term, way)(source, "plain-to", recursive=True)
    kept, plain = Path(copied).stat(), Path(f"plain-{copied}").stat()
    assert (stat.S_IMODE(kept.st_mode), kept.st_mtime) == (0o777, 10**9)
    assert plain.st_mode & stat.S_IXUSR and not plain.st_mode & stat.S_IWOTH and plain.st_mtime > 10**9


@both_ways
def test_links_are_followed(term, way):
    write("elsewhere/file"), Path("tree").mkdir(), Path("alias").symlink_to(write("real", b"old"))
    Path("tree/link").symlink_to("../elsewhere")
    getattr(term, way)("tree", "to", recursive=True)
    assert contents("to") == {"link": None, "link/file": b"data"} and not Path("to/link").is_symlink()
    getattr(term, way)("tree/link/file", "alias", force=True)
    assert Path("real").read_bytes() == b"data"
    Path("tree/loop").symlink_to(".")
    assert refusal(getattr(term, way), "tree", "looped", recursive=True).code == "bad_request"


def test_within_confines_local_paths(wt, term):
    inside, secret = write("inside/tree/file").parents[1].absolute(), write("outside/secret").absolute()
    (inside / "tree/out").symlink_to(secret.parent)
    for local in secret, "../outside/secret", "tree/out/secret", "tree", "~":
        assert refusal(term.upload, local, "far", recursive=True, within=inside).code == "denied"
    for local in secret, "..", "tree/out", "tree/out/new":
        assert refusal(term.download, "inside/tree/file", local, force=True, within=inside).code == "denied"
    assert contents("outside") == {"secret": b"data"}
    term.upload("tree/file", "far", within=inside)
    assert term.download("far", ".", within=inside).path == str(inside / "far")


def test_the_journal_has_the_name_size_and_hash_but_not_the_payload(wt, term):
    data = b"top secret payload " * 3000
    round_trip(term, data)
    journal = Path(term.status().journal)
    stored = b"".join(path.read_bytes() for path in journal.iterdir())
    assert b"secret" not in stored and b"dG9wIHNlY3JldCBwYXls" not in stored and len(stored) < 20_000
    events = [json.loads(line) for line in (journal / "events.jsonl").read_text().splitlines()]
    recorded = [(each["label"], each["size"]) for each in events if each.get("sha256") == sha256(data)]
    assert recorded == [(f"file {wt.cwd}/far", len(data)), ("file far", len(data))]
    assert [line for line in term.snapshot().lines if line][:2] == [
        "ready> upload source to far",
        "ready> download far",
    ]
    refusal(term.download, "absent", ".")
    assert [entry.exit_code == 0 for entry in term.log()] == [True, True, False]


@pytest.mark.own_daemon
def test_wcp_finds_a_session_a_site_a_host_or_an_address(wt, wcp, ttyd):
    url = ttyd().url
    sites = f'[sites.site]\nurl = "{url}"\n[sites.gate]\nurl = "{url}/?ip={{target}}"'
    wt.configure(f'default_site = "gate"\n{sites}')
    ttyhelm.start(name="live")
    write("a:b")
    for number, machine in enumerate(["live", "site", "10.0.0.7", f"[{url}]"]):
        assert wcp.json("./a:b", f"{machine}:up{number}")["sha256"] == sha256(b"data")
    assert "verified" in wcp.ok("site:up2", "site:up3", wt.inside("got").cwd)
    assert contents("got") == {"up2": b"data", "up3": b"data"}
    assert [status.name for status in ttyhelm.sessions()] == ["live"]
    assert wt.ok("run", "--", "echo ${FAR_SIDE-local}") == "local\n"  # no record of a remote was left
    ttyhelm.start(name="site")
    assert "both a session and a site" in wcp.error("site:up0", "x")["message"]


@pytest.mark.parametrize(
    "words", [["a"], ["a", "b"], ["x:a", "y:b"], ["x:a", "b", "."], ["https://x/:a", "."]]
)
def test_wcp_usage(wcp, words):
    assert wcp(*words).status == 2


def test_a_terminal_gets_a_progress_bar(wt, ttyd, terminal):
    person = terminal("wcp", write("[red]big", NOISE), f"[{ttyd().url}]:far")
    assert person.wait_exit() == 0
    bar = person.lines()[-3 if len(person.lines()) > 3 else 1]
    assert "[red]big" in bar and "2.1/2.1 MB" in bar and "B/s" in bar and "0:00:00" in bar, person.lines()
