"""How results and errors are printed, and the status that a command ends with."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from ttyhelm.api.errors import Error
from ttyhelm.api.record import as_json

STILL_RUNNING = 124
INTERRUPTED = 128 + signal.SIGINT
FAILED = 255

_json_wanted = False  # not on click's context, which is gone by the time that an error is printed


def set_json_wanted(wanted: bool) -> None:
    global _json_wanted
    _json_wanted = wanted


def wants_json() -> bool:
    return _json_wanted


def report(fields: Mapping[str, Any], text: str | None = None, *, escaped: bool = False) -> None:
    """Prints the result: `fields` with --json, else `text`. `escaped` JSON is ASCII, and can hide nothing."""
    if wants_json():
        text = json.dumps({"ok": True, **fields}, ensure_ascii=escaped, default=as_json)
    if text is not None:
        write(f"{text}\n".encode(errors="backslashreplace"))


def write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        if isinstance(error, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        notify(f"cannot write the output: {error.strerror}")
        sys.exit(FAILED)


def notify(text: str) -> None:
    print(f"{Path(sys.argv[0]).name}: {one_line(text)}", file=sys.stderr, flush=True)


def remark(*texts: str) -> None:
    """Tells a person what --json has in its fields."""
    for text in () if wants_json() else texts:
        notify(text)


def one_line(text: str) -> str:
    """Text from a terminal or a user, made unable to act on the terminal that it is printed to."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def table(rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def report_error(error: Error) -> None:
    if wants_json():
        write(json.dumps({"ok": False, "error": error.as_dict()}).encode() + b"\n")
    else:
        notify(f"{error.code}: {error}")


def exit_after(work: Callable[[], int]) -> NoReturn:
    """Exits with the status that `work` gives, or with its failure as one line."""
    _fill_closed_streams()
    try:
        status = work()
    except KeyboardInterrupt:
        print(file=sys.stderr)  # ends the line of the echoed ^C
        status = INTERRUPTED
    except Error as error:
        report_error(error)
        status = FAILED
    sys.stdout.flush()
    os._exit(status)  # tearing the interpreter down would be a tenth of a whole `wt run`


def _fill_closed_streams() -> None:
    """After `<&-` or `>&-`, the daemon's socket would get that number and be taken for the stream."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
