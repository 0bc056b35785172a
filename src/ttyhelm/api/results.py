"""What requests return. The field names are also those of `--json`."""

from typing import Any, Literal, Protocol

from ttyhelm.api.record import Record

RunState = Literal["done", "running", "waiting_input"]
CallerKind = Literal["agent", "human"]
OperationState = Literal[
    "held", "approved", "denied", "withdrawn", "stale",
    "submitting", "running", "cancelling", "done", "failed", "killed", "lost",
]  # fmt: skip
# `pipe` is a `wsh` command, `by_hand` one that a person typed at the prompt, and `internal` our own.
# A `launch` stands for a job that runs in another terminal.
RunKind = Literal["run", "job", "launch", "interaction", "pipe", "transfer", "forward", "by_hand", "internal"]


class Status(Record):
    """Where a session stands."""

    name: str
    target: str
    transport: str
    state: Literal["live", "login_pending", "reconnecting", "ended"]
    keyboard: CallerKind
    workspace: str
    cols: int
    rows: int
    started_at: float
    ended_at: float | None = None
    running: str | None = None  # what holds the terminal, where that is known
    host: str | None = None
    user: str | None = None
    pid: int | None = None
    exit_code: int | None = None
    reason: str | None = None  # why it ended, or is reconnecting
    policy: str | None = None
    framing: Literal["exact", "verbatim"]
    encoding: str = "utf-8"
    durable: bool = False
    forwards: list[str] | None = None  # each as BIND:PORT:HOST:PORT
    transient: bool  # it ends with the `wsh` or `wcp` that started it
    journal: str
    reused: bool | None = None  # in the answer to a start: it was live already


class HumanCommand(Record):
    """A command that a person typed at the prompt."""

    run: int
    command: str
    state: OperationState
    exit_code: int | None


class AfterTakeover(Record):
    """A result that tells an agent what people have run in the session since it was last told."""

    human_commands: list[HumanCommand] = []

    def __init__(self, *, human_commands: list[Any] | None = None, **fields: Any) -> None:
        told = [HumanCommand(**each) if isinstance(each, dict) else each for each in human_commands or ()]
        self.__dict__ = fields | {"human_commands": told}

    @property
    def takeover_remarks(self) -> list[str]:
        return [
            f"a person ran `{each.command[:200]}` "
            f"(run {each.run}: {each.state if each.exit_code is None else f'exit {each.exit_code}'})"
            for each in self.human_commands
        ]


class RunOutcome(AfterTakeover):
    """Where a run stood when the waiting stopped."""

    id: str
    session: str
    run: int
    command: str
    state: RunState
    exit_code: int | None
    inferred: bool  # `waiting_input` was read off the screen, not reported by the kernel
    asks_secret: bool  # what it waits for is a password or the like
    at_shell: bool  # it has opened another shell, whose prompt is on the screen
    incomplete: bool  # output may have been lost
    redacted: bool  # a secret was masked in the output
    human_typed: bool
    session_ended: bool
    duration_s: float
    host: str
    user: str


class Flagged(Protocol):
    """A result that has the flags behind `caveats`."""

    replaced: bool
    redrawn: bool
    stream_redrawn: bool
    incomplete: bool
    redacted: bool
    human_typed: bool


def caveats(result: Flagged, *, streamed: bool = False) -> list[str]:
    """Why its output may not be just what the command printed. `streamed`: it was shown as it came."""
    possible = {
        "some of the output may have been lost": result.incomplete,
        "a secret was masked in the output": result.redacted,
        "a human typed during this run": result.human_typed,
        "bytes that are not valid text were replaced with U+FFFD": result.replaced,
        "the command redrew or erased text that you had been given; the later version stands": (
            result.redrawn or (streamed and result.stream_redrawn)
        ),
    }
    return [caveat for caveat, holds in possible.items() if holds]


class RunResult(RunOutcome):
    """A run's outcome, with the output that came since the last result for it."""

    output: str
    raw: bytes | None = None
    truncated: bool = False
    omitted_bytes: int = 0
    full_output: str | None = None  # the command that prints all of a truncated output
    replaced: bool = False  # bytes that are no text became U+FFFD
    redrawn: bool = False  # text of an earlier result has since been redrawn or erased
    stream_redrawn: bool = False  # the same, of text that was passed to `on_output`


class Snapshot(Record):
    """The screen at one moment, as text."""

    cols: int
    rows: int
    lines: list[str]
    cursor: list[int]
    alt_screen: bool
    title: str
    highlighted: list[str]  # what stands out, such as the choice in a menu
    scrollback: list[str] | None = None


class WaitResult(Record):
    """How a wait for text, quiet or an exit ended."""

    state: Literal["done", "running"]  # done but not matched: the command ended first
    matched: bool
    match: str | None = None
    line: str | None = None  # that the match is in
    exit_code: int | None = None
    lines: list[str]  # the screen


class Interrupted(Record):
    """What came of a Ctrl-C."""

    state: Literal["done", "running"]
    exit_code: int | None


class OperationInfo(Record):
    """Where a run, a crew turn, a job or a held request stands."""

    id: str
    kind: str
    session: str | None
    command: str
    state: OperationState | Literal["waiting_input", "blocked"]
    exit_code: int | None = None
    run: int | None = None
    reason: str | None = None


class LogEntry(Record):
    """One run, as `wt log` lists it."""

    id: str
    session: str
    run: int
    kind: RunKind
    command: str
    started_at: float
    caller: CallerKind
    caller_id: str
    host: str
    user: str
    state: OperationState
    exit_code: int | None
    duration_s: float | None
    reason: str | None  # why a lost run has no status, or why a transfer failed
    approval: str | None  # the id of the approval or grant that let it run


class Pruned(Record):
    """How much pruning removed."""

    removed: int
    freed_bytes: int


class Exited(Record):
    """The status of a piped command."""

    exit_code: int


class Detached(Record):
    """Why an attached terminal was let go."""

    session_ended: bool
    orderly: bool
    exit_code: int | None
    reason: str | None


class LoginInfo(Record):
    """A stored login. It never holds a cookie's value."""

    origin: str
    cookies: list[str]  # their names
    expires_at: float | None


class LoggedOut(Record):
    """What a logout removed."""

    origins: list[str]
    profile_cleared: bool


class DirectInfo(Record):
    """How a direct connection is made. It holds names, and never a credential's value."""

    transport: str
    endpoint: str
    subprotocol: str | None
    headers: list[str]
    cookies: list[str]
    expires_at: float | None


class DaemonInfo(Record):
    """What the daemon says of itself."""

    pid: int
    version: str
    sessions: int
    socket: str
