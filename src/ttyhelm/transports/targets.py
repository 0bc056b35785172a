"""What a user may name as a target. `str` of one is for showing: two web targets may look alike."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadConfig, BadRequest
from ttyhelm.config import Settings, Site
from ttyhelm.transports.addresses import HIDDEN, HOST_SLOT, SLOT_VALUE, redact

# None of these may start with a dash, or hold what a shell in ssh's ProxyCommand would act on.
_NAME = r"\w[\w.-]*"
_SSH = re.compile(
    rf"(?:(?P<user>\w[\w.@+#-]*)@)?(?:(?P<host>{_NAME})|\[(?P<ipv6>[\da-fA-F.]*:[\da-fA-F:.]*)\])(?::(?P<port>\d{{1,5}}))?/?",
    re.ASCII,
)
_DOCKER = re.compile(rf"({_NAME})/?", re.ASCII)
_KUBERNETES = re.compile(rf"({_NAME})/({_NAME})(?:/({_NAME}))?/?", re.ASCII)
# A program, a shell behind it or a menu may read this one. No part of it is an option or a path upwards.
_GATEWAY_HOST = re.compile(r"(?!.*(?:[@:/]-|\.\.|//))[\w:][\w.@:/+-]{0,254}")
_FORMS = {
    "ssh": "ssh://[USER@]HOST[:PORT]",
    "docker": "docker://CONTAINER",
    "k8s": "k8s://NAMESPACE/POD[/CONTAINER]",
}
_ANY_FORM = "give `local`, a site, or an http(s)://, ssh://, docker://, k8s:// or site:// address"
_MISTYPED_ADDRESS = re.compile(r":.*@|\?|#.*=")  # as a host, its credentials would be shown
_ANY_HOST = "0any0host0"  # stands in for the slot while a site's address is taken apart


@dataclass(frozen=True)
class Local:
    def __str__(self) -> str:
        return "local"


@dataclass(frozen=True)
class Ssh:
    host: str
    user: str | None = None
    port: int | None = None

    def __str__(self) -> str:
        user = f"{self.user}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"ssh://{user}{host}:{self.port}" if self.port else f"ssh://{user}{host}"


@dataclass(frozen=True)
class Docker:
    container: str

    def __str__(self) -> str:
        return f"docker://{self.container}"


@dataclass(frozen=True)
class Kubernetes:
    namespace: str
    pod: str
    container: str | None = None

    def __str__(self) -> str:
        return "k8s://" + "/".join(filter(None, (self.namespace, self.pod, self.container)))


@dataclass(frozen=True, repr=False)
class Web:
    url: str
    site: Site | None = None
    site_name: str | None = None

    def __str__(self) -> str:
        return redact(self.url, self.template)

    @property
    def template(self) -> str:
        return self.site.url if self.site else ""


@dataclass(frozen=True, repr=False)
class Gateway:
    """A host behind a site that is a command. The host is empty if the site leads to only one."""

    host: str
    site: Site
    site_name: str

    def __str__(self) -> str:
        return f"site://{quote(self.site_name, safe='')}/{self.host}".removesuffix("/" * (not self.host))

    @property
    def argv(self) -> list[str]:
        return [word.replace(HOST_SLOT, self.host) for word in self.site.command]


Target = Local | Ssh | Docker | Kubernetes | Web | Gateway


def parse_target(text: str, settings: Settings, site: str | None = None) -> Target:
    """With `site`, the text is a host to reach through it, an address of its own, or empty."""
    scheme, is_address, rest = text.partition("://")
    if is_address and scheme.lower() in ("http", "https"):
        url = _checked_url(text)
        if HIDDEN in url:
            message = f"{redact(url)} is an address as it is shown, with parts left out"
            raise BadRequest(message, "give the whole address, or the site's name")
        name = site or _site_of(url, settings)
        if name and _site_named(name, settings).command:
            raise BadRequest(f"site {name!r} is a command, and leads to no address", "give a host's name")
        return Web(url, _site_named(name, settings) if name else None, name)
    if is_address and site:
        raise BadRequest(f"a site leads to a host, not to {_shown(text)}", "leave out " + step("option_site"))
    if is_address and scheme.lower() == "site":
        name, _, host = rest.partition("/")
        return _through_site(unquote(name), host, settings)
    if is_address:
        return _program_target(scheme.lower(), rest)
    if site:
        return _through_site(site, text, settings)
    if text == "local":
        return Local()
    if text in settings.sites:
        return _through_site(text, "", settings)
    if not text or not settings.default_site:
        hint = f"{_ANY_FORM}; a bare host needs " + step("option_site") + ", or default_site in config.toml"
        hint += f"; {_site_choices(settings)}" if settings.sites else ""
        raise BadRequest(f"{_shown(text)} is not a target", hint)
    check_default_site(settings)
    return _through_site(settings.default_site, text, settings)


def check_default_site(settings: Settings) -> None:
    if settings.default_site and settings.default_site not in settings.sites:
        message = f"default_site is {settings.default_site!r}, and there is no such site"
        raise BadConfig(message, _site_choices(settings))


def parse_login_target(text: str, settings: Settings, site: str | None = None) -> Web:
    """As `parse_target`, but a site needs no host: one login serves all that lie behind it."""
    name = text if not site else site if not text else None
    if name in settings.sites and (found := settings.sites[name]).url and has_one_login(found):
        return Web(_checked_url(found.url.replace(HOST_SLOT, "")), found, name)
    if not (site or settings.default_site or "://" in text or text in settings.sites):
        hint = "start an address with https://" + f"; {_site_choices(settings)}" * bool(settings.sites)
        raise BadRequest(f"{_shown(text)} is neither an address nor a site", hint)
    if isinstance(target := parse_target(text, settings, site), Web):
        return target
    raise BadRequest(f"{target} is not a web terminal", "give an http(s):// address or a site")


def has_one_login(site: Site) -> bool:
    """Cookies go by host and path, so a slot in either may need a login for each target."""
    return HOST_SLOT not in re.split("[?#]", site.url)[0]


def site_address(site: Site, shown: str) -> str | None:
    """The site's address that would be shown as `shown`. Others may look the same."""
    looks = redact(site.url.replace(HOST_SLOT, _ANY_HOST), site.url)
    found = re.fullmatch(re.escape(looks).replace(_ANY_HOST, f"({SLOT_VALUE})"), shown)
    return found and site.url.replace(HOST_SLOT, found[1] if found.groups() else "")


def _shown(text: str) -> str:
    """Mistyped addresses carry credentials too."""
    return repr(redact(text))


def _program_target(scheme: str, rest: str) -> Target:
    if scheme == "ssh" and (found := _SSH.fullmatch(rest)) and 0 < int(found["port"] or 22) < 65536:
        return Ssh(found["host"] or found["ipv6"], found["user"], int(found["port"] or 0) or None)
    if scheme == "docker" and (found := _DOCKER.fullmatch(rest)):
        return Docker(found[1])
    if scheme == "k8s" and (found := _KUBERNETES.fullmatch(rest)):
        return Kubernetes(found[1], found[2], found[3])
    hint = f"write it as {_FORMS[scheme]}" if scheme in _FORMS else _ANY_FORM
    raise BadRequest(f"{_shown(f'{scheme}://{rest}')} is not a target", hint)


def _through_site(name: str, host: str, settings: Settings) -> Web | Gateway:
    site = _site_named(name, settings)
    has_slot = any(HOST_SLOT in each for each in (site.url, *site.command, *(at.send for at in site.steps)))
    if has_slot and not host:
        raise BadRequest(
            f"site {name!r} leads to many hosts", "name one, as in " + step("host_on_site", site=name)
        )
    if host and not has_slot:  # it would open a terminal on some other host
        way = "url" if site.url else "command"
        message = f"site {name!r} cannot lead to {_shown(host)}, as its {way} has no {HOST_SLOT}"
        raise BadRequest(message, f"give the site's name alone, or correct its {way}")
    if host.startswith(("-", ".")) or not host.isprintable() or _MISTYPED_ADDRESS.search(host):
        raise BadRequest(f"{_shown(host)} is not a host", "give its name or IP address")
    if site.url:
        return Web(_checked_url(site.url.replace(HOST_SLOT, quote(host, safe=""))), site, name)
    if host and not _GATEWAY_HOST.fullmatch(host):
        hint = "use letters, digits and . _ - @ : / +, with no part that starts with a dash"
        raise BadRequest(f"{_shown(host)} is not a host", hint)
    return Gateway(host, site, name)


def _site_named(name: str, settings: Settings) -> Site:
    if name not in settings.sites:
        raise BadRequest(f"there is no site {name!r}", _site_choices(settings))
    return settings.sites[name]


def _site_choices(settings: Settings) -> str:
    if settings.sites:
        return f"the sites are: {', '.join(settings.sites)}"
    return "add it to config.toml, as [sites.NAME] with a url or a command"


def _site_of(url: str, settings: Settings) -> str | None:
    """The site whose address is this one, or else lies most closely above it and does not contradict it."""
    place, details = _place_and_details(url)
    ranks = {}
    for name, site in settings.sites.items():
        if not site.url:
            continue
        try:
            site_place, site_details = _place_and_details(site.url.replace(HOST_SLOT, _ANY_HOST))
        except ValueError:  # reported when that site is used
            continue
        agreed = {key for key, value in site_details.items() if key in details and _fits(value, details[key])}
        # A parameter may choose the host, so another value is another site. Jupyter's token does not.
        contradicted = (site_details.keys() & details.keys()) - agreed - {"?token", "@"}
        if re.match(_pattern(site_place), place) and not contradicted:
            lacking = len(site_details) - len(agreed)
            ranks[name] = (site_place.count("/"), len(agreed), -lacking, HOST_SLOT not in site.url)
    return max(ranks, key=ranks.__getitem__, default=None)


def _place_and_details(url: str) -> tuple[str, dict[str, list[str]]]:
    """Its origin and path; and the values of each parameter, of its user and of its fragment."""
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    details = {key: [value] for key, value in (("@", parts.username), ("#", parts.fragment)) if value}
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        details.setdefault(f"?{name}", []).append(value)
    return f"{parts.scheme}://{parts.hostname}:{port}{parts.path.rstrip('/')}/", details


def _fits(templates: list[str], values: list[str]) -> bool:
    pairs = zip(templates, values, strict=False)
    return all(re.fullmatch(_pattern(template, ".*"), value) for template, value in pairs)


def _pattern(template: str, host: str = "[^/]*") -> str:
    return re.escape(template).replace(_ANY_HOST, host)


def _checked_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        if parts.hostname and parts.port != 0 and text.isprintable() and "\\" not in parts.netloc:
            return text
    except ValueError:
        pass
    raise BadRequest("the address has no valid host and port", "write it as https://HOST[:PORT]/PATH")
