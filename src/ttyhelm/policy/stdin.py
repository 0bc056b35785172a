"""What a command in the shell's syntax tree gets on its stdin, and what becomes of its stdout."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from ttyhelm.policy.commands import Word
from ttyhelm.policy.credentials import leaves_out_credentials
from ttyhelm.policy.words import text_of, word_of

_REDIRECTED = ("command", "redirected_statement", "function_definition")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_FILTERS = ("grep", "egrep", "fgrep", "rg", "jq", "yq", "wc", "cut", "awk", "sed")
_DISCARDS = re.compile(r"[1&]?> */dev/null( 2>(&1| */dev/null))?")
_MAX_STAGES = 4


def redirects_stdin(node: Node) -> bool:
    return node.type in _REDIRECTED and bool(_feeds(node))


def text_on_stdin(command: Node, variables: Mapping[str, Word]) -> str | None:
    """The text of a here-document, a here-string or an `echo`, if that is all that a command is fed."""
    parent = command.parent
    if not parent:
        return None
    if parent.type != "pipeline":
        feeds = _feeds(command) + (_feeds(parent) if parent.type == "redirected_statement" else [])
        return _here_text(feeds[0], variables) if len(feeds) == 1 else None
    source = command.prev_named_sibling
    if _feeds(command) or (parent.parent and _feeds(parent.parent)) or not source or source.type != "command":
        return None
    first, *rest = (word_of(each, variables) for each in source.named_children)
    is_plain = all(word.known and "\\" not in word.text and not word.text.startswith("-") for word in rest)
    if first in (Word("true"), Word(":")):
        return ""
    return " ".join(word.text for word in rest) if first == Word("echo") and is_plain else None


def is_filtered(node: Node) -> bool:
    """Whether its output is thrown away, or goes through a filter that leaves out credentials."""
    stages: list[Node] = []
    while (parent := node.parent) and parent.type in ("pipeline", "redirected_statement"):
        if parent.type == "pipeline":
            stage = node
            while len(stages) < _MAX_STAGES and (following := stage.next_named_sibling):
                stages.append(stage := following)
        elif _DISCARDS.fullmatch(" ".join(map(text_of, parent.named_children[1:]))):
            return True
        node = parent
    commands = (each.child_by_field_name("body") or each for each in stages)
    return any(
        leaves_out_credentials([word_of(word, {}) for word in each.named_children])
        for each in commands
        if each.type == "command" and text_of(each.children[0]) in _FILTERS
    )


def is_quoted_heredoc(node: Node) -> bool:
    siblings = node.parent.children if node.parent else []
    return any(each.type == "heredoc_start" and re.search(r"""['"\\]""", text_of(each)) for each in siblings)


def _feeds(node: Node) -> list[Node]:
    """Its redirections of stdin. The grammar puts those that follow `<<EOF` inside that one."""
    redirects = [each for each in node.children if each.type in _REDIRECTS]
    own = [each for each in redirects if text_of(each).lstrip("0").startswith("<")]
    return own + [inner for each in redirects for inner in _feeds(each)]


def _here_text(redirect: Node, variables: Mapping[str, Word]) -> str | None:
    if text_of(redirect).replace(" ", "") == "</dev/null":
        return ""
    if redirect.type == "herestring_redirect":
        word = word_of(redirect.named_children[-1], variables)
        return word.text if word.known else None
    for body in (each for each in redirect.named_children if each.type == "heredoc_body"):
        if is_quoted_heredoc(body) or not re.search(r"[$`\\]", text_of(body)):
            return text_of(body)
    return None
