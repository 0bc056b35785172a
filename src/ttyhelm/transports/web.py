"""Web terminals: whether to go direct or through the browser, and the logins that both rest on."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from yarl import URL

from ttyhelm.api.advice import Advice, Notify, step
from ttyhelm.api.errors import BadRequest, Error, LoginRequired, Unreachable
from ttyhelm.api.results import DirectInfo, LoggedOut, LoginInfo
from ttyhelm.config import SettingsFile
from ttyhelm.display import can_show_window
from ttyhelm.paths import Home
from ttyhelm.transports.base import Launch, Transport
from ttyhelm.transports.direct.endpoint import Endpoint
from ttyhelm.transports.direct.handover import Handover
from ttyhelm.transports.direct.jar import Jar
from ttyhelm.transports.direct.jupyter import JupyterTransport
from ttyhelm.transports.direct.jupyter_hub import ServerStopped
from ttyhelm.transports.direct.jupyter_server import JupyterServer
from ttyhelm.transports.direct.recognition import Page, keeps_out_strangers, recognise
from ttyhelm.transports.direct.route import Route
from ttyhelm.transports.direct.server import Server
from ttyhelm.transports.direct.ttyd import TtydServer
from ttyhelm.transports.direct.websocket import WebSocketTransport
from ttyhelm.transports.logins import Logins, first_expiry, from_browser, login_required, origin_of
from ttyhelm.transports.targets import Web

if TYPE_CHECKING:
    from ttyhelm.transports.browser.browser import Browser


class WebTerminals:
    def __init__(self, home: Home, settings: SettingsFile) -> None:
        self.logins = Logins(home.state / "logins.json")
        self._home = home
        self._settings = settings
        self._endpoints: WeakSet[Endpoint] = WeakSet()

    async def open(self, target: Web, launch: Launch) -> Transport:
        choice = launch.transport or (target.site.transport if target.site else "auto")
        if choice == "auto" and self.logins.needs_browser(target.url):
            # Asking the server again could spend a refresh token that the browser's own cookie holds.
            launch.notify(f"using the browser, as {target} is neither ttyd nor Jupyter")
        elif choice != "browser":
            async with AsyncExitStack() as unless_connected:
                route = self._route(target, launch.env, launch.cwd)
                endpoint = await unless_connected.enter_async_context(self._endpoint(target, route))
                found = await recognise(endpoint)
                if not isinstance(found, Page):
                    transport = await self._open_direct(found, launch)
                    unless_connected.pop_all()
                    if choice == "auto":
                        launch.notify(f"connected directly to {found.title}")
                    return transport
            if choice == "direct" or (
                found is Page.SIGN_ON and (endpoint.has_login or not _can_browse(launch))
            ):
                raise _not_direct(endpoint, found)
            why = Advice("is neither ttyd nor Jupyter")
            if found is Page.SIGN_ON:
                why = "wants a sign-in; after " + step("login_again") + ", ttyd and Jupyter need no browser"
            launch.notify(f"using the browser, as {target} " + why)
        browser = await self._load_browser()
        return await browser.open(target.url, target.site.recipe if target.site else None, launch)

    def reattach(self, session_id: str, handle: dict[str, Any], site: str | None) -> Transport:
        """It connects once it is started, so that a slow network does not hold up the daemon."""
        handover = self._handover(session_id)
        try:
            access, bookmark = handover.load()
            target = Web(access.url, self._settings.last_good.sites.get(site or ""), site)
            server = JupyterServer(self._endpoint(target, access.route), access.base_path)
        except Error:
            handover.delete()
            raise
        return JupyterTransport(server, handle["terminal"], handover, bookmark)

    def kept_address(self, session_id: str) -> str | None:
        """The whole address of a Jupyter session that an earlier daemon left."""
        with suppress(Unreachable):
            return self._handover(session_id).load()[0].url
        return None

    async def login(
        self,
        target: Web,
        env: dict[str, str],
        cwd: str,
        notify: Notify,
        *,
        cdp: str | None,
        headless: bool,
    ) -> LoginInfo:
        route = self._route(target, env, cwd)
        browser = await self._load_browser()
        if cdp:
            taken = await browser.cookies_over_cdp(cdp)
        else:
            is_guarded = partial(_keeps_out_strangers, target, route)
            taken = await browser.sign_in(target.url, env, notify, is_guarded, headless=headless)
        cookies = from_browser(taken, target.url)
        if cdp and not cookies:
            raise LoginRequired(f"that browser has no cookie for {target}", "sign in there, and try again")
        jar, needs_browser = Jar(target.url, cookies=cookies), False
        if not target.site or target.site.transport != "browser":
            needs_browser = await _check_login(target, route, jar, notify) is Page.UNKNOWN
        if cookies := jar.cookies:
            self.logins.save(target.url, cookies, needs_browser=needs_browser)
        names = [cookie.name for cookie in cookies]
        return LoginInfo(origin=origin_of(target.url), cookies=names, expires_at=first_expiry(cookies))

    async def logout(self, target: Web | None) -> LoggedOut:
        if target:
            return LoggedOut(origins=self.logins.forget(target.url), profile_cleared=False)
        origins = self.logins.forget_all()
        await (await self._load_browser()).clear_profile()
        return LoggedOut(origins=origins, profile_cleared=True)

    async def describe(self, target: Web, env: dict[str, str], cwd: str) -> DirectInfo:
        async with self._endpoint(target, self._route(target, env, cwd)) as endpoint:
            if isinstance(found := await recognise(endpoint), Page):
                raise _not_direct(endpoint, found)
            return found.describe()

    def describe_live(self, transport: Transport) -> DirectInfo | None:
        return transport.describe() if isinstance(transport, WebSocketTransport) else None

    async def close(self) -> None:
        await asyncio.gather(*(endpoint.close() for endpoint in self._endpoints))
        if "_browser" in vars(self):
            await self._browser.close()

    async def _load_browser(self) -> "Browser":
        """Imports Playwright in a thread, as that would hold up every session."""
        await asyncio.to_thread(import_module, "ttyhelm.transports.browser.browser")
        return self._browser

    @cached_property
    def _browser(self) -> "Browser":
        from ttyhelm.transports.browser.browser import Browser  # direct sessions need not load Playwright

        return Browser(self._home.state / "browser", self._settings)

    async def _open_direct(self, server: TtydServer | JupyterServer, launch: Launch) -> Transport:
        if isinstance(server, TtydServer):
            return await server.open(launch)
        return await JupyterTransport.open(server, launch, self._handover(launch.id))

    def _endpoint(self, target: Web, route: Route) -> Endpoint:
        endpoint = Endpoint(target, route, Jar(target.url, self.logins))
        self._endpoints.add(endpoint)
        return endpoint

    def _route(self, target: Web, env: dict[str, str], cwd: str) -> Route:
        try:
            url = URL(target.url)
        except ValueError:
            raise BadRequest(f"{target} is not a valid address", "check its host") from None
        if ":" in (url.user or "") or not url.query.get("token", "").isprintable():
            raise BadRequest(f"the user or token in {target} cannot be sent in a header", "check it")
        ca_file = target.site and target.site.ca_file
        return Route.choose(
            url, env, cwd, self._home.config / Path(ca_file).expanduser() if ca_file else None
        )

    def _handover(self, session_id: str) -> Handover:
        return Handover(self._home.state / "handover", session_id)


async def _keeps_out_strangers(target: Web, route: Route) -> bool:
    async with Endpoint(target, route, Jar(target.url)) as endpoint:
        return await keeps_out_strangers(endpoint)


async def _check_login(target: Web, route: Route, jar: Jar, notify: Notify) -> Server | Page | None:
    """Tries the cookies, which may renew them. Gives what they lead to, if that can be seen."""
    found: Server | Page | None = None
    try:
        async with Endpoint(target, route, jar) as endpoint:
            found = await recognise(endpoint)
    except ServerStopped as error:  # the hub says so to strangers too
        if any(cookie.is_hub_login for cookie in jar.cookies):
            notify(str(error))
        else:
            found = Page.SIGN_ON
    except Unreachable as error:  # the browser may have a proxy or a CA that we lack
        notify(f"the login could not be tried without the browser: {error}")
    if found is Page.SIGN_ON:
        hint = "finish signing in and try again, or use --transport browser"
        raise LoginRequired(f"{target} does not accept the browser's cookies", hint)
    return found


def _can_browse(launch: Launch) -> bool:
    return launch.headless or can_show_window(launch.env)


def _not_direct(endpoint: Endpoint, page: Page) -> Error:
    target = endpoint.target
    if page is Page.UNKNOWN:
        return Unreachable(f"{target} is neither a ttyd nor a Jupyter terminal", "use --transport browser")
    if endpoint.has_login:
        return login_required(target, f"the login for {origin_of(target.url)} has expired")
    return login_required(target, f"{target} wants a sign-in", "put its token or password in the address")
