"""A typed function as a tool: its docstring is the description, and its signature gives the schema."""

import inspect
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any, Concatenate, get_type_hints

import msgspec
from msgspec import Meta

from ttyhelm.api.errors import BadRequest
from ttyhelm.tools.context import Context

MAX_TEXT = 30_000  # of an output or a screen
MAX_LINE = 500  # characters of the line that matched
WAIT_S = 50.0  # many clients give up on a call after a minute
_UNSAID = ("title", "default", "minimum", "exclusiveMinimum", "additionalProperties")

SessionName = str | None  # the server's instructions explain these two once, for all tools
Timeout = Annotated[float, Meta(gt=0)]
Pattern = Annotated[str | None, Meta(description="Regex")]
LineRange = Annotated[str | None, Meta(description="10:50, 10: or -50:")]


class Result(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The base of every tool's result. A field that has its default is left out."""

    next: str | None = None
    notices: list[str] = []


class Effect(Enum):
    READS = "changes nothing"
    ADDS = "makes something new, and harms nothing that is there"
    ANYTHING = "may destroy things"


Function = Callable[Concatenate[Context, ...], Result]


class Tool:
    def __init__(self, function: Function, effect: Effect, *, idempotent: bool, open_world: bool) -> None:
        self.function = function
        self.name: str = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.effect = effect
        self.idempotent = idempotent
        self.open_world = open_world
        types = get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        fields = [
            (each.name, types[each.name], msgspec.NODEFAULT if each.default is each.empty else each.default)
            for each in parameters
        ]
        self._arguments = msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)
        self.input_schema = _schema(self._arguments)

    def run(self, context: Context, arguments: Mapping[str, Any]) -> Result:
        try:
            checked = msgspec.convert(arguments, self._arguments, strict=False)
        except msgspec.ValidationError as error:
            hint = f"{self.name} takes {', '.join(self._arguments.__struct_fields__) or 'nothing'}"
            raise BadRequest(str(error), hint) from None
        return self.function(context, **msgspec.structs.asdict(checked))


def tool(effect: Effect, *, idempotent: bool = False, open_world: bool = True) -> Callable[[Function], Tool]:
    """`open_world` is for tools that reach other machines, or return what a terminal printed."""
    return lambda function: Tool(function, effect, idempotent=idempotent, open_world=open_world)


def joined(*hints: str | None) -> str | None:
    """Those that are given, as a result's `next`."""
    return "; ".join(filter(None, hints)) or None


def brief(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _schema(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """The schema of a tool's arguments. Each model call pays for it, so it leaves out what `run` checks."""
    _, definitions = msgspec.json.schema_components([struct])
    return _shortened(definitions[struct.__name__])


def _shortened(schema: dict[str, Any]) -> dict[str, Any]:
    """An argument that may be null is one that may be left out, which `required` already says."""
    if len(choices := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = choices[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    short = {key: value for key, value in schema.items() if key not in _UNSAID and value != []}
    if "properties" in short:
        short["properties"] = {name: _shortened(each) for name, each in short["properties"].items()}
    return short
