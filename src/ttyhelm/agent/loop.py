"""The agent: ask the model, run the tools that it calls, and repeat until it answers."""

import asyncio
import os
from pathlib import Path
from typing import Self

from ttyhelm.agent.conversation import Conversation
from ttyhelm.agent.events import Calling, Returned, Said, Usage
from ttyhelm.agent.instructions import instructions
from ttyhelm.agent.model import HOW_TO_CHOOSE, Model
from ttyhelm.agent.observer import Observer
from ttyhelm.agent.toolbox import Toolbox
from ttyhelm.api.errors import BadConfig, BadRequest, TooLarge
from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home, current_directory, workspace_of


class Agent:
    """One conversation in one workspace. `resume` is a conversation's id, or True for the latest."""

    def __init__(
        self,
        model: str | None = None,
        *,
        directory: str | Path | None = None,
        resume: str | bool = False,
        observer: Observer | None = None,
    ) -> None:
        self._home = home = Home.from_environment()
        self.workspace = workspace_of(Path(directory or current_directory()).resolve())
        self.observer = observer or Observer()
        self._config = SettingsFile(home.config_file)
        if resume:
            self.conversation = Conversation.resume(home, self.workspace, None if resume is True else resume)
        else:
            self.conversation = Conversation(home, self.workspace)
        self._chosen = model or os.environ.get("WT_MODEL") or self.conversation.model
        try:
            self.toolbox = Toolbox(self.workspace, home, self.conversation.id)
            self._configure()
        except BaseException:
            self.close()
            raise

    @property
    def usage(self) -> Usage:
        """The tokens and cost of the latest turn."""
        return self.model.usage

    def chat(self, input: str) -> str:
        """One turn, to its answer. After an error or a Ctrl-C, the conversation can go on."""
        return asyncio.run(self.achat(input))

    async def achat(self, input: str) -> str:
        """`chat` for asyncio. Cancelling the task ends the turn."""
        if not input.strip():
            raise BadRequest("the prompt is empty", "say what the agent should do")
        log, observer = self.conversation, self.observer
        if self._config.current().agent != self._settings:
            self._configure()
        self.model.usage = Usage()
        self.toolbox.begin_turn()
        log.settle()
        log.add(Said(input.encode(errors="replace").decode()))
        async with self.model.connected():
            for _ in range(self._settings.max_steps):
                reply = await self.model.reply(log, observer)
                log.add(reply)
                if not reply.calls:
                    return reply.text
                for call in reply.calls:
                    observer.calling(call)
                    log.add(Calling(call.id))
                    result = await self.toolbox.call(call, observer)
                    log.add(Returned(call.id, call.tool, result))
                    observer.returned(call, result)
        hint = "tell it to go on, or raise `max_steps` under [agent] in config.toml"
        raise TooLarge(f"the turn had no answer after {self._settings.max_steps} steps", hint)

    def undo(self) -> list[str]:
        """Takes back the edits of the latest turn that made any, and says what became of each file."""
        if outcomes := self.toolbox.undo():
            self.conversation.settle()
            note = f"[The user took back your latest edits: {'; '.join(outcomes)}.]"
            self.conversation.add(Said(note.encode(errors="replace").decode()))
        return outcomes

    def clear(self) -> None:
        """Begins a new conversation. The old one can still be resumed."""
        conversation = Conversation(self._home, self.workspace)
        self.toolbox = Toolbox(self.workspace, self._home, conversation.id)
        self.close()
        self.conversation = conversation
        self._configure()

    def close(self) -> None:
        """Lets another process resume the conversation. Sessions and jobs live on."""
        self.conversation.close()

    def _configure(self) -> None:
        settings = self._config.current().agent
        if not (model := self._chosen or settings.model):
            raise BadConfig("no model is set", HOW_TO_CHOOSE)
        self.toolbox.offer(settings.tools)
        self.model = Model(model, settings, instructions(self.toolbox), self.toolbox.tools.values())
        self._settings = settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
