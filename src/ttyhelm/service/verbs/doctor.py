"""The daemon's part of `wt doctor`."""

from collections.abc import Iterator

from ttyhelm.api.doctor import Diagnose, Finding
from ttyhelm.api.errors import Error, NotFound
from ttyhelm.display import can_show_window
from ttyhelm.policy.files import load_policy
from ttyhelm.service.call import Call, handler
from ttyhelm.transports.browser.desktop import WITH_NO_DISPLAY, find_browser
from ttyhelm.transports.browser.recipes import find_recipe
from ttyhelm.transports.logins import login_hint, origin_of
from ttyhelm.transports.targets import Web, check_default_site


@handler
async def diagnose(call: Call, request: Diagnose) -> list[Finding]:
    findings: list[Finding] = []
    checks = {"config": _config, "policy": _policy, "browser": _browser, "logins": _logins, "notify": _notify}
    for name, check in checks.items():
        try:
            findings += check(call, request.env)
        except Error as error:
            findings.append(Finding.of(name, error, "missing" if isinstance(error, NotFound) else "fault"))
    return findings


def _config(call: Call, env: dict[str, str]) -> Iterator[Finding]:
    settings = call.registry.settings.last_good
    check_default_site(settings)
    yield Finding(
        name="config", state="ok", detail=f"{len(settings.sites)} sites, in {call.registry.home.config_file}"
    )


def _policy(call: Call, env: dict[str, str]) -> Iterator[Finding]:
    sites = call.registry.settings.last_good.sites.values()
    for name in {"guarded", *(site.policy for site in sites if site.policy)}:
        load_policy(name, call.registry.home.config, call.caller.workspace)
    yield Finding(name="policy", state="ok", detail="the rules load, and agree with their examples")


def _browser(call: Call, env: dict[str, str]) -> Iterator[Finding]:
    settings = call.registry.settings.last_good
    for site in settings.sites.values():
        if site.recipe:
            find_recipe(site.recipe).source()
    program = find_browser(settings.browser, env)
    if can_show_window(env):
        yield Finding(name="browser", state="ok", detail=program)
    else:
        yield Finding(
            name="browser", state="missing", detail=f"{program} has no display", fix=str(WITH_NO_DISPLAY)
        )


def _notify(call: Call, env: dict[str, str]) -> Iterator[Finding]:
    if not (command := call.registry.settings.last_good.notify):
        return
    if problem := call.services.notifier.problem():
        fix = (
            "try the command with a message, and correct it or `notify`; the next one that works clears this"
        )
        yield Finding(name="notify", state="fault", detail=problem, fix=fix)
    else:
        yield Finding(name="notify", state="ok", detail=f"{command[0]} runs when a person is needed")


def _logins(call: Call, env: dict[str, str]) -> Iterator[Finding]:
    logins = call.registry.opener.web.logins.all()
    expired = [login for login in logins if all(cookie.has_expired for cookie in login.cookies)]
    for login in expired:
        target = Web(login.url)
        fix = f"{login_hint(target)}, or `wt logout {origin_of(login.url)}`"
        yield Finding(name="logins", state="fault", detail=f"the one for {target} has expired", fix=fix)
    if not expired:
        yield Finding(name="logins", state="ok", detail=f"{len(logins)} cached, and none has expired")
