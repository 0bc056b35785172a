"""The C binding of libghostty-vt. pyghostty brings the library, but its own wrapper lacks most calls.

Importing pyghostty would parse the C declarations, which is half of a daemon's start. The build hook has done
that once, into `declarations.py`.
"""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ttyhelm.terminal.cells import Rgb
from ttyhelm.terminal.ghostty import declarations


class GhosttyError(RuntimeError):
    """A call into the library failed."""


def _library_path() -> Path:
    package = find_spec("pyghostty")
    assert package and package.origin
    return (
        Path(package.origin).with_name("_lib")
        / f"libghostty-vt.{'dylib' if sys.platform == 'darwin' else 'so'}"
    )


ffi: Any = declarations.ffi
lib: Any = ffi.dlopen(str(_library_path()))
# cffi cannot pass a union by value, so this takes a struct that is laid out like the point.
locate = ffi.cast(
    "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyGridRef*)",
    ffi.addressof(lib, "ghostty_terminal_grid_ref"),
)


def check(result: int, what: str) -> None:
    if result != lib.GHOSTTY_SUCCESS:
        raise GhosttyError(f"{what} failed with code {result}")


def init_sized(ctype: str) -> Any:
    """A new struct that gives its own size in `size`, as does each such struct within it."""
    pointer = ffi.new(f"{ctype}*")
    structs = [pointer[0]]
    for struct in structs:
        fields = dict(ffi.typeof(struct).fields)
        if "size" in fields:
            struct.size = ffi.sizeof(ffi.typeof(struct))
        structs += (getattr(struct, name) for name, field in fields.items() if field.type.kind == "struct")
    return pointer


def call_out(ctype: str, call: Callable[..., int], *args: Any) -> Any:
    """Call a C function that gives its result through its last argument."""
    out = ffi.new(f"{ctype}*")
    check(call(*args, out), ctype)
    return out[0]


def take_buffer(data: Any, size: int) -> bytes:
    """Copy and free a buffer that the library allocated."""
    try:
        return bytes(ffi.buffer(data, size)) if size else b""
    finally:
        lib.ghostty_free(ffi.NULL, data, size)


def rgb(color: Any) -> Rgb:
    return color.r, color.g, color.b
