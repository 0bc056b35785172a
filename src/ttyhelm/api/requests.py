"""Requests about sessions, runs, the screen, logins, journals and the daemon itself."""

from typing import Literal

from ttyhelm.api.record import Record, Request, Result
from ttyhelm.api.results import (
    DaemonInfo,
    Detached,
    DirectInfo,
    Exited,
    Interrupted,
    LogEntry,
    LoggedOut,
    LoginInfo,
    OperationInfo,
    Pruned,
    RunOutcome,
    Snapshot,
    Status,
    WaitResult,
)

TransportChoice = Literal["auto", "direct", "browser"]

DEFAULT_TIMEOUT_S = 120.0
STARTED_LOCAL = "started the local session"  # how the notice of an implicit start begins


class Claim(Record):
    """What a client says of itself with each request. The daemon makes a Caller of it."""

    id: str
    workspace: str
    has_terminal: bool
    as_ssh: bool = False  # a program such as rsync may have started it, with streams of its own making
    policy: str | None = None
    sandboxed: bool = False
    waits_for_approval: bool = True
    confined_to: list[str] | None = None  # it reaches only its workspace's sessions, and these
    umask: int | None = None


class SessionRequest(Request[Result]):
    """A request about one session. With no name, that is the workspace's own, or a model's own."""

    session: str | None = None


# Sessions


class StartSession(SessionRequest[Status]):
    """Starts a session, or finds it live under that name."""

    target: str | None = None
    host: str | None = None  # certainly a host behind a site, whatever its name
    site: str | None = None
    like: str | None = None
    transport: TransportChoice | None = None  # None leaves it to the site, else "auto"
    headless: bool = False
    program: list[str] | None = None
    cwd: str
    env: dict[str, str]
    cols: int | None = None
    rows: int | None = None
    encoding: str | None = None  # None leaves it to the site, else UTF-8
    record: bool = True
    durable: bool | None = None  # None leaves it to the site, or to the session that is copied
    forwards: list[str] | None = None  # that its client will ask for, so that one approval covers all
    implicit: bool = False  # asked for by a run that named no session and found none
    owner_pid: int | None = None  # of a model's tools: once that has gone, its own shell may go too
    transient: bool = False  # it ends with the client's connection, and leaves no record of a remote


class ListSessions(Request[list[Status]]):
    """Lists the sessions that the caller may see."""

    ended: bool = False
    pattern: str | None = None  # only those that it stands for in `-s`; having none is an error


class FindSession(Request[list[Status]]):
    """Gives the live session that a name means to `wsh` and `wcp`, or none if it means a site or a host."""

    name: str


class GetStatus(SessionRequest[Status]):
    """Asks where a session stands."""


class StopSession(SessionRequest[Status]):
    """Ends a session and all that it started."""


# Runs: each streams OUTPUT frames, and takes an `interrupt` message meanwhile.


class RunCommand(SessionRequest[RunOutcome]):
    """Runs a command in the session's shell, and streams its output as OUTPUT frames."""

    command: str
    timeout: float | None = DEFAULT_TIMEOUT_S
    until_input: bool = False
    adopt_shell: bool = False
    batch: tuple[str, int] | None = None  # a token, and how many sessions are sent the command with it


class WaitDone(SessionRequest[RunOutcome]):
    """Follows a run that was left running, and streams the rest of its output."""

    run: int | None = None
    id: str | None = None  # these two are where a client that lost the daemon had got to
    offset: int | None = None
    timeout: float | None = DEFAULT_TIMEOUT_S
    until_input: bool = False


class ReadOutput(SessionRequest[RunOutcome]):
    """Streams all that a run has printed so far."""

    run: int | None = None


class PipeCommand(SessionRequest[Exited]):
    """Runs a command with a stdin, stdout and stderr of its own, for `wsh`.

    A DATA frame from the client is stdin, and an empty one its end. It may send one for each `+` that it
    gets; the other frames that it gets start with `o` for stdout or `e` for stderr.
    With `terminal`, the command runs on the terminal itself, and the client may send `resize`.
    """

    command: str
    terminal: bool = False


class Interrupt(SessionRequest[Interrupted]):
    """Presses Ctrl-C. With `force`, it ends a program that ignores that."""

    force: bool = False


class WaitOperations(SessionRequest[OperationInfo]):
    """Waits for the first operation that ends or needs someone. A bare number is that of a run."""

    ids: list[str]
    timeout: float | None = DEFAULT_TIMEOUT_S


# The screen


class TakeSnapshot(SessionRequest[Snapshot]):
    """Reads the screen."""

    scrollback: bool = False
    ended_too: bool = False  # for evidence: an agent must not mistake a dead screen for a live one


class SendText(SessionRequest[None]):
    """Types text."""

    text: str
    enter: bool = False
    secret: bool = False


class SendKeys(SessionRequest[None]):
    """Presses keys by their names, after any click on a column and row."""

    keys: list[str]
    click: list[int] | None = None


class CheckKeys(Request[None]):
    """Checks the names of keys, and presses none."""

    keys: list[str]


class Resize(SessionRequest[None]):
    """Changes the terminal's size."""

    cols: int
    rows: int


class WaitText(SessionRequest[WaitResult]):
    """Waits for a regular expression in new output."""

    pattern: str
    timeout: float | None = DEFAULT_TIMEOUT_S


class WaitQuiet(SessionRequest[WaitResult]):
    """Waits until there has been no output for some seconds."""

    seconds: float
    timeout: float | None = DEFAULT_TIMEOUT_S


class WaitExit(SessionRequest[WaitResult]):
    """Waits for the session's own program to end."""

    timeout: float | None = DEFAULT_TIMEOUT_S


class Attach(SessionRequest[Detached]):
    """Joins a person's terminal to a session.

    DATA frames flow both ways. The client may send `resize`, and ends with `detach`.
    """

    cols: int
    rows: int
    read_only: bool = False
    until_login: bool = False  # only until the remote's questions are answered


# Logins. `target` is an address or a site.


class Login(Request[LoginInfo]):
    """Signs in to a web terminal through a browser, and keeps the cookies."""

    target: str
    site: str | None = None
    cwd: str
    env: dict[str, str]
    cdp: str | None = None
    headless: bool = False


class Logout(Request[LoggedOut]):
    """Forgets a stored login, or all of them."""

    target: str | None  # None is every site, and the browser's profile too


class GetDirectInfo(SessionRequest[DirectInfo]):
    """Asks how a web terminal is reached without a browser."""

    target: str | None = None  # None is the session's
    cwd: str
    env: dict[str, str]


# Evidence


class ListRuns(SessionRequest[list[LogEntry]]):
    """Lists the runs of every session that has had the name."""


class ExportCast(SessionRequest[None]):
    """Streams the recording as DATA frames."""

    since: float | None = None  # leaves out the sessions that had ended by this time
    start: float = 0  # leaves out all output before this time
    masked: bool = False  # what looks like a credential


class Prune(Request[Pruned]):
    """Deletes the journals of ended sessions."""

    everything: bool = False


# The daemon. These two work across versions, as they are the way out of a mismatch.


class GetDaemon(Request[DaemonInfo]):
    """Asks the daemon about itself."""


class StopDaemon(Request[DaemonInfo]):
    """Stops the daemon. With `keep_sessions`, the next one takes them over."""

    keep_sessions: bool = False
