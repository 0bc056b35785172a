"""Showing an address. Any part of one may be a credential, so only the parts known to be none are shown."""

import re
from collections import Counter
from collections.abc import Iterator

HOST_SLOT = "{target}"
HIDDEN = "REDACTED"
SLOT_VALUE = r"[\w.~%-]*"  # a host, percent-encoded

_ADDRESS = re.compile(
    r"(?P<scheme>[\w+.-]*://)?(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#]*)"
    r"(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.DOTALL,
)
_HOST = re.compile(r"(?:[\w.~%-]*|\[[\w:.%]*\])(?::\d{0,5})?")
_COMMON_SEGMENT = re.compile(
    r"|api|app|console|doc|edit|hosts?|hub|index\.html|jupyter|lab|login|notebooks?|proxy|shell|ssh"
    r"|term|terminals?|tree|tty|ttyd|user|webssh|websocket|wetty|ws|xterm"
)
_NAMES_NEXT_SEGMENT = ("/user", "/terminals/websocket")  # Jupyter's
_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z_.-]{0,23}")
_PLACE_PARAMETER = re.compile(r"(?:ip|host|hostname|port|namespace|pod|container)=[\w.-]*")
_ADDRESS_IN_TEXT = re.compile(r"[\w+.-]+://[^\s'\"]+|(?<![^\s'\"(])[/?][^\s'\"]*=[^\s'\"]*")

Position = tuple[str, int]


def redact(address: str, template: str = "") -> str:
    """The address as it may be shown. What stands where `template`, a site's url, has its slot is a host."""
    return _rebuild(address, template, drop=False)


def redact_text(text: str) -> str:
    """Text from elsewhere, with each address in it redacted."""
    return _ADDRESS_IN_TEXT.sub(lambda found: redact(found[0]), text)


def public_address(address: str, template: str = "") -> str | None:
    """The address without its user and its hidden parameters. None if part of its path is hidden."""
    public = _rebuild(address, template, drop=True)
    return None if HIDDEN in public else public


def _rebuild(address: str, template: str, *, drop: bool) -> str:
    parts, slots = _split(address), {at: text for at, _, text in _pieces(template) if HOST_SLOT in text}
    if not _HOST.fullmatch(parts["host"]):  # as when a password holds a slash
        return (parts["scheme"] or "") + HIDDEN
    user = rest = ""
    for position, lead, text in _pieces(address):
        shown = _slot_only(text, slots.get(position)) or _if_public(text, lead, rest)
        if drop and HIDDEN in shown and lead[:1] != "/":
            continue
        if not lead:
            user = f"{shown}@"
        else:
            rest += ("?" + lead[1:] if lead[0] == "&" and "?" not in rest else lead) + shown
    return (parts["scheme"] or "") + user + parts["host"] + rest


def _split(address: str) -> re.Match[str]:
    parts = _ADDRESS.fullmatch(address)
    assert parts  # each group is optional
    return parts


def _pieces(address: str) -> Iterator[tuple[Position, str, str]]:
    """All but the scheme and host, in order: where each piece is, what leads it in, and its text."""
    parts = _split(address)
    if parts["user"] is not None:
        yield ("@", 0), "", parts["user"]
    for index, segment in enumerate(parts["path"].split("/")[1:]):
        yield ("/", index), "/", segment
    seen: Counter[str] = Counter()
    for parameter in [] if parts["query"] is None else parts["query"].split("&"):
        name, _, value = parameter.partition("=")
        # A bare token has no name, though its padding may look like the end of one.
        lead = f"&{name}=" if _PARAMETER_NAME.fullmatch(name) and value.strip("=") else "&"
        seen[lead] += 1
        yield (lead, seen[lead]), lead, parameter[len(lead) - 1 :]
    if parts["fragment"] is not None:
        yield ("#", 0), "#", parts["fragment"]


def _slot_only(text: str, template: str | None) -> str | None:
    """The host that stands in the piece's slot. The text round the slot may be a secret."""
    around = template.split(HOST_SLOT) if template else []
    if not around or not (found := re.fullmatch(f"({SLOT_VALUE})".join(map(re.escape, around)), text)):
        return None
    if re.search(r"(?i)%26\w{3,}%3D", found[1]):  # a parameter was given along with the host
        return HIDDEN
    return f"{HIDDEN}-" * bool(around[0]) + found[1] + f"-{HIDDEN}" * (around[1:] != [""])


def _if_public(text: str, lead: str, before: str) -> str:
    if lead == "/":
        is_name = before.endswith(_NAMES_NEXT_SEGMENT) and re.fullmatch(r"[\w.@%+~-]*", text)
        return text if is_name or _COMMON_SEGMENT.fullmatch(text) else HIDDEN
    is_place = lead.startswith("&") and _PLACE_PARAMETER.fullmatch(lead[1:] + text)
    return text if is_place or not text else HIDDEN
