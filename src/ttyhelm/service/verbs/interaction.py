"""The steps of an interaction. A session has at most one."""

from typing import Any

from ttyhelm.api import interaction as api
from ttyhelm.api.errors import NotFound
from ttyhelm.api.requests import SessionRequest
from ttyhelm.live.interaction import Interaction
from ttyhelm.patterns import compile_pattern
from ttyhelm.service.call import Call, handler
from ttyhelm.service.verbs.runs import starting


@handler
async def start(call: Call, request: api.StartInteraction) -> api.InteractionInfo:
    prompt = None if request.prompt is None else compile_pattern(request.prompt)
    with call.session(request) as session:
        async with starting(call, session, request.command, "interaction") as run:
            call.services.interactions[session.header.name] = Interaction(session, run, prompt)
        return api.InteractionInfo(session=session.header.name)


@handler
async def health(call: Call, request: api.GetHealth) -> api.Health:
    return _find(call, request).health()


@handler
async def steps(call: Call, request: api.ListSteps) -> list[api.Step]:
    return await _find(call, request).summary()


@handler
async def command(call: Call, request: api.StepCommand) -> api.Step:
    with call.session(request):
        return await _find(call, request).command(
            call.caller, call.permit, request.send, request.prompt, request.timeout
        )


@handler
async def send(call: Call, request: api.StepSend) -> api.Step:
    with call.session(request):
        interaction = _find(call, request)
        return await interaction.send(
            call.caller, call.permit, request.send, request.keys, request.wait_for, request.timeout
        )


@handler
async def drain(call: Call, request: api.StepDrain) -> api.Step:
    with call.session(request):
        return await _find(call, request).drain()


@handler
async def close(call: Call, request: api.StepClose) -> api.Step:
    return await call.services.shielded.run(_close(call, request))


async def _close(call: Call, request: api.StepClose) -> api.Step:
    with call.session(request):
        step = await _find(call, request).close(call.caller)
        call.services.interactions.pop(call.name(request), None)
        return step


def _find(call: Call, request: SessionRequest[Any]) -> Interaction:
    name = call.name(request)
    found = call.services.interactions.get(name)
    if not found or call.registry.live.get(name, found.session) is not found.session:
        raise NotFound(f"no program is being driven in session {name!r}", "start one with `wt interact`")
    return found
