"""The workspaces that the page may open a session in. Never on disk: environments hold secrets."""

import time
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound
from ttyhelm.policy.caller import Caller
from ttyhelm.transports.keeper_link import KeeperLink

_STASH_PREFIX = "workspaces/"


class Surroundings(NamedTuple):
    """The environment, policy and umask that the page's sessions get in one workspace."""

    env: dict[str, str]
    policy: str | None
    umask: int | None


class Workspaces:
    """Each workspace's environment and policy, which pass to the next daemon through the keeper's stash."""

    def __init__(self, keeper: KeeperLink) -> None:
        self._keeper = keeper
        self.known: dict[str, Surroundings] = {}
        self.page_opened_at: dict[str, float] = {}  # when `wt ui` last ran in each

    async def recover(self) -> None:
        for key, data, _ in await self._keeper.stashed(_STASH_PREFIX):
            workspace = key.removeprefix(_STASH_PREFIX)
            self.known[workspace] = Surroundings(data["env"], data["policy"], data.get("umask"))
            self.page_opened_at[workspace] = data.get("page_opened_at", 0)

    def remember(self, caller: Caller, env: dict[str, str], *, opens_page: bool = False) -> None:
        if caller.inherited:  # an environment can run code, which would then be outside that policy
            return
        if opens_page or caller.workspace not in self.known:
            self.known[caller.workspace] = Surroundings(env, caller.policy, caller.umask)
            self.page_opened_at[caller.workspace] = opened_at = time.time() if opens_page else 0
            data = {"env": env, "policy": caller.policy, "umask": caller.umask, "page_opened_at": opened_at}
            self._keeper.stash(_STASH_PREFIX + caller.workspace, data)

    def find(self, workspace: str) -> Surroundings:
        if workspace not in self.known:
            raise NotFound(
                f"the daemon knows no workspace {workspace!r}", "run " + step("open_page") + " in it"
            )
        return self.known[workspace]
