"""Signing in to sites and out of them."""

from ttyhelm.api.errors import NoSession
from ttyhelm.api.requests import GetDirectInfo, Login, Logout
from ttyhelm.api.results import DirectInfo, LoggedOut, LoginInfo
from ttyhelm.paths import outside_sessions
from ttyhelm.service.call import Call, handler
from ttyhelm.transports.targets import Web, parse_login_target


@handler
async def login(call: Call, request: Login) -> LoginInfo:
    done = await call.registry.opener.web.login(
        _web(call, request.target, request.site),
        outside_sessions(request.env),
        request.cwd,
        call.channel.notify,
        cdp=request.cdp,
        headless=request.headless,
    )
    call.registry.opener.holders.hurry()
    return done


@handler
async def logout(call: Call, request: Logout) -> LoggedOut:
    return await call.registry.opener.web.logout(
        None if request.target is None else _web(call, request.target)
    )


@handler
async def direct_info(call: Call, request: GetDirectInfo) -> DirectInfo:
    web, text = call.registry.opener.web, request.target
    if text is None:
        try:
            with await call.any_session(request) as session:
                if live := web.describe_live(session.console.transport):
                    return live
                if isinstance(target := call.registry.targets.of(session.header), Web):
                    return await web.describe(target, request.env, request.cwd)
                text = session.header.target
        except NoSession:
            text = web.logins.latest_url() or call.registry.settings.last_good.default_site
            if request.session or not text:
                raise
    return await web.describe(_web(call, text), request.env, request.cwd)


def _web(call: Call, text: str, site: str | None = None) -> Web:
    return parse_login_target(text, call.registry.settings.last_good, site)
