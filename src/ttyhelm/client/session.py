"""A handle on one session."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from ttyhelm.api import requests
from ttyhelm.api.errors import Error, NoSession, TooLarge
from ttyhelm.api.files import FileEntry, ListFiles, Transfer
from ttyhelm.api.record import Result
from ttyhelm.api.requests import DEFAULT_TIMEOUT_S
from ttyhelm.api.results import (
    Interrupted,
    LogEntry,
    OperationInfo,
    RunOutcome,
    RunResult,
    Snapshot,
    Status,
    WaitResult,
)
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.client.link import Client, Listener
from ttyhelm.client.output import Output
from ttyhelm.client.run_follower import RunFollower
from ttyhelm.client.types import FilePath, OnProgress

if TYPE_CHECKING:
    from ttyhelm.api.jobs import JobInfo
    from ttyhelm.api.viewers import Answer

OnOutput = Callable[[bytes], object]


class Session:
    """A handle on one terminal, from `ttyhelm.start` or `ttyhelm.session`. A timeout of None or 0 is none."""

    def __init__(
        self, client: Client, name: str | None, *, owned: bool = False, batch: tuple[str, int] | None = None
    ) -> None:
        self.name = name
        self._client = client
        self._owned = owned
        self._batch = batch  # see RunCommand

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._owned:
            self.stop()

    def __repr__(self) -> str:
        return f"Session({self.name!r})"

    def run(
        self,
        command: str,
        *,
        timeout: float | None = DEFAULT_TIMEOUT_S,
        until_input: bool = False,
        adopt_shell: bool = False,
        raw: bool = False,
        capture: FilePath | None = None,
        max_output: int | None = None,
        on_output: OnOutput | None = None,
    ) -> RunResult:
        """Runs a command in the session's shell.

        The timeout stops the waiting, not the command: `wait_done` gives the rest. KeyboardInterrupt
        interrupts the command. With `max_output`, only the head and tail of a longer output are kept.
        `on_output` gets the output as it comes: lines of plain text in UTF-8, or with `raw` the bytes.
        A line is passed on once it has stood still for a moment, since the program may redraw it.
        """
        if len(command) > MAX_COMMAND_BYTES:
            raise TooLarge("the command is over 4 MB", "put the data in a file")
        request = requests.RunCommand(
            session=self.name,
            command=command,
            timeout=timeout,
            until_input=until_input,
            adopt_shell=adopt_shell,
            batch=self._batch,
        )
        return self.collect(request, Output(raw=raw, limit=max_output, on_output=on_output), capture)

    def run_background(self, command: str, *, adopt_shell: bool = False) -> "JobInfo":
        """Starts a command as a job, and returns once it has begun. The shell stays free for the next run."""
        from ttyhelm.api.jobs import StartJob

        return call_starting(
            self._client, StartJob(session=self.name, command=command, adopt_shell=adopt_shell)
        )

    def wait_done(
        self,
        run: int | None = None,
        *,
        timeout: float | None = DEFAULT_TIMEOUT_S,
        until_input: bool = False,
        raw: bool = False,
        capture: FilePath | None = None,
        max_output: int | None = None,
        on_output: OnOutput | None = None,
    ) -> RunResult:
        """The rest of a run that was left running, and its status. A capture is appended to."""
        request = requests.WaitDone(session=self.name, run=run, timeout=timeout, until_input=until_input)
        return self.collect(request, Output(raw=raw, limit=max_output, on_output=on_output), capture)

    def output(
        self,
        run: int | None = None,
        *,
        raw: bool = False,
        max_output: int | None = None,
        on_output: OnOutput | None = None,
    ) -> RunResult:
        """All that a run has printed so far, from the journal. With no number, the last run."""
        request = requests.ReadOutput(session=self.name, run=run)
        return self.collect(request, Output(raw=raw, limit=max_output, on_output=on_output))

    def interrupt(self, *, force: bool = False) -> Interrupted:
        """Presses Ctrl-C, and waits up to 2 s for the run to end. `force` ends a program that ignores it."""
        return self._client.call(requests.Interrupt(session=self.name, force=force))

    def wait_any(self, *ids: str | int, timeout: float | None = DEFAULT_TIMEOUT_S) -> OperationInfo:
        """Waits for the first of some runs, jobs or held requests to end, or to need someone."""
        request = requests.WaitOperations(session=self.name, ids=list(map(str, ids)), timeout=timeout)
        return self._client.call_through_restart(request)

    def send(self, text: str, *, enter: bool = False, secret: bool = False) -> None:
        """Types text. A secret is kept out of the journal, and masked if the terminal echoes it."""
        self._client.call(requests.SendText(session=self.name, text=text, enter=enter, secret=secret))

    def keys(self, *names: str) -> None:
        """Presses keys, such as "C-x", "M-x", "Enter", "Up" or "F5"."""
        self._client.call(requests.SendKeys(session=self.name, keys=list(names)))

    def click(self, col: int, row: int) -> None:
        """Clicks the left button on a cell, counted from 0, in a program that has turned the mouse on."""
        self._client.call(requests.SendKeys(session=self.name, keys=[], click=[col, row]))

    def resize(self, cols: int, rows: int) -> None:
        self._client.call(requests.Resize(session=self.name, cols=cols, rows=rows))

    def snapshot(self, *, scrollback: bool = False) -> Snapshot:
        return self._client.call(requests.TakeSnapshot(session=self.name, scrollback=scrollback))

    def wait_text(self, pattern: str, *, timeout: float | None = DEFAULT_TIMEOUT_S) -> WaitResult:
        """Waits for a regular expression in new output, for as long as the command goes on.

        The echo of what was typed is no match, and nor is text that this caller has been given.
        """
        return self._client.call(requests.WaitText(session=self.name, pattern=pattern, timeout=timeout))

    def wait_quiet(self, seconds: float, *, timeout: float | None = DEFAULT_TIMEOUT_S) -> WaitResult:
        return self._client.call(requests.WaitQuiet(session=self.name, seconds=seconds, timeout=timeout))

    def wait_exit(self, *, timeout: float | None = DEFAULT_TIMEOUT_S) -> WaitResult:
        """Waits for the session's own program to end."""
        return self._client.call(requests.WaitExit(session=self.name, timeout=timeout))

    def ls_files(self, path: FilePath = ".") -> list[FileEntry]:
        """What a directory on the far side holds, by name. Paths there start at the shell's directory."""
        return self._client.call(ListFiles(session=self.name, path=os.fspath(path)))

    def upload(
        self,
        local: FilePath | Sequence[FilePath],
        remote: FilePath,
        *,
        force: bool = False,
        recursive: bool = False,
        preserve: bool = False,
        on_progress: OnProgress | None = None,
        within: Path | None = None,
    ) -> Transfer:
        """Copies files to the far side, as scp would, and verifies them. A second try resumes the first.

        With `within`, local paths start at that directory, and one that leads out of it is `denied`.
        """
        from ttyhelm.client.files import Options, upload

        options = Options(force, recursive, preserve, on_progress, within)
        return upload(self._client, self.name, local, remote, options)

    def download(
        self,
        remote: FilePath | Sequence[FilePath],
        local: FilePath,
        *,
        force: bool = False,
        recursive: bool = False,
        preserve: bool = False,
        on_progress: OnProgress | None = None,
        within: Path | None = None,
    ) -> Transfer:
        """Copies files from the far side, as scp would, and verifies them. A second try resumes the first."""
        from ttyhelm.client.files import Options, download

        options = Options(force, recursive, preserve, on_progress, within)
        return download(self._client, self.name, remote, local, options)

    def ask_human(
        self, message: str, *, timeout: float | None = 600, unwatched_timeout: float | None = None
    ) -> "Answer":
        """Shows a message on the session's pane, and waits until a human hands the keyboard back.

        With `unwatched_timeout`, it stops waiting that much sooner if no page is open by then.
        """
        from ttyhelm.api.viewers import AskHuman

        request = AskHuman(
            session=self.name,
            id=os.urandom(4).hex(),
            message=message,
            timeout=timeout,
            unwatched_timeout=unwatched_timeout,
        )
        return self._client.call_through_restart(request)

    def hand_back(self, note: str = "") -> None:
        """Answers an `ask_human` with the note. It is refused while a person holds the keyboard."""
        from ttyhelm.api.viewers import HandBack

        self._client.call(HandBack(session=self.name, note=note))

    def status(self) -> Status:
        return self._client.call(requests.GetStatus(session=self.name))

    def log(self) -> list[LogEntry]:
        """The commands of every session that has had this name, oldest first."""
        return self._client.call(requests.ListRuns(session=self.name))

    def export_cast(self, file: BinaryIO, *, keep_secrets: bool = False) -> None:
        """Writes the session as an asciinema recording, with what looks like a credential masked."""
        self._client.call(requests.ExportCast(session=self.name, masked=not keep_secrets), FileWriter(file))

    def export_html(self, file: BinaryIO, *, keep_secrets: bool = False) -> None:
        """Writes the session as one page that plays it back, and needs nothing else."""
        from ttyhelm.api.timeline import ExportHtml

        self._client.call(ExportHtml(session=self.name, keep_secrets=keep_secrets), FileWriter(file))

    def stop(self) -> Status:
        """Ends the session and all that it started."""
        return self._client.call(requests.StopSession(session=self.name))

    def collect(
        self,
        request: requests.RunCommand | requests.WaitDone | requests.ReadOutput,
        output: Output,
        capture_path: FilePath | None = None,
    ) -> RunResult:
        """Follows a run into an `Output` of the caller's own. It is no part of the public API."""
        capture = None
        if capture_path is not None:
            from ttyhelm.client.capture import Capture

            capture = Capture(Path(capture_path), append=isinstance(request, requests.WaitDone))
        follower = RunFollower(self._client, [capture, output] if capture else [output])
        try:
            outcome = self._follow(follower, request)
        finally:
            if capture:
                capture.close(self._last_screen() if capture.begun else None)
            output.flush()
        return output.result(outcome)

    def _follow(
        self, follower: RunFollower, request: requests.RunCommand | requests.WaitDone | requests.ReadOutput
    ) -> RunOutcome:
        try:
            return follower.follow(request)
        except NoSession:
            if self.name is not None or follower.position or not isinstance(request, requests.RunCommand):
                raise
        start_unnamed(self._client)
        return follower.follow(request)

    def _last_screen(self) -> Snapshot | None:
        with suppress(Error):
            return self._client.call(requests.TakeSnapshot(session=self.name, ended_too=True))
        return None


def call_starting(client: Client, request: requests.SessionRequest[Result]) -> Result:
    """Sends a request that, like a run, starts the workspace's own session if need be."""
    if request.session is None:
        start_unnamed(client)
    return client.call(request)


def start_unnamed(client: Client) -> None:
    # The daemon refuses this in a workspace that works on a remote host.
    cwd, env = str(client.directory), dict(os.environ)
    client.call(requests.StartSession(implicit=True, cwd=cwd, env=env, owner_pid=os.getpid()))


class FileWriter(Listener):
    """A listener that writes the daemon's bytes to a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def data(self, data: bytes) -> None:
        self._file.write(data)
