"""Gives a job a terminal of its own, so that the shell that it was started from stays free.

Policy judges the job in the caller's shell, and what is then typed there is its launch: a run that saves the
shell's state. A second terminal on the same target takes that state, and runs the command. `JobMoved` links
the launch to that run. Where no second terminal would give the same result, the job runs in the first.
"""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from itertools import count
from weakref import WeakKeyDictionary

import psutil

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import Busy, Denied, Error, LoginRequired, SessionEnded, Unreachable
from ttyhelm.journal.events import JobMoved
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.connect import wait_connected
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Order
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import job_terminal_name
from ttyhelm.service.call import Call
from ttyhelm.service.wanted import other_host
from ttyhelm.shell import state_copy
from ttyhelm.transports.foreground import is_interactive_shell
from ttyhelm.transports.system import system

_STEP_S = 20.0
_PROBE_S, _PROBE_BYTES = 0.2, 16 * 1024
_LONGEST_COMMAND = 64 * 1024  # its words are typed with the launch

_refused: WeakKeyDictionary[Session, str] = WeakKeyDictionary()  # why trying again would be of no use


def obstacle(session: Session, command: str) -> str | None:
    """Why this job cannot have a terminal of its own, if that is known without trying."""
    header, context = session.header, session.state.context
    is_adopted = context and not session.state.in_own_shell and (context.behind_relay or header.remote)
    possible = {
        "its site takes commands only verbatim": header.framing == "verbatim",
        "its terminal is a browser's page": header.transport == "browser",
        "the session is no lasting shell": header.transient or header.member or header.job_of,
        "the session's program would have to run again": header.program
        and not is_interactive_shell(header.program),
        "its shell was reached from inside another": is_adopted or other_host(session),
        "its command is very long": len(command) > _LONGEST_COMMAND,
    }
    return next((why for why, holds in possible.items() if holds), _refused.get(session))


def holds_shell(why: str, session: Session) -> Advice:
    another = "meanwhile use another session: " + step("start_on", session="NAME")
    return f"this job holds the terminal of {session.header.name} until it ends, as {why}; " + another


class JobLaunch:
    """One job's way from the caller's shell to where it runs. Use it in that shell's `scheduler.slot`."""

    def __init__(self, call: Call, session: Session, command: str) -> None:
        self._call = call
        self._session = session
        self._command = command
        self._commands = 0  # the shell's count of them, if it has run only ours since the verdict
        self._approval: str | None = None
        self._earlier: Session | None = None  # the terminal of an earlier job, if this one gets it
        self._folder = state_copy.folder_for(session.header.token, session.runs.next_serial)
        names = (job_terminal_name(session.header.name, number) for number in count(1))
        self._name = next(name for name in names if self._is_available(name))

    async def begin(self, deadline: float) -> Run:
        """Has policy judge the job, and types its launch."""
        call, remark = self._call, f"[a job, for the terminal {self._name}]"
        saving = state_copy.save(self._folder, self._command, remark)
        order = Order(saving, call.caller, call.permit, deadline, "launch", self._command)
        launch = await self._session.start_run(order)
        launch.is_moving, self._commands, self._approval = True, self._session.state.commands, launch.approval
        return launch

    @contextmanager
    def moving(self, launch: Run) -> Iterator[None]:
        """Whoever asks for the job waits until this block is left, however that happens."""
        try:
            yield
        finally:
            launch.is_moving = False
            self._session.console.changed.notify()

    async def finish(self, launch: Run, held: AsyncExitStack) -> tuple[Session, Run]:
        """Types the job's command, and says where. That terminal stays readable as long as `held` lasts."""
        console = self._session.console
        if not await console.changed.until(lambda: launch.finished, deadline_in(_STEP_S)):
            raise Busy("the shell did not answer, so the job did not run", "look with " + step("snapshot"))
        if launch.error and not isinstance(launch.error, Denied):  # a site's filter may dislike our line
            raise launch.error
        try:
            terminal = await self._ready_terminal(launch, held)
        except Error as error:
            self._check_session()
            return self._session, await self._run_in_place(launch, error.message)
        try:
            async with terminal.scheduler.slot(deadline_in(_STEP_S)):
                return terminal, await self._type(terminal, launch, state_copy.RESTORE + self._command)
        except Error:
            await self._give_up(terminal)
            self._check_session()
            raise

    def _check_session(self) -> None:
        """Raises if the session has ended. Its stop could not end a terminal that was still opening."""
        if ending := self._session.console.ending:
            name = self._session.header.name
            message = f"session {name!r} has ended, so the job did not run: {ending.reason}"
            raise SessionEnded(message, "start it again with " + step("restart", session=name))

    async def _give_up(self, terminal: Session) -> None:
        """Closes the terminal if it was opened for this job. An earlier job may have left something in it."""
        if terminal is not self._earlier:
            await self._call.registry.stop(terminal, "it could not take the job")

    def _is_available(self, name: str) -> bool:
        """Whether no session has the name, or an idle terminal of this session's earlier jobs."""
        if not (found := self._call.registry.live.get(name)):
            return True
        is_idle = found.state.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE) and found.state.line.is_empty
        is_taken = found.keyboard.hold or found.state.changes or found.scheduler.killing.locked()
        return found.header.job_of == self._session.header.id and is_idle and not is_taken

    async def _ready_terminal(self, launch: Run, held: AsyncExitStack) -> Session:
        if launch.error:
            raise launch.error
        self._check_session()
        call, session = self._call, self._session
        earlier = self._earlier = call.registry.live.get(self._name)
        terminal = earlier or await call.services.starter.open_for_jobs(
            session, self._name, self._environment(), call.caller
        )
        held.enter_context(terminal)
        terminal.agent_driven |= session.agent_driven
        try:
            self._check_session()
            if not earlier and session.header.remote:
                await self._check_connection(terminal)
            async with terminal.scheduler.slot(deadline_in(_STEP_S)):
                loaded = await self._run_own(
                    terminal, state_copy.load(self._folder), "(take the job's state)"
                )
            if loaded.exit_code != 0:
                raise Unreachable("a second shell could not be given this one's state", "")
        except Error:
            await self._give_up(terminal)
            raise
        return terminal

    async def _check_connection(self, terminal: Session) -> None:
        """Raises if it wants a login, or is no second terminal. Some servers have one for everybody."""
        await wait_connected(terminal, lambda _: None)
        if terminal.console.login_pending:
            why = _refused[self._session] = "a second terminal would need a login"
            raise LoginRequired(why, "")
        await self._run_own(self._session, " :", "(check the job's terminal)")
        console, token = terminal.console, self._session.header.token.encode()
        if await console.changed.until(lambda: token in console.tail(_PROBE_BYTES), deadline_in(_PROBE_S)):
            why = _refused[self._session] = "the server has only one terminal"
            raise Unreachable(why, "")

    def _environment(self) -> dict[str, str]:
        """What the session was started with, or else its workspace's. A way in, such as ssh, needs it."""
        with suppress(psutil.Error):
            pid = self._session.console.transport.pid
            if pid and (own := system.environment(psutil.Process(pid))):
                return own
        known = self._call.services.workspaces.known.get(self._session.header.workspace)
        return known.env if known else {}

    async def _run_in_place(self, launch: Run, why: str) -> Run:
        session = self._session
        await self._run_own(session, state_copy.discard(self._folder), state_copy.DISCARD_LABEL)
        run = await self._type(session, launch, self._command)
        self._call.channel.notify(holds_shell(why, session))
        return run

    async def _type(self, session: Session, launch: Run, text: str) -> Run:
        def as_judged() -> str | None:
            self._check_session()
            if session is self._session and session.state.commands != self._commands:
                raise Busy("someone used the shell meanwhile, so the job did not run", "start it again")
            return launch.approval

        order = Order(text, self._call.caller, as_judged, deadline_in(_STEP_S), "job", self._command)
        run = await session.start_run(order)
        self._session.console.record(JobMoved(launch.serial, run.id))
        return run

    async def _run_own(self, session: Session, command: str, label: str) -> Run:
        """It goes under the job's approval, so that the same request, sent again, still finds the job."""
        caller, deadline = self._call.caller, deadline_in(_STEP_S)
        run = await session.run_internal(command, label, caller, deadline, lambda: self._approval)
        self._commands += session is self._session
        return run
