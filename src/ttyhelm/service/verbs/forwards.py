"""Forwarding ports."""

import math
from contextlib import ExitStack

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest
from ttyhelm.api.forwards import Forward, Route
from ttyhelm.api.requests import DEFAULT_TIMEOUT_S
from ttyhelm.api.results import Status
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.forward import Forwarder
from ttyhelm.live.scheduler import Order
from ttyhelm.live.status import status_of
from ttyhelm.service.call import Call, handler


@handler
async def forward(call: Call, request: Forward) -> Status:
    notify = call.channel.notify if request.wait else lambda _: None
    with ExitStack() as listening:
        session = listening.enter_context(call.session(request))
        console = session.console
        if not (channels := console.transport.channels):
            raise BadRequest(
                "only a durable session has forwards", "start one with " + step("option_durable")
            )
        await console.await_connection(deadline_in(DEFAULT_TIMEOUT_S))
        if request.host and channels.host not in (None, request.host):
            cause = f"the session's shell is on {request.host}, but a forward would go from {channels.host}"
            raise BadRequest(cause, "give the target in place of the session, and a HOST as seen from there")
        forwarders = [Forwarder(session, channels, Route.parse(each), notify) for each in request.routes]
        for each in forwarders:
            await each.bind()
            listening.callback(each.close)
        console.check_live()
        approval = call.permit()
        session.approved_forwards = []
        for each in forwarders:
            await each.serve(Order("", call.caller, call.permit, math.inf, "forward"), approval)
            call.channel.notify(f"forwarding {each.route}")
        if request.wait:
            await console.changed.until(lambda: console.ending)
            console.check_live()
        close = listening.pop_all().close
        call.channel.when_closed(close)
        console.on_end.append(lambda _: close())
        return status_of(session)
