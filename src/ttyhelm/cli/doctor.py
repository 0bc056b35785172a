"""`wt doctor`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ttyhelm.api.crew import ListMembers
from ttyhelm.api.doctor import Diagnose, Finding
from ttyhelm.api.errors import BadConfig, Error
from ttyhelm.api.requests import GetDaemon, ListSessions, StartSession
from ttyhelm.cli.connection import client, start_transient
from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import one_line, report
from ttyhelm.client.link import Client
from ttyhelm.client.session import Session
from ttyhelm.sandbox import find_sandbox


@click.command(short_help="Check the set-up, and say how to fix it.")
@json_option
def doctor() -> int:
    """Check the daemon, shell, config, policy, browser, logins, sandbox and crew. Exits 1 on a fault.

    \b
    Example:
      wt doctor
    """
    caller = client()
    findings = _checked("daemon", _daemon, caller)
    if findings[0].state == "ok":  # else every other check would only say the same
        for name, check in {"shell": _shell, "daemon": _in_daemon, "crew": _crew}.items():
            findings += _checked(name, check, caller)
    if findings[0].name != "config":  # the sandbox has settings there too
        findings += _checked("sandbox", _sandbox, caller)
    healthy = all(finding.state != "fault" for finding in findings)
    report({"healthy": healthy, "checks": findings}, "\n".join(map(_shown, findings)))
    return int(not healthy)


def _checked(name: str, check: Callable[[Client], Iterator[Finding]], caller: Client) -> list[Finding]:
    try:
        return list(check(caller))
    except Error as error:
        return [Finding.of(name, error)]


def _daemon(caller: Client) -> Iterator[Finding]:
    try:
        caller.call(ListSessions())  # unlike GetDaemon, it minds the version and the config
    except BadConfig as error:
        yield Finding.of("config", error)
        return
    info = caller.call(GetDaemon())
    yield Finding(name="daemon", state="ok", detail=f"version {info.version}, {info.sessions} live sessions")


def _shell(caller: Client) -> Iterator[Finding]:
    request = StartSession(cwd=str(caller.directory), env=dict(os.environ), record=False)
    with Session(caller, start_transient(caller, request).name, owned=True) as session:
        result = session.run("echo ok", timeout=20)
    shell = os.environ.get("SHELL") or "/bin/sh"
    if (result.output, result.exit_code) == ("ok\n", 0):
        yield Finding(name="shell", state="ok", detail=f"{shell} gives exact results")
    else:
        fix = "look in its rc files for a trap or hook that prints"
        yield Finding(
            name="shell", state="fault", detail=f"in {shell}, `echo ok` gave {result.output!r}", fix=fix
        )


def _in_daemon(caller: Client) -> Iterator[Finding]:
    yield from caller.call(Diagnose(env=dict(os.environ)))


def _crew(caller: Client) -> Iterator[Finding]:
    members = caller.call(ListMembers(path=os.environ.get("PATH", "")))
    if available := [each.member for each in members if each.available]:
        yield Finding(name="crew", state="ok", detail=f"{', '.join(available)} can be seated")
    else:
        fix = "install a coding CLI; `wt crew list` shows which are known"
        yield Finding(name="crew", state="missing", detail="no member can be seated", fix=fix)


def _sandbox(caller: Client) -> Iterator[Finding]:
    reasons: list[str] = []
    with TemporaryDirectory() as workspace:
        sandbox = find_sandbox(Path(workspace).resolve(), caller.home, reasons.append)
    if sandbox:
        yield Finding(name="sandbox", state="ok", detail=f"{sandbox.name} runs commands")
    else:
        fix = "install bubblewrap and allow user namespaces; until then `wt agent` asks before each command"
        yield Finding(name="sandbox", state="missing", detail=reasons[0], fix=fix)


def _shown(finding: Finding) -> str:
    line = f"{finding.state:<8} {finding.name:<8} {one_line(finding.detail)}"
    return line + (f"\n{'':18}{one_line(finding.fix)}" if finding.fix else "")
