"""A real session on the test's own event loop, with no daemon around it."""

import contextlib

from ttyhelm.api.requests import StartSession
from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home
from ttyhelm.policy.caller import Caller
from ttyhelm.service.registry import Registry
from ttyhelm.service.starter import Starter


@contextlib.asynccontextmanager
async def session_in_process(directory, program):
    home = Home(directory, directory / "state")
    home.create()
    registry = Registry(home, SettingsFile(directory / "config.toml"))
    caller = Caller("agent", "test", str(directory))
    env = {"PATH": "/usr/bin:/bin", "HOME": str(directory)}
    request = StartSession(program=program, cwd=str(directory), env=env)
    session, _ = await Starter(registry).start(request, caller, print)
    try:
        yield session, caller
    finally:
        await registry.shut_down(keep_sessions=False)
