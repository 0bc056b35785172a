"""Whether a session may be durable. Its channels pass by a site's command filter and forwarding ban."""

from typing import Literal

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Denied
from ttyhelm.config import Site
from ttyhelm.policy.policy import Verdict
from ttyhelm.transports.browser.recipes import find_recipe
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Gateway, Target, Web


def site_of(target: Target) -> Site | None:
    return target.site if isinstance(target, Web | Gateway) else None


def framing_of(site: Site | None) -> Literal["exact", "verbatim"]:
    return (site and (site.framing or (site.recipe and find_recipe(site.recipe).framing))) or "exact"


def is_durable(target: Target, program: list[str] | None, asked: bool | None, *, was: bool = False) -> bool:
    """What was `asked`, else what the session that is copied `was`, else the site's default. May refuse."""
    site = site_of(target)
    allowed = site.durable if site else None
    if not (bool(allowed or (was and allowed is None)) if asked is None else asked):
        return False
    if not is_remote(target, program):
        cause = "a local session has no connection to lose, and outlives the daemon anyway"
        raise BadRequest(cause, "leave out " + step("option_durable"))
    check_allowed(site)
    return True


def check_allowed(site: Site | None) -> None:
    if site and site.durable is False:
        raise Denied("this site's settings forbid durable sessions and forwards", "ask whoever runs the site")
    if framing_of(site) == "verbatim":
        cause = "a site with `verbatim` framing must see each command, so it has no durable session"
        raise Denied(cause, "leave out " + step("option_durable") + ", and `durable` in its settings")


def consent_for(site: Site | None) -> list[Verdict]:
    """What stands against an agent's durable session or forward."""
    reason = "its channels pass by the site's own command filter and its ban on forwarding"
    return [] if site and site.durable else [Verdict("ask", reason, effect="change")]
