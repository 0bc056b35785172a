"""The requests that open a port, or need the built page. aiohttp is loaded only then."""

import logging
import socket

from ttyhelm.api.errors import Error
from ttyhelm.api.interaction import InteractionInfo, ServeInteraction
from ttyhelm.api.timeline import ExportHtml
from ttyhelm.api.viewers import PageInfo, ServePage
from ttyhelm.service.call import Call, Services, handler
from ttyhelm.web.stash import INTERACTIONS, PAGES

log = logging.getLogger(__name__)


@handler
async def serve_interaction(call: Call, request: ServeInteraction) -> InteractionInfo:
    from ttyhelm.web.interact import serve

    return await serve(call, request)


@handler
async def serve_page(call: Call, request: ServePage) -> PageInfo:
    from ttyhelm.web.dashboard import serve

    page = await serve(call, request)
    data = {"workspace": page.workspace, "secret": page.secret}
    call.registry.keeper.stash(f"{PAGES}{page.port}", data, page.listener.fileno())
    return page.invite()


async def recover_servers(services: Services) -> None:
    """Serves the pages and interactions that the last daemon left with the keeper."""
    keeper = services.registry.keeper
    for key, data, descriptor in [*await keeper.stashed(PAGES), *await keeper.stashed(INTERACTIONS)]:
        listener = socket.socket(fileno=descriptor)
        try:
            from ttyhelm.web import dashboard, interact

            if key.startswith(PAGES):
                await dashboard.Dashboard(services, listener, data["workspace"], data["secret"]).start()
            else:
                await interact.serve_again(services, key.removeprefix(INTERACTIONS), data, listener)
        except Exception as error:  # it must not cost the sessions their daemon, or leave a dead port
            log.warning("%s could not be served again: %s", key, error, exc_info=not isinstance(error, Error))
            keeper.unstash(key)
            listener.close()


@handler
async def export_html(call: Call, request: ExportHtml) -> None:
    from ttyhelm.web.documents import export

    await export(call, request)
