"""`wt policy check`, `wt approvals`, `wt approve` and `wt deny`."""

import click

from ttyhelm.api.approvals import ApprovalInfo, Approve, CheckPolicy, Deny, ListApprovals
from ttyhelm.api.errors import Error
from ttyhelm.api.grants import Scope
from ttyhelm.cli.connection import client
from ttyhelm.cli.durations import parse_duration
from ttyhelm.cli.grants import Outcome, approve_always, describe_approved
from ttyhelm.cli.options import TakesCommand, command_argument, json_option
from ttyhelm.cli.output import one_line, report


@click.group(short_help="Explain what a policy says of a command.")
def policy() -> None:
    """Policies say what an agent may run, and what waits for a human.

    \b
    Example:
      wt policy check -- 'rm -rf build'
    """


@policy.command(cls=TakesCommand)
@click.option("--policy", "policy_name", metavar="NAME", help="Default: the session's with -s, else guarded.")
@click.option("-s", "--session", "name", metavar="NAME", help="Judge it as that session would.")
@click.option("--cwd", metavar="DIR", help="Where it would run. Default: the session's directory with -s.")
@json_option
@command_argument
def check(policy_name: str | None, name: str | None, cwd: str | None, words: tuple[str, ...]) -> int:
    """Give the verdict on a command, without running it. Exits 1 unless it is allowed.

    \b
    Example:
      wt policy check --policy read-only -- 'dmesg -T | tail'
    """
    caller = client(policy_name)
    if cwd is not None or (policy_name == "workspace" and name is None):  # that one is for this directory
        cwd = cwd if cwd and cwd.startswith("~") else str(caller.directory / (cwd or "."))
    said = caller.call(CheckPolicy(session=name, command=" ".join(words), cwd=cwd))
    where = f" (`{said.part}`)" if said.part and said.decision != "allow" else ""
    report(said.as_dict(), one_line(f"{said.decision}: {said.reason}{where}"))
    return int(said.decision != "allow")


@click.command()
@json_option
def approvals() -> None:
    """List the requests that wait for a human.

    \b
    Example:
      wt approvals
    """
    held = client().call(ListApprovals())
    report(
        {"approvals": held}, "\n\n".join(map(describe, held)) or "nothing waits for approval", escaped=True
    )


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--always", is_flag=True, help="Also stop asking about what asked. Shows the rule first.")
@click.option(
    "--for",
    "seconds",
    type=parse_duration,
    metavar="DURATION",
    help="How long --always holds, such as 30m. Default: 1h.",
)
@click.option(
    "--scope",
    type=click.Choice(["session", "site"]),
    help="Where --always holds. Default: session, or site for wsh.",
)
@json_option
def approve(ids: tuple[str, ...], always: bool, seconds: float | None, scope: Scope | None) -> None:
    """Let held requests run, once or always. Only a person at a terminal can.

    \b
    Example:
      wt approve 3f9a1c07 8be2d410
      wt approve 3f9a1c07 --always --for 8h --scope site
    """
    if not always and (seconds is not None or scope):
        raise click.UsageError("--for and --scope need --always")
    done: dict[str, Outcome] = {}
    failed: dict[str, Error] = {}
    for approval in dict.fromkeys(ids):  # one that fails does not hold up the others
        try:
            done[approval] = _approve_one(approval, always, scope, seconds)
        except Error as error:
            if len(ids) == 1:
                raise
            failed[approval] = error
    if failed:
        causes = "; ".join(f"{approval}: {error.message}" for approval, error in failed.items())
        first = next(iter(failed.values()))
        raise type(first)(f"went ahead with {', '.join(done) or 'none'}, and not {causes}", first.advice)
    fields, texts = zip(*done.values(), strict=True)
    report(fields[0] if len(ids) == 1 else {"approvals": fields}, "\n".join(texts))


def _approve_one(approval: str, always: bool, scope: Scope | None, seconds: float | None) -> Outcome:
    if always:
        shown = [describe(each) for each in client().call(ListApprovals()) if each.id == approval]
        return approve_always(approval, shown, scope, seconds)
    approved = client().call(Approve(id=approval))
    return approved.as_dict(), describe_approved(approved)


@click.command()
@click.argument("approval", metavar="ID")
@click.option("-m", "--note", default="", help="Tell the agent why.")
@json_option
def deny(approval: str, note: str) -> None:
    """Refuse a held request.

    \b
    Example:
      wt deny 3f9a1c07 --note 'take a backup first'
    """
    denied = client().call(Deny(id=approval, note=note))
    report(denied.as_dict(), f"denied: {one_line(denied.text)}")


def describe(held: ApprovalInfo) -> str:
    """Every line that holds someone else's words starts with a mark or a label of ours."""
    rows = []
    for place in held.places:
        host, session, cwd = place["host"], place["session"], place["cwd"]
        if len(held.places) > 1:
            rows += [("host", f"{session}: {host}, in {cwd or 'a directory that is not known'}")]
        else:
            rows += [("host", f"{host}, session {session}" if session else f"{host}")]
            rows += [("user", place["user"] or "(not known)"), ("directory", cwd or "(not known)")]
    rows += [("effect", held.effect)]
    rows += [
        ("asks", f"{each['text'] or '(the line)'}  # {each['effect']}: {each['reason']}")
        for each in held.parts
    ]
    for each in held.details:
        lines = each["value"].split("\n") if each["label"] in ("question", "diff") else [each["value"]]
        rows += [(each["label"], line) for line in lines]
    hosts = f", on {len(held.places)} hosts" if len(held.places) > 1 else ""
    lines = [
        f"{held.id}  {held.caller}{hosts}: {held.reason}",
        *(f"  | {each}" for each in held.text.split("\n")),
    ]
    return "\n".join(map(one_line, lines + [f"  {label:<10} {value}" for label, value in rows]))
