"""What is typed into a far shell to start a holder or to attach to one."""

import ast
import base64
import hashlib
import re
import secrets
import zlib
from functools import cache
from importlib.resources import files

from ttyhelm.transports import holder

_PYTHONS = "python3 python /usr/libexec/platform-python"
# Each comes after those that it imports.
_MODULES = (
    "frames",
    "streams",
    "link",
    "procfs",
    "inspection",
    "channels",
    "shell",
    "orders",
    "server",
    "entry",
)
_FOR_ANNOTATIONS = ("ttyhelm", "typing", "__future__")


class _Bare(ast.NodeTransformer):
    """Leaves out docstrings, annotations, and the imports that only they or other files need."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if (node.module or "").startswith(_FOR_ANNOTATIONS) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        self.generic_visit(node)
        node.body = node.body or [ast.Pass()]
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_alias = isinstance(node.value, ast.Subscript) and getattr(node.value.value, "id", "") == "dict"
        return None if is_alias else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node  # only statements change, and looking no deeper saves time


@cache
def source() -> str:
    """The holder's files as one program for Python 3.6."""
    texts = (files(holder).joinpath(f"{name}.py").read_text() for name in _MODULES)
    return ast.unparse(_Bare().visit(ast.parse("\n".join(texts))))


class Boot:
    """One try at it: a line for the prompt, and the program that this line then reads and checks.

    The line works in fish and csh too. Its shell exits after it, and so never reads what was meant for us.
    It waits a moment first, as a server may drop the last output of a program that has ended.
    """

    def __init__(self, name: str, directory: str, expiry: float) -> None:
        self._mark = secrets.token_hex(4)
        call = f"main({self._mark!r},m,{name!r},{directory!a},{expiry!r})"
        self.program = base64.b64encode(zlib.compress(f"{source()}\n{call}".encode()))

    @property
    def line(self) -> str:
        digest = hashlib.sha256(self.program).hexdigest()
        loader = (
            "import os,tty,hashlib,zlib,binascii;m=tty.tcgetattr(0);tty.setraw(0);"
            f'w=lambda x:os.write(1,b"<{self._mark}:%b:>"%x);w(b"ready");'
            f'd=open(0,"rb",closefd=False).read({len(self.program)});'
            f'exec(zlib.decompress(binascii.a2b_base64(d)))if hashlib.sha256(d).hexdigest()=="{digest}"'
            'else w(b"damaged")'
        )
        # Only Python 3.6 and later take an underscore in a number.
        finder = (
            f'for p in {_PYTHONS};do $p -ISc 1_0 2>/dev/null&&exec $p -ISc "$0";done;'
            f'printf "<%s:no_python:>" {self._mark}'
        )
        return f" sh -c '{finder}' '{loader}';sleep 1;exit"

    def last_word(self, output: bytes) -> list[str]:
        """What the far side said last, with its details; nothing if it has yet to speak."""
        said = re.findall(rb"<%b:(\w+):((?:[0-9a-f]{2}|:)*)>" % self._mark.encode(), output)
        word, details = said[-1] if said else (b"", b"")
        decoded = (
            bytes.fromhex(each.decode()).decode(errors="surrogateescape") for each in details.split(b":")
        )
        return [word.decode(), *decoded] if said else []
