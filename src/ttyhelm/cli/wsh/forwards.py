"""`wsh -L`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ttyhelm.api.forwards import Forward, Route
from ttyhelm.api.requests import StartSession
from ttyhelm.api.results import Status
from ttyhelm.cli.machine import reach
from ttyhelm.client.link import Client


@contextmanager
def reach_with_forwards(
    caller: Client, request: StartSession, user: str | None, forwards: tuple[str, ...], *, only: bool
) -> Iterator[Status]:
    """As `reach`, with these ports forwarded meanwhile. With `only`, that goes on until it fails."""
    routes = [str(Route.parse(each)) for each in forwards]
    request.durable, request.forwards = True, routes
    with ExitStack() as stack:
        status = carrier = stack.enter_context(reach(caller, request, user))
        if not status.durable:  # a live session, which stays as it is
            request.session, request.target, request.like = None, None, status.name
            carrier = stack.enter_context(reach(caller, request))
        caller.call_through_restart(Forward(session=carrier.name, routes=routes, host=status.host, wait=only))
        yield status
