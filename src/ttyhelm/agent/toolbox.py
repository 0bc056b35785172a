"""The agent's tools, and what happens when policy holds a call."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ttyhelm.agent.events import Call
from ttyhelm.agent.observer import Observer
from ttyhelm.agent.skills import skill_load
from ttyhelm.agent.transfers import transfers
from ttyhelm.api.errors import BadConfig, Denied, NeedsApproval, NotFound
from ttyhelm.client.jobs import finished_jobs, list_jobs
from ttyhelm.paths import Home
from ttyhelm.sandbox import find_sandbox
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.credentials import Credentials
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.help_requests import ask_human
from ttyhelm.tools.local import local_tools
from ttyhelm.tools.local_edits import Edits
from ttyhelm.tools.tool import brief

# Stored settings and conversations have the names on the left.
_RENAMED = {"read_file": "file_read", "write_file": "file_write", "edit_file": "file_edit"}


class Toolbox:
    """The tools of one conversation."""

    def __init__(self, workspace: Path, home: Home, conversation: str) -> None:
        self.workspace = workspace
        self.warning: str | None = None
        self.held: dict[str, str] = {}  # the id of each approval that a call of this turn still waits for
        sandbox = find_sandbox(workspace, home, self._warn)
        # Jobs and approvals belong to the caller, which so stays the same after a resume.
        self._scope = Scope("agent", workspace, id=conversation, sandboxed=True)
        self._client = Context(self._scope).client
        self._boundary, self._edits, self._credentials = Boundary(workspace, home), Edits(), Credentials()
        own = [
            *local_tools(sandbox, self._edits, self._credentials),
            skill_load,
            *transfers(self._credentials),
        ]
        self._every = {tool.name: tool for tool in own}
        self._every |= {tool.name: tool for tool in all_tools() if tool.name not in self._every}
        self.tools = self._every

    def offer(self, only: Sequence[str] | None) -> None:
        only = only and [_RENAMED.get(name, name) for name in only]
        if unknown := set(only or ()) - self._every.keys():
            raise BadConfig(
                f"`tools` under [agent] names {min(unknown)!r}", f"there are: {', '.join(self._every)}"
            )
        self.tools = {name: tool for name, tool in self._every.items() if only is None or name in only}

    def begin_turn(self) -> None:
        self.held = {}
        self._edits.begin_turn()

    def undo(self) -> list[str]:
        return self._edits.undo(self._boundary)

    async def call(self, call: Call, observer: Observer) -> dict[str, Any]:
        if not (tool := self.tools.get(_RENAMED.get(call.tool, call.tool))):
            missing = NotFound(f"there is no tool {brief(call.tool)!r}", f"use {', '.join(self.tools)}")
            return {"error": missing.as_dict()}
        if call.tool == ask_human.name and not observer.is_person:
            return {"error": Denied("nobody is there to ask", "say in your answer what you need").as_dict()}
        # Each is announced once, perhaps with a result that the model never sees.
        news: dict[str, list[Any]] = {"finished_jobs": [], "waiting_jobs": []}
        while True:
            result = await call_tool(tool, self._scope, call.arguments)
            news = {name: jobs + result.get(name, []) for name, jobs in news.items()}
            error = result.get("error", {})
            # Once a person has spoken, the same call gives the one approved run's result, or the denial.
            if error.get("code") != NeedsApproval.code or not await observer.decide(error["id"]):
                break
        self.held.pop(repr((call.tool, call.arguments)), None)
        if error.get("code") == NeedsApproval.code:
            self.held[repr((call.tool, call.arguments))] = error["id"]
        while self._edits.unshown:
            observer.edited(self._edits.unshown.pop(0))
        result |= {name: jobs for name, jobs in news.items() if jobs}
        return await asyncio.to_thread(self._credentials.scrubbed, result, self._boundary)

    def has_running_jobs(self) -> bool:
        return any(job.state == "running" for job in list_jobs(self._client))

    def news_of_jobs(self) -> str:
        """Each job's end is told once, here or in a tool's result."""
        return ". ".join(
            f"Background job {job.job} is {job.state}"
            + ("" if job.exit_code is None else f", with exit code {job.exit_code}")
            for job in finished_jobs(self._client)
        )

    def _warn(self, reason: str) -> None:
        self.warning = f"no sandbox, so every command needs approval: {reason}"
