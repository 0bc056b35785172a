"""Ends what a docker or k8s session runs in its container, which outlives the `exec` client.

The far program gets the session's id in its environment. A second `exec` looks for that.
"""

import asyncio
import os
import shutil
import signal
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ttyhelm.api.errors import Unreachable
from ttyhelm.shell.framing import script
from ttyhelm.transports.base import Launch
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.remote_programs import exec_command
from ttyhelm.transports.targets import Docker, Kubernetes

_STASHED = "containers/"
_MARK = "TTYHELM_EXEC_ID"
_EXEC_S = 15.0
# A container has no login shell to ask for, and many have no bash.
_BEST_SHELL = "export TERM=xterm-256color; command -v bash >/dev/null && exec bash; exec sh"


class _Access(NamedTuple):
    """How to run something in a session's container. The environment chooses the engine or the cluster."""

    command: list[str]
    env: dict[str, str]
    cwd: str


class Containers:
    """The containers of the sessions that have not been stopped, by the session's id."""

    def __init__(self, keeper: KeeperLink) -> None:
        self._keeper = keeper
        self._accesses: dict[str, _Access] = {}

    async def recover(self) -> None:
        for each in await self._keeper.stashed(_STASHED):
            self._accesses[each.key.removeprefix(_STASHED)] = _Access(**each.data)

    async def mark(self, target: Docker | Kubernetes, launch: Launch) -> list[str]:
        """The program to run there, such that `end` finds it. It is unchanged if there is no sh."""
        access = _Access(exec_command(target, "-i"), launch.env, launch.cwd)
        self._accesses[launch.id] = access
        self._keeper.stash(_STASHED + launch.id, access._asdict())
        export = f"export {_MARK}={launch.id}"
        if not launch.program:
            return ["sh", "-c", f"{export}; {_BEST_SHELL}"]
        with suppress(Unreachable):
            if await _run(access, ["echo yes"], _EXEC_S) == "yes":
                return ["sh", "-c", f'{export}; exec "$@"', "sh", *launch.program]
        return launch.program

    def forget(self, session_id: str) -> None:
        if self._accesses.pop(session_id, None):
            self._keeper.unstash(_STASHED + session_id)

    async def end(self, session_id: str, grace: float, *, was_live: bool) -> str | None:
        """Ends the session's processes there. Gives the reason if some may be left."""
        if not (access := self._accesses.get(session_id)):
            return None
        self.forget(session_id)
        text = script("end_in_container", __package__)
        words = [text, "sh", f"{_MARK}={session_id}", str(round(grace * 10))]
        try:
            answer = await _run(access, words, 2 * grace + _EXEC_S)
        except Unreachable as error:
            return error.message
        if answer == "ended" or (answer == "absent" and not was_live):
            return None
        if answer.startswith("left"):
            return f"these processes could not be killed:{answer.removeprefix('left')}"
        return "its shell was not found there"


async def _run(access: _Access, script_and_words: list[str], timeout: float) -> str:
    """The last line that a script prints in the container."""
    name, *words = access.command
    if not (program := shutil.which(name, path=access.env.get("PATH", os.defpath))):
        raise Unreachable(f"{name} was not found")
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            *(*words, "sh", "-c", *script_and_words),
            env=access.env,
            cwd=access.cwd if Path(access.cwd).is_dir() else "/",
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise Unreachable(f"{name} could not be run: {error.strerror}") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), timeout)
    except TimeoutError:
        raise Unreachable(f"{name} did not answer in {timeout:g} s") from None
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    said = (errors or output if process.returncode else output).decode(errors="replace").strip()
    last = said.rpartition("\n")[2]
    if process.returncode:
        raise Unreachable(f"{name} failed: {last or process.returncode}")
    return last
