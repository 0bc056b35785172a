"""The word that a node of the shell's syntax tree stands for."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from ttyhelm.policy.commands import PLAIN_EXPANSION, Word

ESCAPE = re.compile(r"\\(.)", re.DOTALL)

_QUOTED_ESCAPE = re.compile(r'\\([$`"\\\n])')
_EXPANDING = re.compile(r"[*?]|\[.+\]|\{.*(,|\.\.).*\}|^=.")  # the last is zsh's =program
_PLAIN_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_NEW_TEMPORARY = re.compile(r"\$\(mktemp( -d)?\)")
_SPLITTING = ("simple_expansion", "expansion", "command_substitution")


def word_of(node: Node, variables: Mapping[str, Word]) -> Word:
    """Those of the variables that the line itself has set are put in."""
    pieces = _pieces(node)
    parts = [_unquoted(piece, variables) for piece in pieces]
    bare = "".join(ESCAPE.sub("x", text_of(each)) if each.type == "word" else "x" for each in pieces)
    known = all(part.known for part in parts) and not _EXPANDING.search(bare)
    return Word("".join(part.text for part in parts), known, any(part.splits for part in parts))


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _pieces(node: Node) -> list[Node]:
    if node.type in ("command_name", "concatenation"):
        return [piece for child in node.children for piece in _pieces(child)]
    return [node]


def _unquoted(node: Node, variables: Mapping[str, Word]) -> Word:
    text = text_of(node)
    match node.type:
        case "word" | "number" | "variable_name" | "==" | "=~":
            return Word(ESCAPE.sub(r"\1", text))
        case "raw_string":
            return Word(text[1:-1])
        case "string":
            return _double_quoted(node, variables)
    if (value := _value(text, variables)) and re.fullmatch(r"\S+", value.text):
        return Word(value.text, value.known and not _EXPANDING.search(value.text))
    return Word(text, known=False, splits=node.type in _SPLITTING and not PLAIN_EXPANSION.fullmatch(text))


def _double_quoted(node: Node, variables: Mapping[str, Word]) -> Word:
    source, text, known, start = node.text or b"", "", True, 1

    def literal(end: int) -> str:
        return _QUOTED_ESCAPE.sub(r"\1", source[start:end].decode(errors="replace").replace("\\\n", ""))

    for child in node.named_children:
        if child.type != "string_content":
            value = _value(text_of(child), variables) or Word(text_of(child), known=False)
            text += literal(child.start_byte - node.start_byte) + value.text
            known, start = known and value.known, child.end_byte - node.start_byte
    text += literal(-1)
    return Word(text, known, splits=not known and bool(re.search(r"\$\{?@|\[@\]", text)))


def _value(expansion: str, variables: Mapping[str, Word]) -> Word | None:
    if _NEW_TEMPORARY.fullmatch(expansion):
        return Word("/tmp/tmp.XXXXXXXXXX")
    found = _PLAIN_VARIABLE.fullmatch(expansion)
    return variables.get(found[1] or found[2]) if found else None
