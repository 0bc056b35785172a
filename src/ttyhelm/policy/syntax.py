"""Finds every command in a line of shell, wherever it is nested, and the directories that it may run in."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ttyhelm.policy.commands import ASSIGN, ELSEWHERE, HERE, READ, WRITE, Command, Unknowable, Word
from ttyhelm.policy.places import join
from ttyhelm.policy.stdin import is_filtered, is_quoted_heredoc, redirects_stdin, text_on_stdin
from ttyhelm.policy.words import ESCAPE, text_of, word_of

MAX_LINE_BYTES = 256 * 1024

_MAX_DIRECTORIES = 16
_MAX_ROUNDS = 64  # of all the `for` loops in a line, that are judged one by one
_UNPARSED = Unknowable("it cannot be parsed as shell")
_TEXT = ("word", "heredoc_body", "heredoc_content", "string_content", "regex", "extglob_pattern")
_IN_ORDER = ("program", "compound_statement", "do_group", "variable_assignments", "declaration_command")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_MAY_MOVE = re.compile(r"(?<![\w./-])(cd|chdir|pushd|popd|eval|source|\.(?= ))(?![\w./-])")
_MAY_SET_ANYTHING = re.compile(
    r"\b(eval|source|IFS|TMPDIR|declare|typeset|local|trap)\b|(^|[;&|(]\s*)\. ", re.M
)
_QUOTED_HEREDOC = re.compile(r"<<'(\w+)'\n.*?^\1$", re.M | re.S)
_BARE_NAME = re.compile(r"(?<![\w$/.-])(?<!\$\{)[A-Za-z_]\w*")
_SET_BY_THE_SHELL = re.compile(r"_|(OLD)?PWD|REPLY|OPT(ARG|IND)|S?RANDOM|SECONDS|LINENO|MAPFILE|BASH\w*")
_EVALUATED_LATER = re.compile(r"\w\[(\$\(|`)|@P\}")  # bash runs what is in a subscript, or in a prompt


class _Scope(NamedTuple):
    """What is known of the shell at one point of the line."""

    directories: tuple[Word, ...]
    variables: dict[str, Word]

    def either(self, other: "_Scope") -> "_Scope":
        if other is self or not other.directories or not self.directories:  # `exit` leaves none
            return self if self.directories else other
        directories = tuple(dict.fromkeys(self.directories + other.directories))
        if len(directories) > _MAX_DIRECTORIES:
            directories = (ELSEWHERE, *directories[-_MAX_DIRECTORIES:])
        return _Scope(directories, dict(self.variables.items() & other.variables.items()))

    def lost(self) -> "_Scope":
        return self.either(self._replace(directories=(ELSEWHERE,)))


_Outcome = tuple[_Scope, _Scope]  # after success, and after failure


def commands_in(
    line: str, *, piped: bool = False, directories: tuple[Word, ...] = (HERE,)
) -> list[Command | Unknowable]:
    """`piped` says that the stdin of the whole line is not the terminal."""
    source = line.encode(errors="replace")
    if len(source) > MAX_LINE_BYTES:
        return [Unknowable("it is too long to judge")]
    root, walk = _parser().parse(source).root_node, _Walk(line, source, piped)
    if root.has_error:
        walk.found.append(_UNPARSED)
    try:
        walk.visit(root, _Scope(directories, {}))
    except RecursionError:
        walk.found.append(Unknowable("it is nested too deeply"))
    return list(dict.fromkeys(walk.found))


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


class _Walk:
    """Goes through a line in the order in which the shell would."""

    def __init__(self, line: str, source: bytes, piped: bool) -> None:
        self.found: list[Command | Unknowable] = []
        self._line = line
        self._source = source
        self._piped = piped
        self._rounds = 0
        self._mentions: Counter[str] | None = None

    def visit(self, node: Node, scope: _Scope, *, piped: bool = False) -> _Outcome:
        outside = self._piped
        self._piped = outside or piped or redirects_stdin(node)
        outcome = self._visit(node, scope if scope.directories else scope.lost())
        self._piped = outside
        return outcome

    def _visit(self, node: Node, scope: _Scope) -> _Outcome:
        match node.type:
            case "command":
                return self._command(node, scope)
            case "list":
                return self._list(node, scope)
            case "redirected_statement":
                return self._redirected(node, scope)
            case "variable_assignment":
                scope = self._assignment(node, scope)
            case "for_statement" | "while_statement" | "c_style_for_statement":
                scope = self._loop(node, scope)
            case "function_definition":  # it runs later, wherever the shell is then
                names = node.children_by_field_name("name")
                self._add(scope, "alias", *(Word(text_of(name)) for name in names))
                self._in_order(node, _Scope(scope.lost().directories, {}))
                scope = scope.lost() if _MAY_MOVE.search(text_of(node)) else scope
            case "pipeline":  # zsh runs the last part in the shell itself
                parts = [self.visit(each, scope, piped=n > 0) for n, each in enumerate(node.named_children)]
                scope = scope.either(parts[-1][0])
            case kind if kind in _SUBSHELLS:
                self._in_order(node, scope)
            case kind if kind in _IN_ORDER:
                self.found += self._own_commands(node, scope)
                scope = self._in_order(node, scope)
            case _:  # each part may run, or not
                self.found += self._own_commands(node, scope)
                for child in node.named_children:
                    scope = scope.either(self._after(child, scope))
        return scope, scope

    def _after(self, node: Node, scope: _Scope) -> _Scope:
        succeeded, failed = self.visit(node, scope)
        return succeeded.either(failed)

    def _in_order(self, node: Node, scope: _Scope) -> _Scope:
        before = scope
        for child in node.children:
            if child.type == "&":
                scope = before
            elif child.is_named:
                before, scope = scope, self._after(child, scope)
        return scope

    def _list(self, node: Node, scope: _Scope) -> _Outcome:
        links = []
        while node.type == "list":  # a long chain leans left, and must not use up the stack
            links.append(node)
            node = node.named_children[0]
        succeeded, failed = self.visit(node, scope)
        for link in reversed(links):
            is_and = any(child.type == "&&" for child in link.children)
            for right in (each for each in link.named_children[1:] if each.type != "comment"):
                good, bad = self.visit(right, succeeded if is_and else failed)
                succeeded, failed = (good, failed.either(bad)) if is_and else (succeeded.either(good), bad)
        return succeeded, failed

    def _redirected(self, node: Node, scope: _Scope) -> _Outcome:
        """The grammar hangs the redirection of `cd a && b >f` on the whole list, but it is b's."""
        body, first = node.child_by_field_name("body"), len(self.found)
        succeeded, failed = self.visit(body, scope) if body else (scope, scope)
        at = scope
        if body and body.type == "list":
            last = body.named_children[-1]
            commands = [each for each in self.found[first:] if isinstance(each, Command)]
            is_simple = commands and last.type in ("command", "pipeline")
            at = scope._replace(directories=commands[-1].directories) if is_simple else scope.lost()
            at = at._replace(variables=succeeded.variables)
        for child in node.named_children:
            if child != body and (after := self._after(child, at)) != at:  # what follows `<<EOF &&`
                succeeded, failed = succeeded.either(after), failed.either(after)
        return succeeded, failed.either(scope) if body and body.type == "command" else failed

    def _loop(self, node: Node, scope: _Scope) -> _Scope:
        scope = scope.lost() if _MAY_MOVE.search(text_of(node)) else scope
        rounds = [scope]
        if name := node.child_by_field_name("variable"):
            self._add(scope, ASSIGN, Word(text_of(name)))
            values = [word_of(each, scope.variables) for each in node.children_by_field_name("value")]
            if values and self._rounds + len(values) <= _MAX_ROUNDS:
                self._rounds += len(values)
                rounds = [self._with(scope, text_of(name), value) for value in values]
        for each in rounds:
            for child in node.named_children:
                scope = scope.either(self._after(child, each))
        return scope

    def _assignment(self, node: Node, scope: _Scope) -> _Scope:
        for child in node.named_children:
            self.visit(child, scope)
        name, value = node.named_children[0], node.child_by_field_name("value")
        word = word_of(value, scope.variables) if value else Word("")
        is_plain = word.known and any(child.type == "=" for child in node.children)
        self._add(scope, ASSIGN, Word(text_of(name)), given=word.text if is_plain else None)
        return self._with(scope, text_of(name), word) if is_plain else scope

    def _with(self, scope: _Scope, name: str, value: Word) -> _Scope:
        """A value is trusted only if nothing else in the line, such as `read NAME`, could replace it."""
        if self._mentions is None:
            code = re.sub(r"""['"\\]""", "", _QUOTED_HEREDOC.sub("", self._line))
            self._mentions = Counter(() if _MAY_SET_ANYTHING.search(code) else _BARE_NAME.findall(code))
        if self._mentions[name] != 1 or value.may_be_anything or _SET_BY_THE_SHELL.fullmatch(name):
            return scope
        return scope._replace(variables=scope.variables | {name: value})

    def _command(self, node: Node, scope: _Scope) -> _Outcome:
        for child in node.named_children:
            self.visit(child, scope)
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = tuple(word_of(each, scope.variables) for each in [*parts, *_arguments_after_redirects(node)])
        if _is_misread(parts, self._source):
            self.found.append(_UNPARSED)
        if not words:
            return scope, scope
        given = text_on_stdin(node, scope.variables) if self._piped else None
        self.found.append(Command(words, self._piped, False, scope.directories, given, is_filtered(node)))
        return _moved(words, scope)

    def _add(self, scope: _Scope, program: str, *args: Word, given: str | None = None) -> None:
        self.found.append(Command((Word(program), *args), directories=scope.directories, given=given))

    def _own_commands(self, node: Node, scope: _Scope) -> Iterator[Command | Unknowable]:
        match node.type:
            case "file_redirect":
                operator = next((child.type for child in node.children if not child.is_named), "")
                for target in node.children_by_field_name("destination")[:1]:
                    is_copy = operator.endswith("&") and text_of(target).rstrip("-").isdigit()
                    if not is_copy and target.type != "process_substitution":
                        words = Word(WRITE if ">" in operator else READ), word_of(target, scope.variables)
                        yield Command(words, directories=scope.directories, is_filtered=is_filtered(node))
            case "declaration_command" | "unset_command":
                yield from _listing(node)
                only_prints = re.fullmatch(r"(declare|typeset) -p( \w+)*", text_of(node))
                for argument in () if only_prints else node.named_children:
                    word = word_of(argument, {})
                    if argument.type != "variable_assignment" and not re.fullmatch("-[^n]*", word.text):
                        yield Command((Word(ASSIGN), word))
            case "raw_string" | "expansion" if _EVALUATED_LATER.search(text_of(node)):
                yield Unknowable("it holds text that the shell may run later")
            case kind if kind in _TEXT and not node.named_children:
                # The grammar overlooks backquotes in a here-document or a ${default}.
                if re.search(r"`|\$\(", ESCAPE.sub("", text_of(node))) and not is_quoted_heredoc(node):
                    yield Unknowable("it holds a substitution that cannot be parsed")


def _listing(declaration: Node) -> Iterator[Command]:
    """`export`, `declare` and the like print variables if given `-p` or no name, as `printenv` does."""
    words = [word_of(each, {}) for each in declaration.named_children]
    names = [word for word in words if not word.text.startswith("-")]
    options = "".join(word.text for word in words if word not in names)
    is_listing = ("p" in options or not names) and "f" not in options.lower()
    if declaration.type == "declaration_command" and is_listing:
        yield Command((Word("printenv"), *names), is_filtered=is_filtered(declaration))


def _moved(words: Sequence[Word], scope: _Scope) -> _Outcome:
    """Where a command leaves the shell."""
    program = words[0].text
    if program == "exit":
        return scope._replace(directories=()), scope._replace(directories=())
    if program in ("cd", "pushd"):
        operands = [word for word in words[1:] if word.text not in ("-L", "-P", "--")] or [Word("~")]
        is_plain = len(operands) == 1 and not operands[0].text.startswith(("-", "+"))
        target = operands[0] if is_plain else ELSEWHERE
        moved = scope._replace(
            directories=tuple(dict.fromkeys(join(each, target) for each in scope.directories))
        )
        return moved, moved if target.text in ("/tmp", "/tmp/") else scope  # that one is always there
    if program in ("popd", "chdir", "eval", "source", ".") or not words[0].known:
        return scope.lost(), scope.lost()
    if program in ("builtin", "command", "time", "noglob") and words[1:]:
        return _moved([word for word in words[1:] if word.text not in ("-p", "--")] or [Word(":")], scope)
    return scope, scope


def _arguments_after_redirects(command: Node) -> list[Node]:
    """The grammar takes the `-rf x` of `rm >log -rf x` for more of the redirection."""
    statement = command
    while statement.parent and statement.parent.type in ("pipeline", "list", "negated_command"):
        if statement.next_named_sibling:
            return []
        statement = statement.parent
    redirects = command.children_by_field_name("redirect")
    if statement.parent and statement.parent.type == "redirected_statement":
        redirects += statement.parent.children_by_field_name("redirect")
    redirects += [inner for each in redirects for inner in each.children_by_field_name("redirect")]
    return [
        word
        for each in redirects
        for word in each.children_by_field_name("destination")[1:] + each.children_by_field_name("argument")
    ]


def _is_misread(parts: list[Node], source: bytes) -> bool:
    """Where a backslash meets a newline, the grammar splits words that the shell joins, and the reverse."""
    gaps = [source[left.end_byte : right.start_byte] for left, right in pairwise(parts)]
    joined = any(gap and not gap.replace(b"\\\n", b"") for gap in gaps)
    run_on = any(b"\n" in gap.replace(b"\\\n", b"") for gap in gaps)
    return joined or run_on or any(text_of(part).startswith("\n") for part in parts)
