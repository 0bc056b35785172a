"""Finds what looks like a credential in a text.

The formats of providers' keys are those of detect-secrets. It is made for source files, so the ways in which
a secret stands in a command line or in a program's output are added here.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.keyword import DENYLIST

# These find no credential, or only a header, or an assignment that the patterns below find too.
_UNUSED = {"Public IP (ipv4)", "Private Key", "Basic Auth Credentials", "NPM tokens"}
_UNUSED |= {"Cloudant Credentials", "IBM Cloud IAM Key", "IBM COS HMAC Credentials", "SoftLayer Credentials"}
_NEWER_KEYS = (
    r"(?:github_pat_|sk-ant-|sk-proj-|AIza|ya29\.|hf_|npm_(?!config|package|[a-z]+_)|hvs\.)[\w-]{30,}"
)
_REST_OF_KEY = regex.compile(r"[\w+/=-]*(?:\.[\w+/=-]+)*", regex.ASCII)  # some patterns match only the start
_ROUND_KEY = ' \t\r\n=:"'  # and some match what stands round it

_NAME = "|".join([*DENYLIST, "api-key", "access_?key", "passphrase", r"(?<=_)pass", "token", "credentials?"])
_SAYS_WHERE = r"[_.-]?(?:name|file|path|dir|id|type|url|uri|count|length|ref|stdin|ttl|expir\w*)\b"
_VALUE = "(?:{})".format(
    "|".join(
        [
            r'\\?"(?P<value>[^"\\\n]{1,4000})',
            r"'(?P<value>[^'\n]{1,4000})",
            r"""(?P<value>[^\s"'\\][^\s"';&]*)""",
        ]
    )
)
_IS = r"""\\?["']? *(?:=>|:=|[=:])[ \t]*"""
_WORDS = r"(?:[^\s|;&]+ +){0,20}?"
_IN_CONTEXT = [
    rf"(?i)(?P<before>(?<!/)(?!(?<=\b|OLD)PWD=/)(?:{_NAME})(?!{_SAYS_WHERE})(?:_?key|[_.-]\w{{1,30}})?{_IS}){_VALUE}",
    rf"(?i)(?P<before>--[a-z-]{{0,20}}(?:password|passphrase|token|secret|api-key) +)(?!-){_VALUE}",
    rf"(?i)(?P<before>\bauthorization{_IS}[\"']?(?:basic|token|bearer) +)(?P<value>[\w.~+/=-]+)",
    r"(?i)(?P<before>\bbearer +)(?P<value>[\w.~+/=-]{16,})",
    r"(?i)(?P<before>\b(?:set-)?cookie: *)(?P<value>[\w.-]+=[^\n\"']+)",
    r"(?P<before>://[^\s/:@]{0,200}:)(?P<value>[^\s/]{1,500})@",
    rf"\bcurl +{_WORDS}(?P<before>(?:-u|--user)[ =]*[\"']?[^\s:]+:)(?P<value>[^\s\"']+)",
    rf"\b(?:mysql|mariadb)\w* +{_WORDS}(?P<before>-p){_VALUE}",
    rf"\b(?:sshpass +|docker +login +{_WORDS})(?P<before>-p *){_VALUE}",
    rf"\bredis-cli +{_WORDS}(?P<before>-a +){_VALUE}",
    r"(?i)(?P<before>\b(?:identified by|password) +)'(?P<value>[^'\n]+)'",
]
_PRIVATE_KEY = regex.compile(r"(?s)BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-*((?:(?!-----END).){0,8000})")
_KEY_LINE = regex.compile(r"[A-Za-z0-9+/]{40,}=*|(?<=\s)[A-Za-z0-9+/]{4,}=*(?=\s*\Z)")
_NO_SECRET = regex.compile(
    r"\$[{(A-Za-z_].*|[*x.]+|<.*>|[{\[|>]|(?i:true|false|yes|no|null|none|nil)\W?|[~.]*(?:/[a-z0-9_.-]+)+/?"
)
_PLAIN_WORD = regex.compile(r".{0,5}|[A-Za-z][a-z]{0,14}\W?|[A-Z]{0,15}|\d{0,9}")


class Credential(NamedTuple):
    """A secret value. One that could also be an ordinary word counts only after the text `before`."""

    before: str
    value: str


def credentials_in(text: str) -> Iterator[Credential]:
    keys, in_context = _patterns()
    for pattern in keys:
        for found in pattern.finditer(text, concurrent=True):
            rest = _REST_OF_KEY.match(text, found.end())
            key = found[0].strip(_ROUND_KEY) + (rest[0] if rest and found[0][-1] not in _ROUND_KEY else "")
            yield Credential("", key)
    for pattern in in_context:
        for found in pattern.finditer(text, concurrent=True):
            if not _NO_SECRET.fullmatch(value := found["value"]):
                before = text[max(found.start("before") - 2, 0) : found.start("value")].rpartition("\n")[2]
                yield Credential(before if _PLAIN_WORD.fullmatch(value) else "", value)
    for found in _PRIVATE_KEY.finditer(text, concurrent=True):
        lines = _KEY_LINE.findall(found[1].replace("\\n", "\n"))  # as JSON holds it
        yield from (Credential("", line) for line in lines if len(line) > 5)


@cache
def _patterns() -> tuple[list[regex.Pattern[str]], list[regex.Pattern[str]]]:
    """The library's are compiled again, since `regex` lets the event loop run while it searches."""
    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = (kind for name, kind in kinds.items() if name not in _UNUSED)
    known = [each for kind in detectors for each in getattr(kind, "denylist", ())]
    keys = [regex.compile(each.pattern, each.flags) for each in known if not each.pattern.startswith("aws")]
    return [*keys, regex.compile(_NEWER_KEYS)], list(map(regex.compile, _IN_CONTEXT))
