"""`wt grants`, `wt revoke`, and the dialogue of `wt approve --always`."""

import sys
import time
from typing import Any

import click

from ttyhelm.api.approvals import ApprovalInfo, Approve
from ttyhelm.api.errors import Denied
from ttyhelm.api.grants import ApproveAlways, GrantInfo, ListGrants, OfferGrant, Revoke, Scope
from ttyhelm.cli.connection import client
from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import one_line, report

Outcome = tuple[dict[str, Any], str]  # of approving one request: its fields, and in words


@click.command()
@json_option
def grants() -> None:
    """List what `wt approve --always` has allowed.

    \b
    Example:
      wt grants
    """
    listed = client().call(ListGrants())
    text = "\n\n".join(f"{each.id}\n{describe_grant(each)}" for each in listed)
    report({"grants": listed}, text or "no grant is in force")


@click.command()
@click.argument("grant", metavar="ID")
@json_option
def revoke(grant: str) -> None:
    """End a grant, so that its command asks again.

    \b
    Example:
      wt revoke 3f9a1c07
    """
    revoked = client().call(Revoke(id=grant))
    report(revoked.as_dict(), f"revoked {revoked.id}\n{describe_grant(revoked)}")


def approve_always(approval: str, shown: list[str], scope: Scope | None, seconds: float | None) -> Outcome:
    """Shows the request and its grant, and asks. Where there is no grant, offers to approve once."""
    person, request = client(), OfferGrant(id=approval, scope=scope)
    request.seconds = request.seconds if seconds is None else seconds
    try:
        offer = person.call(request)
    except Denied as refusal:
        if "approve" not in refusal.advice.actions:
            raise
        _confirm("\n".join([*shown, one_line(refusal.message), "Approve it once?"]))
        approved, grant = person.call(Approve(id=approval)), None
    else:
        _confirm("\n".join([*shown, "", describe_grant(offer), "Approve the request, and grant this?"]))
        approved = person.call(ApproveAlways(id=approval, scope=offer.scope, expires_at=offer.expires_at))
        grant = offer
    granted = f"granted; `wt revoke {grant.id}` ends it" if grant else "nothing was granted"
    return approved.as_dict() | {"grant": grant}, f"{describe_approved(approved)}\n{granted}"


def describe_approved(approved: ApprovalInfo) -> str:
    return f"approved{' and started' * approved.started}: {one_line(approved.text)}"


def _confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise Denied("nothing was approved or granted", "the request still waits")


def describe_grant(grant: GrantInfo) -> str:
    end = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(grant.expires_at))
    lines = [
        *(f"allow  {rule}" for rule in grant.rules),
        *(f"in     {each}" for each in grant.where.split("; ")),
        f"until  {end}",
    ]
    return "\n".join(f"  {one_line(line)}" for line in lines)
