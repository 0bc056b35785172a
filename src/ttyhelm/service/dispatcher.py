"""Checks a request, and hands it to its handler."""

import dataclasses
import math
from typing import Any, TypeVar

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Error
from ttyhelm.api.record import Record
from ttyhelm.api.requests import SessionRequest, StopSession
from ttyhelm.service import verbs  # noqa: F401  (registers the handlers)
from ttyhelm.service.call import HANDLERS, Call
from ttyhelm.service.gate import guarded

Shape = TypeVar("Shape", bound=Record)


async def dispatch(call: Call, verb: str, fields: Any) -> Any:
    if verb not in HANDLERS:
        raise BadRequest(f"the daemon knows no request {verb!r}", "run " + step("restart_daemon"))
    kind, handle = HANDLERS[verb]
    request = parse(fields, kind)
    if not isinstance(request, StopSession):  # a broken config must not keep a session alive
        call.registry.settings.current()
    try:
        return await guarded(call, request, handle)
    except Error as error:
        if isinstance(request, SessionRequest) and request.session:
            error.advice = error.advice.about(request.session)
        raise


def parse(fields: Any, shape: type[Shape]) -> Shape:
    try:
        record: Shape = msgspec.convert(fields, _as_dataclass(shape))
    except msgspec.ValidationError as error:
        raise BadRequest(str(error).replace("$.", ""), "correct that argument") from None
    for name, value in vars(record).items():
        if isinstance(value, float) and not 0 <= value < math.inf:
            raise BadRequest(f"{name} cannot be {value}", "give a number of seconds, 0 or more")
    return record


def _as_dataclass(shape: type) -> Any:
    """msgspec checks dataclasses. Only the daemon pays for making them."""
    if shape is Record or "__dataclass_fields__" in vars(shape):
        return shape
    _as_dataclass(shape.__bases__[0])
    return dataclasses.dataclass(shape, init=False, repr=False, eq=False, kw_only=True)
