"""A typed function as a tool: its docstring is the description, and its signature gives the schemas."""

import inspect
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any, Concatenate, get_type_hints

import msgspec
from msgspec import Meta

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.jobs import JobState
from ttyhelm.tools.context import Context

MAX_TEXT = 30_000  # of an output or a screen
WAIT_S = 50.0  # many clients give up on a call after a minute

SessionName = Annotated[str | None, Meta(description="Default: the workspace's own session.")]
Timeout = Annotated[float, Meta(gt=0, description="Seconds to wait. Only the waiting stops then.")]


class FinishedJob(msgspec.Struct):
    job: str
    state: JobState
    exit_code: int | None


class Result(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The base of every tool's result. A field that has its default is left out."""

    next: str | None = None
    notices: list[str] = []
    finished_jobs: list[FinishedJob] = []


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
        self.output_schema = _schema(types["return"])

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


def brief(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _schema(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Models want an object at the root, where msgspec puts a reference."""
    _, definitions = msgspec.json.schema_components([struct])
    root: dict[str, Any] = definitions.pop(struct.__name__)
    root.pop("title")
    return root | ({"$defs": definitions} if definitions else {})
