"""The user's settings, from `config.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from ttyhelm.api.errors import BadConfig
from ttyhelm.api.requests import TransportChoice
from ttyhelm.charsets import UTF8, charset_named

Shape = TypeVar("Shape")
Stamp = tuple[str, int, int]  # a path, with what changes when its file does
_HOST = re.compile(r"(?:[a-z\d-]+(?:\.[a-z\d-]+)*|\[[a-f\d:.]+\])(?::([1-9]\d{0,4}))?", re.I | re.A)
_ENDS_BEFORE_SCRIPT = re.compile(r"(?:^|[ /])(?:ba|da|z|k|fi|a)?sh(?: -\S+)* -[a-z]*c\Z")


class Table(msgspec.Struct, forbid_unknown_fields=True):
    """A table in a file that a person writes: a mistyped key is an error, never ignored."""


class JournalSettings(Table):
    max_session_mb: Annotated[int, Meta(ge=1)] = 512
    max_total_mb: Annotated[int, Meta(ge=1)] = 2048
    max_age_days: Annotated[float, Meta(ge=0)] = 30


class AgentSettings(Table):
    model: str | None = None
    max_steps: Annotated[int, Meta(ge=1)] = 50
    retries: Annotated[int, Meta(ge=0, le=100)] = 4
    context_tokens: Annotated[int, Meta(ge=1)] | None = None  # None leaves it to what is known of the model
    tools: list[str] | None = None  # only these, for a small model


class SandboxSettings(Table):
    """For each command of the built-in agent."""

    cpu_seconds: Annotated[int, Meta(ge=1, le=10**6)] = 600
    memory_mb: Annotated[int, Meta(ge=16, le=10**7)] = 4096
    processes: Annotated[int, Meta(ge=8, le=10**6)] = 512
    output_mb: Annotated[int, Meta(ge=1)] = 64
    readable: list[Annotated[str, Meta(pattern=r"^~?/[^\x00]+\Z")]] = []  # toolchains outside /usr


class Step(Table):
    """One answer to a gateway's menu."""

    expect: Annotated[str, Meta(min_length=1)]
    send: str

    def __post_init__(self) -> None:
        _check_patterns(self.expect)
        if re.search(self.expect, ""):
            raise ValueError(f"{self.expect!r} matches before anything has been shown")
        if "\n" in self.send or "\r" in self.send:
            raise ValueError("`send` is one line, and Enter is pressed for you")


class Site(Table):
    """A way to hosts. `{target}` in its url, command or steps stands for the one to reach."""

    url: Annotated[str, Meta(pattern="^https?://")] = ""
    command: list[str] = []
    steps: list[Step] = []
    transport: TransportChoice = "auto"
    framing: Literal["exact", "verbatim"] | None = None  # None leaves it to the recipe
    policy: str | None = None
    recipe: str | None = None  # how to open the terminal in the page
    ca_file: str | None = None
    encoding: str = UTF8
    durable: bool | None = None  # None leaves it to each session, and an agent's to a person

    def __post_init__(self) -> None:
        self.encoding = charset_named(self.encoding)
        if bool(self.url) == bool(self.command):
            raise ValueError("a site needs exactly one of `url` and `command`")
        if self.url and self.steps:
            raise ValueError("`steps` need a `command`; a web terminal's menu is for a `recipe`")
        if self.command and (self.transport != "auto" or self.recipe or self.ca_file):
            raise ValueError("`transport`, `recipe` and `ca_file` are for a site with a `url`")
        _check_command(self.command)
        if self.command and "{target}" in self.command[0]:
            raise ValueError("{target} cannot choose the program: give each word its own quotes")
        for text in (*self.command, *(each.send for each in self.steps)):
            if (slot := re.search(r"(?i)\{\s*target\s*\}", text)) and slot[0] != "{target}":
                raise ValueError(f"{slot[0]} must be written {{target}}")


class StateRule(Table):
    state: Literal["idle", "working", "blocked"]
    title: str = ""
    screen: str = ""

    def __post_init__(self) -> None:
        if bool(self.title) == bool(self.screen):
            raise ValueError("a rule needs exactly one of `title` and `screen`")
        _check_patterns(self.title, self.screen)


class Hook(Table):
    """The arguments that install a member's hooks, and the fields of the JSON that those write."""

    args: list[str]
    turn: str
    message: str
    reply: str
    conversation: str | None = None


class MemberSettings(Table):
    """What is left out comes from the built-in member with that id, else from the generic one."""

    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]
    label: str | None = None
    command: Annotated[str, Meta(min_length=1)] | None = None
    args: list[str] | None = None
    accent: Annotated[str, Meta(pattern=r"^(#[0-9a-fA-F]{3,8}|[a-zA-Z]+)\Z")] | None = None
    enabled: bool | None = None
    pass_env: list[str] | None = None
    rules: list[StateRule] | None = None
    composer: str | None = None
    echo: str | None = None
    noise: str | None = None
    error: str | None = None
    buttons: str | None = None
    cancel: Annotated[list[str], Meta(min_length=1)] | None = None
    enter_delay: Annotated[float, Meta(ge=0, le=60)] | None = None
    quiet: Annotated[float, Meta(gt=0, le=600)] | None = None
    hook: Hook | None = None
    resume: list[str] | None = None
    resume_last: list[str] | None = None
    resumed: str | None = None

    def __post_init__(self) -> None:
        _check_patterns(self.composer, self.echo, self.noise, self.error, self.buttons, self.resumed)


class CrewSettings(Table):
    cols: Annotated[int, Meta(ge=2, le=1000)] = 100
    rows: Annotated[int, Meta(ge=1, le=1000)] = 30
    max_panes: Annotated[int, Meta(ge=1)] = 6
    tools: bool = True
    background: bool = True
    agents: list[MemberSettings] = []


def _check_command(words: list[str], place: str = "") -> None:
    if words and (not words[0].strip() or "\0" in "".join(words)):
        raise ValueError(f"the words of a command must start with a program, and hold no NUL{place}")


def _check_patterns(*patterns: str | None) -> None:
    for pattern in filter(None, patterns):
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


class Settings(Table):
    version: Annotated[int, Meta(ge=1, le=1)] = 1
    grace: Annotated[float, Meta(ge=0, le=600)] = 3
    approval_expiry: Annotated[float, Meta(gt=0, le=86400)] = 600
    notify: list[str] = []  # a command, which gets the message as one more argument
    idle_exit: Annotated[float, Meta(gt=0, le=10**9)] = 600
    durable_expiry: Annotated[float, Meta(gt=0, le=10**9)] = 86400
    max_sessions: Annotated[int, Meta(ge=1)] = 500
    scrollback: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    browser: str | None = None  # Chrome or Chromium, where it is not found by itself
    page_scrollback: Annotated[int, Meta(ge=0, le=1_000_000)] = 5000
    trusted_hosts: list[str] = []  # names besides loopback by which the page may be reached
    default_site: str | None = None
    sites: dict[str, Site] = {}
    agent: AgentSettings = msgspec.field(default_factory=AgentSettings)
    journal: JournalSettings = msgspec.field(default_factory=JournalSettings)
    sandbox: SandboxSettings = msgspec.field(default_factory=SandboxSettings)
    crew: CrewSettings = msgspec.field(default_factory=CrewSettings)

    def __post_init__(self) -> None:
        _check_command(self.notify, " - at `notify`")
        if self.notify and _ENDS_BEFORE_SCRIPT.search(" ".join(self.notify)):
            raise ValueError("the shell lacks its script, and would run the message as one - at `notify`")
        for entry in self.trusted_hosts:
            if not (host := _HOST.fullmatch(entry)) or int(host[1] or 0) > 65535:
                raise ValueError(f"{entry!r} in `trusted_hosts` is not HOST or HOST:PORT")


class SettingsFile:
    """Reads the file again whenever it changes, so that an edit needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._stamp: Stamp | None = None
        self.last_good = Settings()

    def current(self) -> Settings:
        if (stamp := stamp_of(self._path)) != self._stamp:
            self.last_good = load_toml(Path(self._path), Settings) if stamp else Settings()
            self._stamp = stamp
        return self.last_good


def stamp_of(path: str) -> Stamp | None:
    """None if there is no such file."""
    try:
        found = os.stat(path)  # noqa: PTH116  (each request comes this way, and a Path doubles the cost)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BadConfig(f"cannot read {path}: {error.strerror}", "check its permissions") from None
    return path, found.st_mtime_ns, found.st_size


def load_toml(path: Path, shape: type[Shape]) -> Shape:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return msgspec.convert(tomllib.loads(text), shape)
    except OSError as error:
        raise BadConfig(f"cannot read {path}: {error.strerror}", "check its path and permissions") from None
    except UnicodeDecodeError:
        raise BadConfig(f"{path} is not UTF-8 text", "save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise BadConfig(f"{path} is not valid TOML: {error}", "correct that line") from None
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "").replace("Object contains unknown field", "unknown key")
        line = line_of(text, _keys_in(problem))
        raise BadConfig(f"{path}, line {line}: {problem}", _suggestion(problem, shape)) from None


def line_of(text: str, keys: Sequence[str | int]) -> int:
    """About where a key is, as in `["rules", 2, "flags"]`. tomllib keeps no positions."""
    position = 0
    for key, following in pairwise([*keys, None]):
        if isinstance(key, str):
            name = rf"""["']?{re.escape(key)}["']?"""
            places = re.compile(rf"(?m)^[ \t]*(\[+([^\]\n]*\.)?{name}[.\]]|{name}[ \t]*[=.])")
            starts = [found.start() for found in places.finditer(text, position)] or [position]
            position = starts[min(following, len(starts) - 1) if isinstance(following, int) else 0]
    return text.count("\n", 0, position) + 1


def _keys_in(problem: str) -> list[str | int]:
    place = re.search(r"at `(.*)`$", problem)
    keys = re.findall(r"[\w-]+", place[1] if place else "") + re.findall(r"^unknown key `(.*?)`", problem)
    return [int(key) if key.isdigit() else key for key in keys]


def _suggestion(problem: str, shape: Any) -> str:
    tables = msgspec.json.schema(shape)["$defs"].values()
    unknown = re.match(r"unknown key `(.*?)`", problem)
    if not unknown:
        fields = [
            table.get("properties", {}).get(key, {})
            for table in tables
            for key in [each for each in _keys_in(problem) if isinstance(each, str)][-1:]
        ]
        kinds = [kind for field in fields for kind in field.get("anyOf", [field])]
        choices = sorted({choice for kind in kinds for choice in kind.get("items", kind).get("enum", ())})
        if problem.startswith("Expected `array`, got `str`"):
            return 'write a list, with each item or word in its own quotes: ["a", "b"]'
        if problem.startswith("Expected `bool"):
            return "write true or false, with no quotes"
        if "'^https?://'" in problem:
            return "start the address with https://"
        return f"use one of: {', '.join(choices)}" if choices else "correct that value"
    keys = sorted({key for table in tables for key in table.get("properties", ())})
    if unknown[1] in keys:
        return "that key belongs in another table"
    nearest = difflib.get_close_matches(unknown[1].lower(), keys, n=1, cutoff=0)
    return f"remove it, or did you mean `{nearest[0]}`?"
