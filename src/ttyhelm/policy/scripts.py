"""The effect of a script for sed, awk or gdb, or of a command for Redis."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ttyhelm.policy.effects import PRINTS_SECRET, READS, Finding, worst

# sed ends a pattern at its delimiter, except in brackets, where versions differ: that is left unread.
_SED_PATTERN = r"(?>(?:\\.|\[\^?\]?(?>(?:\[:\w+:\]|(?!{0})[^\]\n])*)\]|(?!{0})[^\\\[\n])*)"
_SED_ADDRESS = rf"(?:\d+(?:~\d+)?|[+~]\d+|\$|/{_SED_PATTERN.format('/')}/[IM]*)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_SED_ADDRESS}(?:\s*,\s*{_SED_ADDRESS})?)?[ !]*+(?:
        [{{}}]
      | (?:[pPdDnNgGhHxzF=] | [qQl]\ *\d* | [:btT]\ *\w*
          | [sy](?P<end>[^\w\s\\\[]){_SED_PATTERN.format("(?P=end)")}(?P=end)
                (?>(?:\\.|(?!(?P=end))[^\\\n])*)(?P=end)[gpiImM\d]*
        )(?=\ *(?:[;}}\n]|\Z))
      | [aic\#][^\n]*(?<!\\)(?=\n|\Z)
    )[\s;]*+""",
    re.X,
)
_AWK_TOKEN = re.compile(r'[ \t]+|\\\n|#.*|"(?:\\.|[^"\\\n])*"|[\w.]+|\|\||\+\+|--|>=|[^"]')
_AWK_PATTERN = re.compile(r"/(?>(?:\\.|\[\^?\]?(?>(?:\[:\w+:\]|[^\]\n/])*)\]|[^\\\[/\n])*)/")
_AWK_BEFORE_VALUE = {"print", "printf", "return", "case", "in", "else", "do", "exit"}

# `c`, `y` and `n` answer its questions, and with no process they do nothing else.
_GDB_LOOKS = re.compile(
    r"(bt|backtrace|where|f|frame|up|down|i|info|p|print|output|printf|x|l|list|ptype|whatis|disas\w*|show"
    r"|help|echo|t|thread|directory|symbol-file|core-file|file|sharedlibrary|py-(bt|bt-full|list|locals"
    r"|print|up|down)|q|quit|exit|c|y|n|set +(pagination|print|width|height|listsize|confirm|language"
    r"|disassembly-flavor|sysroot|substitute-path|solib-search-path|debug-file-directory|style|backtrace"
    r"|max-value-size|output-radix|debuginfod +enabled +off))([ /].*)?|"
)
_GDB_FOR_EACH = re.compile(r"((t|thread|f|frame) +apply +(all|[\d -]*\d)|taas|faas|tfaas)( +-\w+)* +")

_REDIS_READS = re.compile(
    r"(ping|echo|info|dbsize|time|lastsave|role|select|quit|exit|help|keys|[hsz]?scan|type|p?ttl|exists"
    r"|randomkey|m?get|getrange|getbit|bitcount|strlen|h(get|getall|mget|keys|vals|len|exists|strlen)"
    r"|l(range|len|index|pos)|s(members|card|ismember|randmember|inter|union|diff)|z(card|count|m?score"
    r"|(rev)?(rank|range(byscore)?))|x(len|range|revrange|info|pending)|object|command|pubsub|json\.get"
    r"|config get|client (list|info|id|getname)|slowlog (get|len)|latency (latest|history|doctor)"
    r"|memory (usage|stats|doctor)|module list|acl (whoami|users)|cluster (info|nodes|slots|shards|myid"
    r"|keyslot)|sentinel (masters?|replicas|sentinels|get-master-addr-by-name))( .*)?|"
)
_REDIS_SECRETS = ("requirepass", "masterauth", "primaryauth", "tls-key-file-pass", "tls-client-key-file-pass")
_REDIS_DESTROYS = re.compile(
    r"(flush(all|db)|shutdown|debug|swapdb|(replica|slave)of|client (kill|pause)|cluster (reset|failover"
    r"|forget))\b"
)


def of_sed(script: str) -> Finding:
    position = 0
    while position < len(script.rstrip()):
        if not (command := _SED_COMMAND.match(script, position)):
            return Finding("unknown", "the sed script may write a file or run a command")
        position = command.end()
    return READS


def of_awk(script: str) -> Finding:
    """In a `print`, and outside its parentheses, `>` is a redirection. Anywhere else it compares."""
    depth, printing_at, last = 0, None, ""
    for token in _awk_tokens(script):
        if token in ("system", "|", "@", "ARGV", "") or (token[0] == ">" and depth == printing_at):
            return Finding("unknown", "the awk script may write a file or run a command")
        if token in ("print", "printf"):
            printing_at = depth
        elif token in (";", "}") or (token == "\n" and last not in (",", "&", "||", "?", ":", "\n")):
            printing_at = None
        depth, last = depth + (token == "(") - (token == ")"), token
    return READS


def _awk_tokens(script: str) -> Iterator[str]:
    """An empty one stands for text that cannot be read."""
    position, last, conditions = 0, "", []
    while position < len(script):
        follows_value = bool(re.match(r'[\w.")\]]|/.|\+\+|--', last)) and last not in _AWK_BEFORE_VALUE
        is_pattern = script[position] == "/" and not follows_value
        if not (found := (_AWK_PATTERN if is_pattern else _AWK_TOKEN).match(script, position)):
            yield ""
            return
        position, token = found.end(), found[0]
        if token[0] in " \t#\\":
            continue
        yield token
        if token == "(":
            conditions.append(last in ("if", "while", "for"))
        last = ";" if token == ")" and conditions and conditions.pop() else token


def of_gdb(script: str) -> Finding:
    """For a gdb that has no live process, where an expression can neither call nor assign anything there."""
    return worst(_of_gdb_line(line.strip()) for line in script.split("\n"))


def _of_gdb_line(line: str) -> Finding:
    while prefix := _GDB_FOR_EACH.match(line):
        line = line[prefix.end() :]
    if re.match(r"(at\w*|tar\w*)\s", line):
        return Finding("destroy", "attaching a debugger stops the process")
    if _GDB_LOOKS.fullmatch(line) and not re.search(r"\$_shell|\bapply\b|\\$", line):
        return READS
    return Finding("unknown", "that gdb command may do more than look")


def of_redis(script: str) -> Finding:
    return worst(_of_redis_line(" ".join(line.lower().split())) for line in script.split("\n"))


def _of_redis_line(line: str) -> Finding:
    if _REDIS_DESTROYS.match(line):
        return Finding("destroy", "it empties or disturbs a database")
    globs = re.sub("['\"]", "", line).split()[2:] if line.startswith("config get ") else []
    if any(fnmatchcase(name, glob) for glob in globs for name in _REDIS_SECRETS):
        return PRINTS_SECRET
    return READS if _REDIS_READS.fullmatch(line) else Finding("change", "it may change a database")
