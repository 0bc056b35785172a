"""The cookies that a sign-in in the browser left for a site. They are kept, and sent, by origin."""

import re
import shlex
import time
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import msgspec

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import BadConfig, LoginRequired
from ttyhelm.transports.addresses import public_address
from ttyhelm.transports.credential_files import save_credentials
from ttyhelm.transports.targets import Web, has_one_login

_HUB_COOKIE = "jupyterhub-hub-login"
_UNDER_HUB = re.compile(r"(?:$|(?:hub|user|user-redirect)/)")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")  # where a browser sends secure cookies over http too


class Cookie(msgspec.Struct, frozen=True):
    name: str
    value: str
    path: str = "/"
    expires: float | None = None

    def __repr__(self) -> str:
        return f"Cookie({self.name!r})"

    def goes_to(self, path: str) -> bool:
        return f"{unquote(path)}/".startswith(unquote(self.path).rstrip("/") + "/")

    def is_replaced_by(self, others: "list[Cookie]") -> bool:
        return any((self.name, unquote(self.path)) == (each.name, unquote(each.path)) for each in others)

    def emptied(self) -> "Cookie":
        return Cookie(self.name, "", self.path, expires=0)

    @property
    def is_hub_login(self) -> bool:
        return self.name.endswith(_HUB_COOKIE)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


class Login(msgspec.Struct):
    url: str  # where the user signed in; its path may hold a secret, so it is never shown as it is
    cookies: list[Cookie]
    browser_paths: list[str] = []  # where the sign-in led to a page that is neither ttyd nor Jupyter


class Stored(msgspec.Struct):
    format: Literal[1] = 1
    origins: dict[str, Login] = {}  # the latest login comes last


class Logins:
    def __init__(self, path: Path) -> None:
        self._path = path

    def cookies(self, url: str) -> list[Cookie]:
        """Of the address's whole origin, expired ones too."""
        login = self._load().origins.get(origin_of(url))
        return login.cookies if login else []

    def all(self) -> list[Login]:
        return list(self._load().origins.values())

    def latest_url(self) -> str | None:
        return next((login.url for login in reversed(self._load().origins.values())), None)

    def needs_browser(self, url: str) -> bool:
        """Whether the sign-in at this path found that only the browser can use it."""
        login = self._load().origins.get(origin_of(url))
        return login is not None and _folder(url) in login.browser_paths

    def save(self, url: str, cookies: list[Cookie], *, needs_browser: bool = False) -> None:
        """Keeps the logins for other paths of the origin, as on a JupyterHub."""
        origin, path, stored = origin_of(url), urlsplit(url).path, self._load()
        earlier = stored.origins.pop(origin, Login(url, []))
        others = [
            each for each in earlier.cookies if not (each.goes_to(path) or each.is_replaced_by(cookies))
        ]
        other_paths = [each for each in earlier.browser_paths if each != _folder(url)]
        stored.origins[origin] = Login(
            public_address(url) or origin + path,
            cookies + others,
            other_paths + [_folder(url)] * needs_browser,
        )
        save_credentials(self._path, stored)

    def renew(self, url: str, cookies: list[Cookie]) -> bool:
        """Replaces the cookies of the origin's login. False if it has none, as after `wt logout`."""
        stored = self._load()
        if login := stored.origins.get(origin_of(url)):
            login.cookies = cookies
            save_credentials(self._path, stored)
        return bool(login)

    def forget(self, url: str) -> list[str]:
        """The origins that were forgotten."""
        stored = self._load()
        if not stored.origins.pop(origin_of(url), None):
            return []
        save_credentials(self._path, stored)
        return [origin_of(url)]

    def forget_all(self) -> list[str]:
        try:
            return list(self._load().origins)
        except BadConfig:
            return []
        finally:
            self._path.unlink(missing_ok=True)

    def _load(self) -> Stored:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Stored)
        except FileNotFoundError:
            return Stored()
        except (OSError, msgspec.DecodeError):
            message = f"{self._path} is damaged, or comes from a later version"
            raise BadConfig(message, "delete it, and run " + step("login_again") + " again") from None


def from_browser(cookies: list[dict[str, Any]], url: str) -> list[Cookie]:
    """Those of Playwright's cookies that a browser would send to the address, or to its JupyterHub."""
    parts = urlsplit(url)
    ours = []
    for each in cookies:
        domain, expires = each["domain"].strip("[]"), each.get("expires", -1)
        is_ours = f".{parts.hostname}".endswith(domain) if domain[:1] == "." else parts.hostname == domain
        if is_ours and (parts.scheme == "https" or not each.get("secure") or parts.hostname in _LOOPBACK):
            ours.append(Cookie(each["name"], each["value"], each["path"], expires if expires >= 0 else None))
    folder, paths = _folder(url), [parts.path]
    for hub in (cookie.path for cookie in ours if cookie.is_hub_login):
        root = hub.removesuffix("hub/")
        if folder.startswith(root) and _UNDER_HUB.match(folder, len(root)):
            paths.append(hub)
    return [cookie for cookie in ours if any(map(cookie.goes_to, paths))]


def first_expiry(cookies: list[Cookie]) -> float | None:
    return min((each.expires for each in cookies if each.expires is not None), default=None)


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
    is_usual = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    return f"{parts.scheme}://{host}" if is_usual else f"{parts.scheme}://{host}:{parts.port}"


def _folder(url: str) -> str:
    return urlsplit(url).path.rstrip("/") + "/"


def login_hint(target: Web) -> Advice:
    """How to sign in to a target. `wt` offers to open the browser when an error has the `login` step."""
    by_name = target.site_name if target.site and has_one_login(target.site) else None
    if where := by_name or public_address(target.url, target.template):
        return "run " + step("login", site=shlex.quote(where))
    return "run " + step("login", site="ADDRESS") + " with the whole address"


def login_required(target: Web, cause: str, otherwise: str | Advice = "") -> LoginRequired:
    hint = login_hint(target)
    return LoginRequired(cause, hint + ", or " + otherwise if otherwise else hint)
