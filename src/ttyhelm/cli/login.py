"""`wt login`, `wt logout` and `wt direct-info`."""

import os
import time

import click

from ttyhelm.api.requests import GetDirectInfo, Login, Logout
from ttyhelm.cli.connection import client
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import one_line, report, table


@click.command(short_help="Sign in to a site in the browser, so that sessions need none.")
@click.argument("target", metavar="URL|SITE")
@click.option("--cdp", metavar="URL", help="Take the cookies from a running browser's debugging address.")
@click.option("--headless", is_flag=True, help="Show no window: the identity provider still knows you.")
@json_option
def login(target: str, cdp: str | None, headless: bool) -> None:
    """Sign in to a site in the browser, and keep that site's cookies for direct connections.

    The window closes by itself soon after you are in. If it does not, quit that browser.

    \b
    Example:
      wt login https://term.example.com
    """
    caller = client()
    request = Login(
        target=target, cwd=str(caller.directory), env=dict(os.environ), cdp=cdp, headless=headless
    )
    done = caller.call(request)
    kept = f"kept {', '.join(done.cookies)}" if done.cookies else "it set no cookie to keep"
    until = f" until {_moment(done.expires_at)}" if done.expires_at else ""
    report(done.as_dict(), one_line(f"signed in to {done.origin}: {kept}{until}"))


@click.command(short_help="Forget a site's login, or all of them.")
@click.argument("target", required=False, metavar="URL|SITE")
@click.option("--all", "everything", is_flag=True, help="Every site, and the browser's profile too.")
@json_option
def logout(target: str | None, everything: bool) -> None:
    """Forget a site's cookies. Only --all makes the browser forget your identity provider's login too.

    \b
    Example:
      wt logout prod
    """
    if everything == (target is not None):
        raise click.UsageError("give an address or a site, or else --all")
    done = client().call(Logout(target=target))
    lines = [one_line(f"forgot the login for {origin}") for origin in done.origins] or ["there was no login"]
    report(done.as_dict(), "\n".join(lines + ["cleared the browser's profile"] * done.profile_cleared))


@click.command("direct-info", short_help="Show how a direct connection is made, without its secrets.")
@click.argument("target", required=False, metavar="[URL|SITE]")
@session_option
@json_option
def direct_info(target: str | None, name: str | None) -> None:
    """Show a direct connection's endpoint, and the names of its headers and cookies.

    With no address it is the session's; with no session either, that of the latest login.

    \b
    Example:
      wt direct-info prod
    """
    caller = client()
    info = caller.call(
        GetDirectInfo(session=name, target=target, cwd=str(caller.directory), env=dict(os.environ))
    )
    rows = [
        ["transport", info.transport],
        ["endpoint", info.endpoint],
        ["subprotocol", info.subprotocol or "none"],
        *(["header", f"{header}: REDACTED"] for header in info.headers),
        *(["cookie", f"{cookie}=REDACTED"] for cookie in info.cookies),
        ["expires", _moment(info.expires_at) if info.expires_at else "not known"],
    ]
    report(info.as_dict(), table(rows))


def _moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(timestamp))
