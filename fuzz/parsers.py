"""What must hold of each parser for any bytes, and inputs to start from. Only our own errors may escape."""

import json
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.errors import Error
from ttyhelm.config import Settings, Site
from ttyhelm.files.frames import ReplyReader
from ttyhelm.files.listing import parse_records
from ttyhelm.journal.journal import Header, Journal
from ttyhelm.journal.replay import cast_lines
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.recovery import restore
from ttyhelm.live.status import snapshot_of
from ttyhelm.policy.files import load_policy
from ttyhelm.shell.markers import Marker, MarkerScanner
from ttyhelm.shell.pipes import FrameReader
from ttyhelm.terminal.keys import encode_keys
from ttyhelm.transports.addresses import HIDDEN
from ttyhelm.transports.holder.frames import DATA, Codec, Frame
from ttyhelm.transports.targets import parse_target

Check = Callable[[bytes], None]
PARSERS: dict[str, tuple[Check, tuple[bytes, ...]]] = {}

_SITES = Settings(default_site="far", sites={"far": Site(url="https://far.invalid/?ip={target}")})
_JOURNAL_FILES = ("events.jsonl", *(f"{0:016}{suffix}" for suffix in (".out", ".time", ".screen")))


def parser(*seeds: bytes) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        PARSERS[check.__name__] = check, seeds
        return check

    return register


def pieces(data: bytes) -> list[bytes]:
    size = 1 + sum(data[:1]) % 16
    return [data[start : start + size] for start in range(0, len(data), size)]


@parser(
    b"a\x1b]7770;t;start;s1.1;\r\n\ab\x1b]7770;t;end;s1.1;0\a\x1b]7770;t;prompt;s1;0\a",
    b"\x1b]7770;t;ready;s1;12;ada;far\a\x1b]7770;t;hello;bash\a\x1b]7770;t;exit;s1;7\a\x1b]7770;t;line\a",
)
def markers(data: bytes) -> None:
    def scanned(chunks: list[bytes]) -> list[int | Marker]:
        scanner, found = MarkerScanner("t"), list[int | Marker]()
        for piece in (piece for chunk in chunks for piece in scanner.feed(chunk)):
            found += [piece] if isinstance(piece, Marker) else piece
        return found + list(scanner.held)

    whole = scanned([data])
    assert whole == scanned(pieces(data))
    assert any(isinstance(each, Marker) for each in whole) or whole == list(data)


@parser(
    b'{"event":"greeted","shell":"s1","user":"u","host":"h"}\n{"event":"resized","cols":9,"rows":4}\n'
    b'{"event":"runtyped","at":1.5,"run":1,"shell":"s1","command":"c","caller":"agent","caller_id":"i"}\n'
    b'{"event":"runbegan","offset":1,"run":1,"crlf":true}\n{"event":"gap","reason":"r"}\n'
    b'{"event":"runended","offset":3,"run":1,"error":{"code":"busy","message":"m","hint":"h"}}\n'
    b'{"event":"delivered","run":1,"upto":3,"final":true}\n{"event":"suspended","held":"Gw=="}\n'
    b"|one\r\n\x1b[31mtwo|" + bytes(16) + b"|\0\x28\0\x05before"
)
def journal(data: bytes) -> None:
    fields = dict.fromkeys(("id", "name", "workspace", "target", "transport", "token"), "a")
    header = Header(**fields, program=None, cols=40, rows=5, started_at=0, record=True)
    with tempfile.TemporaryDirectory() as directory:
        for name, content in zip(_JOURNAL_FILES, data.split(b"|"), strict=False):
            Path(directory, name).write_bytes(content)
        session = restore(opened := Journal(Path(directory), header, 2**20), Ledger.replay(opened), 10)
        try:
            snapshot_of(session, scrollback=True)
            for run in session.runs.by_serial.values():
                json.dumps(run.log_entry("a").as_dict(), allow_nan=False)
                opened.output.read(run.start or 0, opened.output.size)
            for line in cast_lines([opened]):
                json.dumps(json.loads(line), allow_nan=False)
        finally:
            session.console.close()


@parser(b"C-x C-f\0M-x\0Enter", b"C-M-S-Up F5 Escape ^C ctrl+a", "é C-é S-Tab".encode())
def keys(data: bytes) -> None:
    with suppress(Error):
        encode_keys(os.fsdecode(data).split("\0"), application_cursor=bool(len(data) % 2))


@parser(
    b"ssh://ada@[::1]:22",
    b"k8s://a/b/c",
    b"docker://a",
    b"10.0.0.7",
    b"https://ada:word@far.invalid:443/a?token=b&next=%3Ftoken%3Dc#d",
)
def targets(data: bytes) -> None:
    """What is shown of a target can be read again, unless a part of it is hidden."""
    try:
        target = parse_target(os.fsdecode(data), _SITES)
    except Error:
        return
    assert HIDDEN in str(target) or type(parse_target(str(target), _SITES)) is type(target)


@parser(b"<r0:>noise<o0:YQ==><e0:><a1:><o1:><x0:>", b"<b0:>", b"<x" + b"1" * 4000 + b":>")
def wsh_frames(data: bytes) -> None:
    def read(chunks: list[bytes]) -> object:
        reader = FrameReader()
        try:
            return [frame for chunk in chunks for frame in reader.feed(chunk)]
        except Error as error:
            return error.code

    assert read([data]) == read(pieces(data))


@parser(rb"d1:0:tls\x20\r", b"a2:ff:bNDAwMDAw", b"d2:0:zeAFLBAAAYgBi", b"noise#0000000ah0:1:t@\r\n#")
def holder_frames(data: bytes) -> None:
    """The input is also given a sound checksum, which a fuzzer would never find, and sent as a payload."""

    def read(chunks: list[bytes]) -> list[dict[str, object]]:
        reader = Codec(types=True)
        return [vars(frame) for chunk in chunks for frame in reader.decode(chunk)]

    line = data + b"#%08x%b@" % (zlib.crc32(data), data)
    assert read([line]) == read(pieces(line))
    frame = Frame(DATA, 1, len(data), data)
    for as_text in True, False:
        assert read([data, Codec(types=False).encode(frame, as_text=as_text)])[-1] == vars(frame)


@parser(b"<0::>noise<12:YWJj:" + b"0f" * 32 + b"><gone>", b"81a4 12 1700000000 ./a b//\n41ed 0 -1 d//\n")
def transfer(data: bytes) -> None:
    def read(chunks: list[bytes]) -> object:
        reader = ReplyReader()
        return [reply for chunk in chunks for reply in reader.feed(chunk)], reader.gone

    assert read([data]) == read(pieces(data))
    with suppress(Error):
        parse_records(os.fsdecode(data))


@parser(
    b"sudo -u ada env A=1 timeout 5 sh -c 'rm -rf \"$(ls | xargs -n1 echo)\"' >out 2>&1 &",
    b"for a in {1..3} $'\\x41\\u00e9\\101'; do find . -exec cat {} \\; ; done; f() { eval \"a\\ b\"; }",
    b"cat <<E | ssh far git -C a push --force\n`id` ${a:-b} $((1+2))\nE\nwatch -n1 env -S 'a b' <(c)",
)
def policy(data: bytes) -> None:
    verdict = load_policy("guarded", Path(os.devnull)).judge(os.fsdecode(data))
    assert verdict.reason
