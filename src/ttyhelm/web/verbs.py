"""The requests that open a port, or need the built page. aiohttp is loaded only then."""

import logging
import socket

from ttyhelm.api.interaction import InteractionInfo, ServeInteraction
from ttyhelm.api.watching import ExportHtml, PageInfo, ServePage
from ttyhelm.service.call import Call, Services, handler

_STASH_PREFIX = "pages/"

log = logging.getLogger(__name__)


@handler
async def serve_interaction(call: Call, request: ServeInteraction) -> InteractionInfo:
    from ttyhelm.web.interact import serve

    return await serve(call, request)


@handler
async def serve_page(call: Call, request: ServePage) -> PageInfo:
    from ttyhelm.web.dashboard import serve

    page = await serve(call, request)
    # The secret goes only with its socket: whoever else got the port would be sent it by the open tabs.
    data = {"workspace": page.workspace, "secret": page.secret}
    call.registry.keeper.stash(f"{_STASH_PREFIX}{page.port}", data, page.listener.fileno())
    return page.invite()


async def recover_pages(services: Services) -> None:
    """Serves the pages that the last daemon left with the keeper."""
    keeper = services.registry.keeper
    for key, data, descriptor in await keeper.stashed(_STASH_PREFIX):
        listener = socket.socket(fileno=descriptor)
        try:
            from ttyhelm.web.dashboard import Dashboard

            await Dashboard(services, listener, data["workspace"], data["secret"]).start()
        except Exception:  # it must not cost the sessions their daemon, or leave a port that never answers
            log.exception("%s could not be served again", key)
            keeper.unstash(key)
            listener.close()


@handler
async def export_html(call: Call, request: ExportHtml) -> None:
    from ttyhelm.web.documents import export

    await export(call, request)
