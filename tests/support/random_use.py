"""Agents, a person and bad luck, all at one simulated terminal. What the shell really ran is the judge."""

import asyncio
import re
import time
from collections import Counter
from itertools import count
from random import Random
from unittest.mock import ANY

import msgspec

from tests.support.simulated_daemon import Line, PersonsKeys, SimulatedDaemon
from tests.support.simulated_shell import CTRL_C, CTRL_U, CTRL_W, PROMPT
from tests.support.virtual_time import run_in_virtual_time
from ttyhelm.api.errors import Error
from ttyhelm.live.ledger import Ledger
from ttyhelm.policy.caller import Caller
from ttyhelm.service.approvals import info_of
from ttyhelm.service.call import Call, NoChannel
from ttyhelm.service.dispatcher import dispatch
from ttyhelm.service.page_state import PageState
from ttyhelm.shell.echo import UNKNOWN_COMMAND

POLICY = """
[policies.simulated]
default = "allow"

[[rules]]
program = "wipe"
decision = "ask"
reason = "it destroys"

[[rules]]
program = "ruin"
decision = "deny"
reason = "it destroys too much"
"""
KINDS = [(dialect, is_local) for dialect in ("bash", "sh") for is_local in (True, False)]
STEPS = {
    "run": 12, "job": 4, "send": 4, "send_half": 1, "repeat": 5, "move": 3, "nest": 1, "wait": 3, "kill": 3,
    "interrupt": 2, "give_up": 1, "decide": 4, "hold_and_decide": 4, "watch": 1, "person_enters": 3,
    "person_begins": 1.5, "person_ends": 5, "pin": 0.5, "hand_back": 6, "restart": 1, "crash": 3, "settle": 1,
}  # fmt: skip
_PAUSES_S = (0, 0, 0.0003, 0.001, 0.002, 0.01, 0.02, 0.04, 0.1, 0.3, 1, 3, 6)
_DURATIONS_S = (0, 0, 0.01, 0.1, 1, 4, 12)
_NOTHING_RAN = ("busy", "held_by_human", "denied")
_TAG = re.compile(r"</?\w+>")


class Page(PageState):
    watched = False
    on_change = staticmethod(lambda: None)

    def changed(self):
        self.on_change()


class Listener(NoChannel):
    def __init__(self):
        self.output = b""

    async def send_output(self, run, offset, output, *_):
        self.output += output


def play(directory, seed, steps=40):
    """Plays one seed's story, and gives a count of what happened in it. A broken promise raises."""
    return play_story(directory, seed, lambda story: story.improvise(steps))


def play_story(directory, seed, script):
    async def main():
        story = Story(directory, seed)
        try:
            await story.begin()
            await script(story)
            await story.settle()
        except AssertionError as error:
            error.add_note(f"seed {seed}, {KINDS[seed % len(KINDS)]}:\n" + "\n".join(story.diary))
            raise
        finally:
            story.daemon.close()
        return story.seen

    return run_in_virtual_time(main())


class Story:
    """Each name in STEPS is a method. Requests are not waited for, so they overlap with later steps."""

    def __init__(self, directory, seed):
        directory.mkdir(exist_ok=True)
        (directory / "policy.toml").write_text(POLICY)
        dialect, is_local = KINDS[seed % len(KINDS)]
        self.random = Random(seed)
        self.line = Line(dialect, is_local=is_local)
        self.terminal = self.line.terminal
        self._shell = asyncio.create_task(self.terminal.run_shell())
        self.page = Page()
        self.page.on_change = self._note_what_is_shown
        self.daemon = SimulatedDaemon(directory, self.line, self.page)
        self.workspace = str(directory)
        self.person = Caller("human", "person", self.workspace)
        self.agents = [
            Caller("agent", "script", self.workspace),
            Caller("agent", "model", self.workspace, confined_to=()),
        ]
        self.diary, self.seen, self.faults = [], Counter(), []
        self._tags = count(1)
        self._shown = {}  # by approval: the shell's real context when the request was held
        self._approved = []
        self._to_repeat = []
        self._refused = set()
        self._jobs = []
        self._results = []
        self._rest_of_line = None  # the person's
        self._rest_to_send = None  # an agent's
        self._lost_bytes = False
        asyncio.get_running_loop().set_exception_handler(lambda _, context: self.faults.append(context))

    async def begin(self):
        await self.daemon.start()
        starter = Caller("agent", "script", self.workspace, policy="simulated")
        # There is only one line. With a program that is no known shell, jobs run on it too.
        await self.request(starter, "StartSession", cwd=self.workspace, env={}, program=["simulated"])
        await asyncio.sleep(0.1)

    async def improvise(self, steps):
        weights = [each * self.random.choice((0, 1, 1, 2)) + 0.01 for each in STEPS.values()]
        for step in self.random.choices(list(STEPS), weights, k=steps):
            if waiting := getattr(self, step)():
                await waiting
            await asyncio.sleep(self.random.choice(_PAUSES_S))
            if self.daemon.session.keyboard.hold and self.random.random() < 0.3:
                self.person_ends()
                self.hand_back()

    def note(self, text):
        self.diary.append(f"{time.monotonic():9.4f} {text}")

    def request(self, caller, verb, **fields):
        """Starts a request. The task gives its result or its error."""
        call = Call(caller, Listener(), self.daemon.services)
        self.note(f"{caller.id}: {verb} {fields}")
        task = asyncio.create_task(self._answer(call, verb, fields))
        self.daemon.requests.add(task)
        task.add_done_callback(self.daemon.requests.discard)
        return task

    async def _answer(self, call, verb, fields):
        try:
            result = await dispatch(call, verb, fields)
        except Error as error:
            self.note(f"  {verb} {fields} -> {error.code}: {error.message}")
            self.seen[error.code] += 1
            if error.code in _NOTHING_RAN or "did not run" in error.message:
                self._refused.add(fields.get("command"))
            return error
        except Exception as error:
            self.faults.append(error)
            raise
        self.note(f"  {verb} {fields} -> {[getattr(result, each, None) for each in ('state', 'exit_code')]}")
        if verb == "StartJob":
            self._jobs.append((call.caller, result.job))
        if verb in ("RunCommand", "WaitDone", "ReadJob"):
            self._results.append((fields.get("command"), result, call.channel.output, verb != "WaitDone"))
        return result

    # What agents do

    def command(self, *programs):
        program = self.random.choice(programs or ("work", "work", "wipe", "wipe", "ruin", "deaf", "asks"))
        seconds, status = self.random.choice(_DURATIONS_S), self.random.randrange(20)
        return f"{program} t{next(self._tags)} {seconds} {status}" + " $D" * (program == "wipe")

    def _agent(self, verb, **fields):
        caller = self.random.choice(self.agents)
        fields["session"] = self.daemon.session.header.name  # or the model would mean a shell of its own
        if "wipe" in str(fields):
            self._to_repeat.append((caller, verb, fields))
        self.request(caller, verb, **fields)

    def _needs_adopting(self):
        return self.terminal.last_greeted not in (None, self.terminal.shells[-1])

    def run(self, command=None):
        adopt = self._needs_adopting() and self.terminal.is_idle and self.random.random() < 0.7
        timeout = self.random.choice((0.01, 0.5, 30))
        self._agent("RunCommand", command=command or self.command(), timeout=timeout, adopt_shell=adopt)

    def job(self, command=None):
        self._agent("StartJob", command=command or self.command())

    def send(self, text=None):
        text, self._rest_to_send = text or self._rest_to_send or self.command(), None
        self._agent("SendText", text=text, enter=True)

    def send_half(self):
        command = self.command()
        self._rest_to_send = command[2:]
        self._agent("SendText", text=command[:2])

    def repeat(self):
        if self._to_repeat:
            caller, verb, fields = self.random.choice(self._to_repeat[-2:])
            self.request(caller, verb, **fields)

    def move(self):
        command = self.random.choice(("cd /a", "cd /b", "D=x", "D=y"))
        self.random.choice((self.run, self.run, self.send, self.person_enters))(command)

    def nest(self):
        command = "exit" if len(self.terminal.shells) > 1 else "nest"
        self.random.choice((self.run, self.send, self.person_enters))(command)

    def wait(self):
        if self._jobs and self.random.random() < 0.5:
            caller, job = self._jobs[-1]
            self.request(caller, "ReadJob", job=job, wait=20)
        else:
            self._agent("WaitDone", timeout=20)

    def kill(self):
        if self._jobs:
            caller, job = self._jobs[-1]
            self.request(caller, "KillJob", job=job)

    def interrupt(self):
        self._agent("Interrupt", force=self.random.random() < 0.5)

    def give_up(self):
        """Every client goes away."""
        self.note("the clients go")
        for request in self.daemon.requests:
            request.cancel()

    # What the person does

    def _note_what_is_shown(self):
        for approval in self.daemon.services.approvals.held():
            # Keys queue behind those that are already on their way, so where they will arrive is still open.
            is_open = approval.cwd is None and not (self.terminal.is_idle and not self.line.input.pieces)
            self._shown.setdefault(approval.id, ANY if is_open else self.terminal.context)

    def decide(self):
        if held := self.daemon.services.approvals.held():
            approval_id = self.random.choice(held).id
            if self.random.random() < 0.8:
                self.approve(approval_id)
            else:
                self.request(self.person, "Deny", id=approval_id)

    def approve(self, approval_id):
        self._approved.append(approval := info_of(self.daemon.services.approvals.find_held(approval_id)))
        self.note(f"shown: {approval.text!r} in {approval.cwd}, really {self._shown[approval_id]}")
        return self.request(self.person, "Approve", id=approval_id)

    async def hold_and_decide(self):
        self.random.choice((self.run, self.run, self.job, self.send))(self.command("wipe"))
        for step in self.random.choice((self.move, self.repeat, self.nest)), self.decide, self.repeat:
            await asyncio.sleep(self.random.choice(_PAUSES_S[4:]))
            step()

    def watch(self):
        self.page.watched = not self.page.watched

    def person_types(self, keys):
        self.note(f"person: {keys!r}")
        self.daemon.session.human_typed(PersonsKeys(keys.encode()), "page")

    def person_enters(self, command=None):
        if self._rest_of_line is None:
            self.person_types((command or self.command("mine", "mine", "asks")) + "\r")

    def person_begins(self):
        if self._rest_of_line is None:
            command = self.command("mine")
            at = self.random.randrange(1, len(command))
            self._rest_of_line = command[at:]
            self.person_types(command[:at] + self.random.choice(("", "", "\t", f" x{CTRL_W}")))

    def person_ends(self):
        if self._rest_of_line is not None:
            self.person_types(self.random.choice((self._rest_of_line + "\r", CTRL_C, CTRL_U)))
            self._rest_of_line = None

    def pin(self):
        self.request(self.person, "TakeKeyboard")

    def hand_back(self):
        caller = self.random.choice((self.person, self.person, *self.agents))
        self.request(caller, "HandBack", session=self.daemon.session.header.name)

    # What befalls the daemon

    async def restart(self):
        self.note("restart")
        self.check_replay()
        await self.daemon.stop()
        await self._come_back()

    async def crash(self):
        """It mostly comes while bytes are on their way."""
        self.random.choice((self.run, self.job, self.decide, self.kill, self.person_enters, lambda: None))()
        wire = self.random.choice((self.line.input, self.line.output, self.line.output))
        for _ in range(self.random.randrange(5)):
            await wire.used.wait(time.monotonic() + 2)
        self.check_replay()
        before = [piece[1][-60:] for piece in (*self.line.input.pieces, *self.line.output.pieces)]
        lost = self.line.cut(self.random)
        after = [piece[1][-60:] for piece in (*self.line.input.pieces, *self.line.output.pieces)]
        self.note(f"crash: of {before}, {after} is left")
        self.seen["bytes lost"] += lost
        self._lost_bytes |= lost
        await self.daemon.crash()
        await self._come_back()

    async def _come_back(self):
        await asyncio.sleep(self.random.choice((0.05, 0.3, 2)))
        await self.daemon.start()

    # The promises

    async def settle(self):
        """Lets everything end, checks all that has happened, and sees that the shell takes a command."""
        self.note("settle")
        self.page.watched = False
        self.person_ends()
        await asyncio.sleep(60)
        while not self.terminal.reading or self.terminal.program:
            await asyncio.sleep(20)
        if self.terminal.has_persons_half_line or (self._lost_bytes and self.daemon.session.keyboard.hold):
            self.person_types(CTRL_C)
        await self.request(self.person, "HandBack")
        await asyncio.sleep(10)
        self.check()
        await self._check_health()
        self.check()

    def check(self):
        assert not self.faults, f"the daemon raised {self.faults}"
        assert not self.terminal.trampled, (
            f"a person's half line was erased or joined: {self.terminal.trampled}"
        )
        self.check_judged()
        self.check_results()
        self.check_replay()

    async def _check_health(self):
        """A refusal needs a cause that is really there, and one `wt interrupt` removes it."""
        is_unmarked = not self.terminal.shells[-1].id and self.daemon.session.view().line != PROMPT
        has_cause = not self.terminal.is_idle or self._lost_bytes or is_unmarked
        refusal = await self._probe()
        if isinstance(refusal, Error) and "send it again only if" in refusal.hint:
            refusal = await self._probe()  # it has now been told that its adopted shell is gone
        if refusal and has_cause:
            self.seen["needed an interrupt"] += 1
            await self.request(self.agents[0], "Interrupt")
            await asyncio.sleep(3)
            refusal = await self._probe()
        assert not refusal, "a healthy shell stays refused"
        self._lost_bytes = False

    async def _probe(self):
        command, adopt = self.command("work"), self._needs_adopting()
        result = await self.request(self.agents[0], "RunCommand", command=command, adopt_shell=adopt)
        return result if isinstance(result, Error) or result.state != "done" else None

    def check_judged(self):
        unused, times_run = list(self._approved), Counter()
        for ran in self.terminal.executions:
            if ran.by_person or not ran.tags:
                continue
            times_run[ran.command] += 1
            if not ran.command.startswith(("wipe", "ruin")):
                assert times_run[ran.command] == 1, f"{ran.command} ran twice"
                assert ran.command not in self._refused, f"{ran.command} ran, though it was refused"
                continue
            # A line whose text cannot be known is shown as keys.
            fitting = [each for each in unused if ran.command == each.text or " after: " in each.text]
            fitting = [each for each in fitting if ran.command[2:] in each.text]
            assert fitting, f"{ran.command} ran with no approval of its own"
            here = [each for each in fitting if self._shown[each.id] == ran.context]
            assert here and here[0].cwd in (None, ran.context[1]), (
                f"{ran} ran in a context that was not shown"
            )
            unused.remove(here[0])
        self.seen["approved runs"] = len(self._approved) - len(unused)

    def check_results(self):
        executions = self.terminal.executions
        by_serial = {each.serial: each for each in executions}
        runs = Ledger.replay(self.daemon.session.journal, keep_all=True).runs.by_serial.values()
        self.seen |= Counter(f"{run.kind} {run.state}" for run in runs)
        for run in runs:
            if run.state != "done" or run.kind == "internal":
                continue
            if run.kind == "by_hand":
                # Its text comes from the echo, which may lack the line's start or hold some of the prompt.
                statuses = [
                    each.status
                    for each in executions
                    if run.command.endswith(each.command)
                    or each.command.endswith(run.command)
                    or (run.command == UNKNOWN_COMMAND and each.by_person)
                ]
            else:
                ran = by_serial.get(run.serial)
                statuses = [ran.status] if ran and ran.command == run.command else []
            assert run.exit_code in statuses, (
                f"{run.command!r} is logged with a status that is not its own, in run {run.serial}"
            )
        for asked, result, output, is_from_start in self._results:
            assert asked in (None, result.command), f"{asked} got the result of another run"
            ran = next((each for each in executions if each.serial == getattr(result, "run", -1)), None)
            if result.state != "done" or not ran:
                continue
            tags = _TAG.findall(output.decode())
            assert result.exit_code == ran.status, f"{ran.command} was given a status that is not its own"
            if ran.command not in ("nest", "exit"):  # theirs is also that of the shell which comes next
                assert set(tags) <= set(ran.tags), f"{ran.command} was given output that is not its own"
                assert tags == ran.tags or result.incomplete or not is_from_start, (
                    f"{ran.command} lost output"
                )

    def check_replay(self):
        def facts(ledger):
            runs = [
                msgspec.structs.asdict(run) | {"typed_tick": None, "error": str(run.error)}
                for run in ledger.runs.by_serial.values()
            ]
            return ledger.shell, ledger.pins, ledger.asks, runs

        session = self.daemon.session
        assert facts(Ledger.replay(session.journal)) == facts(session.ledger), "the replay differs"
