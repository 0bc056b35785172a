"""What one coding job costs a model, in bytes and calls, through the official MCP client.

The commands are fixed. Each version runs them with the fewest and cheapest calls that its tools allow.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types

from benchmarks import coding_project as project
from benchmarks.harness import Relation, Row, WrongResult, ratio
from benchmarks.scratch import output_of
from tests.support.sshd import serve_sshd

TOOL_LIST = "the list of tools"
_GLANCE, _READ = 600, 2000  # budgets for an output whose end will do, and for one that is to be read


class Model:
    """Stands in for a model at one MCP server, and counts what that would write and read."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.tools: set[str] = set()
        self.step = TOOL_LIST
        self.bytes: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()

    async def list_tools(self) -> None:
        """The server's instructions count with the list, since a model reads both."""
        listed = await self._client.list_tools()
        self.tools = {tool.name for tool in listed.tools}
        text = listed.model_dump_json(by_alias=True, exclude_none=True) + (self._client.instructions or "")
        self.bytes[TOOL_LIST] = len(text.encode())

    async def call(self, tool: str, expected: str = "", /, **arguments: Any) -> dict[str, Any]:
        """The result's text must have `expected`. Its structured copy is not counted."""
        result = await self._client.call_tool(tool, arguments)
        text = "".join(part.text for part in result.content if isinstance(part, types.TextContent))
        if result.is_error or expected not in text:
            raise WrongResult(f"{tool} {arguments} gave {text[:2000]}")
        self.calls[self.step] += 1
        self.bytes[self.step] += len(f"{tool}{json.dumps(arguments, separators=(',', ':'))}{text}".encode())
        fields: dict[str, Any] = json.loads(text)
        return fields


class Job:
    """With `piped`, the model knows what it will look for, and has the shell throw the rest away."""

    def __init__(self, model: Model, packages: str, *, piped: bool) -> None:
        self._model = model
        self._packages = packages
        self._piped = piped
        self._has_budgets = "terminal_output" in model.tools

    async def install(self) -> None:
        self._model.step = "install"
        options = f"--no-index --no-cache-dir --root-user-action ignore -f {self._packages} -t deps"
        command = f"python -m pip install {options} {' '.join(project.PACKAGES)}"
        await self._run(command, "Successfully installed", _GLANCE, "tail -n 1")

    async def serve(self) -> None:
        model, ready = self._model, r"ready at (\S+/)"
        model.step = "the server"
        if "job_wait" in model.tools:
            started = await model.call("terminal_run", command="python serve.py", wait_for=ready)
        else:
            await model.call("terminal_open", session="server")
            await model.call("terminal_run", session="server", command="python serve.py", timeout=0.1)
            started = await model.call("terminal_wait", session="server", text=ready)
        if not (address := re.search(ready, started["output"])):
            raise WrongResult(f"the server gave {started}")
        await model.call("terminal_run", "discount", command=f"curl -s {address[1]}shop.py | head -n 1")

    async def test(self) -> None:
        self._model.step = "failing tests"
        await self._run("python -m pytest", "test_with_a_discount[20]", _READ, "tail -n 4")

    async def find_error(self) -> None:
        self._model.step, search = "the error in the log", "grep -n ERROR"
        if self._has_budgets or self._piped:
            await self._run("python build.py", project.ERROR, _READ, search)
        else:  # the error is in the part that is cut, which only a second build gives
            await self._model.call("terminal_run", command="python build.py")
            await self._model.call("terminal_run", project.ERROR, command=f"python build.py | {search}")

    async def edit_remote_file(self) -> None:
        """Either way, the file is read first and the change is checked."""
        model, where = self._model, {"session": "box"}
        model.step = "a remote file"
        if "file_edit" in model.tools:
            await model.call("file_read", "workers = 4", path="shop.conf", **where)
            await model.call("file_edit", path="shop.conf", old="workers = 4", new="workers = 8", **where)
        else:
            await model.call("terminal_run", "workers = 4", command="cat shop.conf", **where)
            edit = "sed -i 's/workers = 4/workers = 8/' shop.conf && grep workers shop.conf"
            await model.call("terminal_run", "workers = 8", command=edit, **where)

    async def debug(self) -> None:
        self._model.step = "the debugger"
        await self._model.call("terminal_run", "(Pdb)", command="python -m pdb shop.py")
        steps = {"b total": "Breakpoint 1", "c": "sum(prices)", "n": "amount -=", "p amount": "300"}
        for text, answer in (steps | {"next": "return amount", "pp amount": "150", "q": "done"}).items():
            await self._model.call("terminal_send", answer, text=text, enter=True)

    async def _run(self, command: str, expected: str, budget: int, narrowing: str) -> None:
        if self._piped:
            await self._model.call("terminal_run", expected, command=f"{command} 2>&1 | {narrowing}")
        else:
            limit = {"max_output": budget} if self._has_budgets else {}
            await self._model.call("terminal_run", expected, command=command, **limit)


def coding_job(venv: Path | None = None) -> list[Row]:
    """The arguments and results of one job over MCP. With --against, beside the other checkout's."""
    with project.serve_packages() as packages:
        ours = _replay("a", Path(sys.prefix), packages, piped=False)
        if not venv:
            return _steps(ours, "")
        theirs = _replay("b", venv, packages, piped=False)
        piped = _replay("c", Path(sys.prefix), packages, piped=True), _replay("d", venv, packages, piped=True)
    steps = _steps(ours, "") + _steps(theirs, ", theirs")
    return steps + _totals(ours, theirs, "plain") + _totals(*piped, "piped")


def _steps(model: Model, whose: str) -> list[Row]:
    return [
        Row(step + whose, size / 1000, "KB", note=f"calls: {model.calls[step]}")
        for step, size in model.bytes.items()
    ]


def _totals(ours: Model, theirs: Model, way: str) -> list[Row]:
    def compared(
        name: str, unit: str, values: list[float], target: tuple[Relation, float] | None
    ) -> list[Row]:
        pair = Row(f"{way}: {name}", values[0], unit), Row("theirs", values[1], unit)
        return [*pair, ratio(*pair, target)]

    both = ours, theirs
    calls_alone = [(each.bytes.total() - each.bytes[TOOL_LIST]) / 1000 for each in both]
    return [
        *compared("all", "KB", [each.bytes.total() / 1000 for each in both], ("<=", 1 / 3)),
        *compared("without the list", "KB", calls_alone, None),
        *compared("calls", "", [each.calls.total() for each in both], ("<", 1)),
    ]


def _replay(name: str, venv: Path, packages: str, *, piped: bool) -> Model:
    """Both versions run the job's programs from this environment."""
    folder = Path(name).resolve()
    workspace, far, wt = folder / "shop", folder / "far", str(venv / "bin" / "wt")
    far.mkdir(parents=True)
    (far / "shop.conf").write_text(project.SETTINGS)
    project.write_project(workspace)
    env = os.environ | {"WT_HOME": str(folder / "wt"), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}

    async def work(url: str, path: str) -> Model:
        async with Client(StdioServerParameters(command=wt, args=["mcp"], env=env, cwd=workspace)) as client:
            await (model := Model(client)).list_tools()
            job = Job(model, packages, piped=piped)
            for step in job.install, job.serve, job.test, job.find_error:
                await step()
            start = wt, "session", "start", "-s", "box", "--policy", "open", url  # as the user would
            subprocess.run(
                start, cwd=workspace, env=env | {"PATH": path}, input=b"", capture_output=True, check=True
            )
            await job.edit_remote_file()
            await job.debug()
            return model

    with serve_sshd(env=env, cwd=far) as sshd:
        try:
            model = asyncio.run(work(sshd.url, sshd.path))
        finally:
            output_of(wt, "daemon", "stop", env=env)
    if (far / "shop.conf").read_text() != project.SETTINGS.replace("workers = 4", "workers = 8"):
        raise WrongResult("the remote file is not as it was to be")
    return model
