"""The list of jobs: runs and crew turns that nobody waits for. Their states come from their sessions."""

import secrets
import time
from pathlib import Path
from typing import Any

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound
from ttyhelm.journal.events import storable
from ttyhelm.journal.journal import Header
from ttyhelm.journal.storage import replace_private
from ttyhelm.policy.caller import Caller

_KEPT_JOBS = 500
_SUMMARY_CHARACTERS = 200


class Job(msgspec.Struct, kw_only=True):
    """Where a job is, and whose."""

    id: str
    kind: str
    workspace: str
    owner: str
    session: str
    session_id: str
    number: int  # of the run or turn in that very session
    run: int | None = None  # that run's number in the log
    command: str
    started_at: float
    announced: bool = False
    result: dict[str, Any] | None = None  # its JobInfo once it has ended, which spares reading the journal

    @property
    def run_id(self) -> str:
        """For a command: its run, or else its launch."""
        return f"{self.session_id}.{self.number}"


class Stored(msgspec.Struct):
    """The contents of the file of jobs."""

    format: int = 1
    jobs: list[Job] = []


class Jobs:
    """The latest jobs of all callers, kept in one file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._stored = msgspec.json.decode(path.read_bytes(), type=Stored)
        except (FileNotFoundError, msgspec.DecodeError):  # the runs are still in their journals
            self._stored = Stored()

    def add(
        self, kind: str, caller: Caller, session: Header, number: int, command: str, run: int | None = None
    ) -> Job:
        job = Job(
            id=f"job-{secrets.token_hex(3)}",
            kind=kind,
            workspace=caller.workspace,
            owner=caller.owner,
            session=session.name,
            session_id=session.id,
            number=number,
            run=run,
            command=storable(command[:_SUMMARY_CHARACTERS]),
            started_at=time.time(),
        )
        self._stored.jobs = [*self._stored.jobs[1 - _KEPT_JOBS :], job]
        self.save()
        return job

    def of(self, caller: Caller) -> list[Job]:
        """The jobs that a caller may see: an agent's own, or for a human all in the workspace."""
        here = (job for job in self._stored.jobs if job.workspace == caller.workspace)
        return [job for job in here if caller.kind == "human" or job.owner == caller.owner]

    def find(self, job_id: str, caller: Caller) -> Job:
        for job in self.of(caller):
            if job.id == job_id:
                return job
        raise NotFound(f"you have no job {job_id!r} in this workspace", step("job_list") + " shows them")

    def of_run(self, session_id: str, serial: int) -> Job:
        for job in self._stored.jobs:
            if (job.kind, job.session_id, job.number) == ("command", session_id, serial):
                return job
        raise NotFound("the job was started, but is not on the list", step("log") + " has its run")

    def save(self) -> None:
        replace_private(self._path, msgspec.json.encode(self._stored))
