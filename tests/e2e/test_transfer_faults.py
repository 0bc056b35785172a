"""Each fault is retried or named. The destination stays as it was, and the shell stays usable."""

import itertools
import os
import re
import resource
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.files.support import (
    LONG_NOISE,
    MB,
    NOISE,
    assert_shell_is_clean,
    both_ways,
    contents,
    leftovers,
    midway,
    put_first_on_path,
    sha256,
    unprivileged,
    write,
)
from tests.support.cli import finish
from tests.support.programs import program
from tests.support.refusals import refusal
from tests.support.relay import Relay
from tests.support.sampling import slow
from tests.support.waiting import wait_until


@pytest.fixture
def relay(ttyd):
    with Relay(ttyd().port) as relay:
        yield relay


def interrupt():
    raise KeyboardInterrupt


def assert_arrived(done, data):
    assert (done.verified, done.sha256, sha256(Path(done.path).read_bytes())) == (True, *[sha256(data)] * 2)
    assert leftovers() == []


def flip(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :]


def flip_payload(data):
    """Leaves the WebSocket's own framing alone. Towards the server, a payload is masked."""
    if run := re.search(rb"[A-Za-z0-9+/]{900}", data):
        return flip(data, run.start() + 450)
    return flip(data, 30_000) if len(data) > 60_000 else data


def sometimes(damage, *turns):
    """Lets `damage` have its way on those of its turns."""
    count = itertools.count(1)

    def pass_on(data):
        if (damaged := damage(data)) == data or next(count) not in turns:
            return data
        pass_on.times += 1
        return damaged

    pass_on.times = 0
    return pass_on


@both_ways
def test_what_is_missing_or_not_a_file(term, way):
    copy = getattr(term, way)
    write("tree/file"), os.mkfifo("tree/fifo")
    assert refusal(copy, "absent", "to").code == "not_found"
    assert refusal(copy, "tree/file", "absent/to").code == "not_found"
    assert refusal(copy, "tree/file", "absent/").code == "not_found"
    assert refusal(copy, "nul\0", "to").code == "bad_request"
    for source, destination in [
        ("tree/fifo", "to"),
        ("/dev/zero", "to"),
        ("tree", "to"),
        ("tree/file", "tree/fifo"),
    ]:
        assert "FIFO" in refusal(copy, source, destination, recursive=True, force=True).message
    assert os.listdir() == ["tree"] and Path("tree/fifo").is_fifo()  # noqa: PTH208


def test_no_permission_on_the_far_side(wt):
    term = ttyhelm.start(program=unprivileged("bash"))
    write("tree/open"), write("tree/secret").chmod(0), Path("closed").mkdir(0o555)
    assert refusal(term.download, "tree/secret", "to").code == "denied"
    assert "secret" in refusal(term.download, "tree", "to", recursive=True).message
    assert refusal(term.upload, "tree/open", "closed").code == "denied"
    assert not Path("to").exists() and leftovers() == []


def test_no_permission_here(wt, term):
    write("open"), write("secret").chmod(0), Path("closed").mkdir(0o555)
    first, *words = unprivileged(str(wt.executable))
    user = type(wt)(wt.env, wt.cwd, Path(program(first)))
    assert user.error(*words, "upload", "secret", "to")["code"] == "denied"
    assert user.error(*words, "download", "open", "closed")["code"] == "denied"
    assert not Path("to").exists() and leftovers() == []


@pytest.mark.parametrize("shell", ["bash", "ash"])
def test_no_room_on_the_far_side(start, shell):
    term = start(shell)
    modes = term.run("ulimit -f 3000; stty -g").output
    error = refusal(term.upload, write("source", LONG_NOISE), write("to", b"old"), force=True)
    assert error.code == "storage_failed", error
    assert Path("to").read_bytes() == b"old" and leftovers() == []
    assert_shell_is_clean(term, modes)


def test_an_upload_starts_over_if_it_cannot_copy_what_was_left(term, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        term.upload(write("source", LONG_NOISE), "to", on_progress=midway(interrupt))
    full_disk = f'case $3 in *.part) echo half; exit 1;; esac; exec {program("head")} "$@"'
    put_first_on_path(term, tmp_path / "bin", "head", full_disk)
    assert_arrived(done := term.upload("source", "to"), LONG_NOISE)
    assert done.resumed_from == 0


def test_a_download_needs_no_room_on_the_far_side(term):
    term.run("ulimit -f 0")
    assert_arrived(term.download(write("source", NOISE), "to"), NOISE)


def test_no_room_here(wt, term):
    write("source", LONG_NOISE), write("to", b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3 * MB, limits[1]))
    try:
        assert refusal(term.download, "source", "to", force=True).code == "storage_failed"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("to").read_bytes() == b"old" and leftovers() == []


@pytest.mark.parametrize(
    ("way", "change"),
    [
        *itertools.product(["upload", "download"], ["overwritten", "cut"]),
        ("upload", "grown"),
        ("download", "both"),
    ],
)
def test_a_file_that_changes_under_us(term, way, change):
    def act():
        with Path("source").open("r+b") as file:
            file.seek(0, os.SEEK_END if change == "grown" else os.SEEK_SET)
            file.truncate(MB) if change == "cut" else file.write(b"changed")
            if change == "both":
                file.truncate(len(LONG_NOISE) + 1)

    write("source", LONG_NOISE), write("to", b"old")
    error = refusal(getattr(term, way), "source", "to", force=True, on_progress=midway(act))
    assert error.code == "checksum_mismatch" and "changed" in error.message
    assert Path("to").read_bytes() == b"old" and leftovers() == []


def test_the_far_disk_is_what_is_checked(term):
    def spoil():
        with leftovers()[0].open("r+b") as part:
            part.write(b"rot")

    error = refusal(
        term.upload, write("source", LONG_NOISE), write("to"), force=True, on_progress=midway(spoil)
    )
    assert error.code == "checksum_mismatch" and Path("to").read_bytes() == b"data"


@both_ways
def test_a_corrupted_block_goes_again(relay, way):
    term = ttyhelm.start(relay.url)
    modes = term.run("stty -g").output
    relay.damage_up = relay.damage_down = damage = sometimes(flip_payload, 5, 40)
    assert_arrived(getattr(term, way)(write("source", LONG_NOISE), "to"), LONG_NOISE)
    assert damage.times == 2
    assert_shell_is_clean(term, modes)


@both_ways
def test_endless_corruption_is_an_error(relay, way):
    term = ttyhelm.start(relay.url)
    modes = term.run("stty -g").output
    relay.damage_up = relay.damage_down = flip_payload
    error = refusal(getattr(term, way), write("source", NOISE[: MB // 4]), write("to"), force=True)
    assert error.code == "checksum_mismatch" and Path("to").read_bytes() == b"data" and leftovers() == []
    assert_shell_is_clean(term, modes)


@pytest.mark.parametrize("lost", ["the end of a request", "the end of a reply"])
def test_a_lost_end_is_no_hang_and_nothing_is_done_twice(relay, lost):
    term = ttyhelm.start(relay.url)
    modes = term.run("stty -g").output

    def is_placed(data):
        return Path("to").exists()

    if "request" in lost:
        relay.damage_up = damage = sometimes(lambda data: flip(data, len(data) - 1), 4)
    else:
        relay.damage_down = damage = sometimes(
            lambda data: data.replace(b">", b" ") if is_placed(data) else data, 1
        )
    assert_arrived(term.upload(write("source"), "to"), b"data")
    assert damage.times == 1
    assert_shell_is_clean(term, modes)


@both_ways
def test_a_broadcast_message_costs_only_a_retry(any_term, way):
    terminal = Path(any_term.run("tty").output.strip())

    def broadcast(done, total):
        if done % (4 * MB) == 0:
            descriptor = os.open(terminal, os.O_WRONLY | os.O_NOCTTY)
            os.write(descriptor, b"\r\n\aBroadcast message from <root@db1> (12:00:01):\r\n\r\nGoing down\r\n")
            os.close(descriptor)

    assert_arrived(
        getattr(any_term, way)(write("source", LONG_NOISE), "to", on_progress=broadcast), LONG_NOISE
    )


@both_ways
@pytest.mark.parametrize("shell", ["bash", "dash", *slow("zsh", "ash")])
def test_ctrl_c_and_resuming(start, shell, way, tmp_path):
    term = start(shell)
    if shell == "bash":
        (tmp_path / "sh").symlink_to(program("bash"))
        term.run(f"PATH={tmp_path}:$PATH")
    modes, copy = term.run("stty -g").output, getattr(term, way)
    with pytest.raises(KeyboardInterrupt):
        copy(write("source", LONG_NOISE), "to", on_progress=midway(interrupt))
    assert_shell_is_clean(term, modes)
    assert not Path("to").exists()
    assert_arrived(done := copy("source", "to"), LONG_NOISE)
    assert done.resumed_from >= 2 * MB


@both_ways
def test_a_tree_resumes_but_a_changed_source_starts_over(term, way):
    copy = getattr(term, way)
    for number in range(40):
        write(f"tree/{number:02}", LONG_NOISE[number : number + MB // 4])
    for destination in "resumed", "restarted":
        with pytest.raises(KeyboardInterrupt):
            copy("tree", destination, recursive=True, on_progress=midway(interrupt))
    assert copy("tree", "resumed", recursive=True).resumed_from >= 2 * MB
    assert contents("resumed") == contents("tree")
    write("tree/00", NOISE[: MB // 4])
    assert copy("tree", "restarted", recursive=True).resumed_from == 0
    assert contents("restarted") == contents("tree") and leftovers() == []


@both_ways
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_client_that_is_ended(wt, relay, way, ending):
    term = ttyhelm.start(relay.url)
    modes = term.run("stty -g").output
    relay.delay = 0.05
    client = wt.spawn(way, write("source", 2 * LONG_NOISE), "to")
    wait_until(lambda: any(part.stat().st_size >= 2 * MB for part in leftovers()), "a few blocks")
    client.send_signal(ending)
    assert finish(client).status != 0
    relay.delay = 0
    assert_shell_is_clean(term, modes)
    assert wt.json(way, "source", "to")["resumed_from"] >= MB
    assert Path("to").read_bytes() == 2 * LONG_NOISE


@both_ways
def test_a_persons_ctrl_c_stops_it(wt, relay, terminal, way):
    term = ttyhelm.start(relay.url)
    modes = term.run("stty -g").output
    (person := terminal("wt", "attach", "-s", term.name)).wait_for(any, "the screen")
    relay.delay = 0.05
    client = wt.spawn(way, "--json", write("source", 4 * LONG_NOISE), "to")
    wait_until(lambda: any(part.stat().st_size >= 2 * MB for part in leftovers()), "a few blocks")
    person.type("\x03")
    assert "a person stopped the transfer" in finish(client).stdout and not Path("to").exists()
    relay.delay = 0
    assert wt.as_person("hand-back").status == 0
    assert_shell_is_clean(term, modes)
    assert wt.json(way, "source", "to")["resumed_from"] >= MB


@both_ways
def test_a_dropped_connection(relay, way):
    write("source", 2 * LONG_NOISE)
    error = refusal(getattr(ttyhelm.start(relay.url), way), "source", "to", on_progress=midway(relay.reset))
    assert error.code == "session_ended" and not Path("to").exists()
    assert_arrived(done := getattr(ttyhelm.start(relay.url), way)("source", "to"), 2 * LONG_NOISE)
    assert done.resumed_from >= 2 * MB


@pytest.mark.parametrize("shell", ["bash", "zsh", "dash", "ash"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_shell_gets_no_payload_when_the_far_script_is_ended(start, shell, ending):
    term = start(shell)
    modes = term.run("stty -g").output

    def end_script():
        with suppress(ProcessLookupError):
            os.killpg(psutil.Process(term.status().pid).children()[0].pid, ending)

    error = refusal(term.upload, write("source", 2 * LONG_NOISE), "to", on_progress=midway(end_script))
    assert "stopped on the far side" in error.message
    assert_shell_is_clean(term, modes)


@pytest.mark.parametrize(
    "name", ["./../escaped", "../escaped", "{cwd}/escaped", "./in/../../escaped", "./.."]
)
def test_the_far_side_cannot_name_a_file_outside(wt, term, tmp_path, name):
    write("tree/in/file"), Path("to").mkdir()
    extra = f"echo '81a4 0 0 {name.format(cwd=wt.cwd)}//'"
    put_first_on_path(term, tmp_path / "bin", "find", f'{program("find")} "$@"; {extra}')
    assert refusal(term.download, "tree", "to", recursive=True, force=True).code == "denied"
    assert contents("to") == {} and list(tmp_path.rglob("escaped")) == []


def test_a_download_does_not_write_through_links(term):
    (
        write("tree/in/file"),
        write("tree/plain"),
        write("outside/kept", b"old"),
        Path("to/tree").mkdir(parents=True),
    )
    Path("to/tree/in").symlink_to("../../outside")
    Path("to/tree/plain").symlink_to("../../outside/kept")
    assert refusal(term.download, "tree", "to", recursive=True, force=True).code == "exists"
    Path("to/tree/in").unlink()
    term.download("tree", "to", recursive=True, force=True)
    assert contents("outside") == {"kept": b"old"} and contents("to/tree") == contents("tree")


def test_keys_sent_right_after_a_refused_transfer_reach_the_shell(wt, start):
    term = start("bash")
    for name in "source", "taken":
        (wt.cwd / name).write_text(name)
    assert refusal(term.upload, "source", "taken").code == "exists"
    term.send("echo $((6 * 7))nd", enter=True)
    assert term.wait_text("42nd").matched
