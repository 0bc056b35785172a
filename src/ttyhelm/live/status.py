"""What callers are told about a session: its status, and what its screen shows."""

from pathlib import Path

from ttyhelm.api.results import Snapshot, Status
from ttyhelm.journal.journal import Header
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase


def snapshot_of(session: Session, *, scrollback: bool = False) -> Snapshot:
    screen = session.console.screen
    cols, rows = screen.size
    return Snapshot(
        cols=cols,
        rows=rows,
        lines=screen.lines(),
        cursor=list(screen.cursor),
        alt_screen=screen.alt_screen,
        title=screen.title,
        highlighted=screen.highlighted(at_prompt=session.state.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE)),
        scrollback=screen.history() if scrollback else None,
    )


def status_of(session: Session) -> Status:
    console = session.console
    status = stored_status(session.header, session.journal.directory)
    status.cols, status.rows = session.runs.size
    if context := session.state.context:
        status.host, status.user = context.host, context.user
    if not console.ending:
        status.state = "login_pending" if console.login_pending else "live"
        if console.is_reconnecting:
            status.state, status.reason = "reconnecting", str(console.transport.outage)
        forwards = [run.command.split()[-1] for run in session.runs.beside.values() if run.kind == "forward"]
        status.forwards = forwards or None
        status.keyboard = session.keyboard.holder
        status.policy = session.policy
        status.running = session.scheduler.running()
        status.pid = console.transport.pid
    return status


def stored_status(header: Header, directory: Path) -> Status:
    """What the header alone tells."""
    ending = header.ending
    return Status(
        name=header.name,
        target=header.target,
        transport=header.transport,
        state="ended",
        keyboard="agent",
        workspace=header.workspace,
        cols=header.cols,
        rows=header.rows,
        started_at=header.started_at,
        ended_at=ending.at if ending else None,
        exit_code=ending.exit_code if ending else None,
        reason=ending.reason if ending else None,
        framing=header.framing,
        encoding=header.encoding,
        durable=header.durable,
        transient=header.transient,
        journal=str(directory),
    )
