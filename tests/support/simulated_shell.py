"""A terminal with a shell in it, which answers our lines as the helpers do and notes what it really ran.

It is like bash (a line editor, and a marker for each line taken) or like dash (neither). Its commands:

    work|wipe|ruin|mine TAG SECONDS STATUS   prints <TAG>, takes that long, prints </TAG>
    deaf TAG SECONDS STATUS                  the same, and ignores Ctrl-C
    mute TAG SECONDS STATUS                  the same, and prints nothing
    asks TAG SECONDS STATUS                  the same, but ends early if it can read a line
    cd DIR, D=VALUE, nest, exit              `nest` starts a shell inside this one
"""

import asyncio
import contextlib
import re
import socket
from dataclasses import dataclass, field
from itertools import count

CTRL_C, CTRL_U, CTRL_W, CTRL_Z = "\x03", "\x15", "\x17", "\x1a"
PID, PROMPT = 100, "box$ "
DISOWN = "\0"  # no key: a crash took the end of a person's line, and the rest is not one that they still type

_KEY = re.compile(r"\x1b\[20[01]~|[ -~]+|.", re.DOTALL)
_PROGRAM = re.compile(r"(work|wipe|ruin|mine|deaf|mute|asks) (\w+) ([\d.]+) (\d+)(?: \$D)?")
_FENCE = re.compile(r" __wt_over <<\\ __wt_over\\ (\d+);echo \$\?\.(\S+) #")
_WRAPPER = re.compile(r" __wt (\w+)\.(\d+) ([\d.]+)(?: \w+)?\|\|echo \$\?\S+;eval \$__wx")
_HELLO = re.compile(r" (?:\S+;)?\\stty .*7770\\;(\w+)\\;reading\\;(\w+)\.0.*: __wt_hello\S*")
_CONTEXT = re.compile(r" __wt_ask (\w+) (\w+)(.*);eval \$__wx")
_STATUS = re.compile(r" \\printf \S+abandoned\\;%s\.(\d+)\S+ x\$__wt_shell \$\?")
_STEP_S = 0.001


@dataclass
class Execution:
    """One command that the shell really ran."""

    command: str
    serial: int | None  # of the run whose frame it came in
    by_person: bool
    context: tuple
    status: int | None = None
    tags: list[str] = field(default_factory=list)  # that it printed


@dataclass
class Shell:
    pid: int
    directory: str = "/a"
    variable: str = ""
    status: int = 0
    id: str | None = None  # it has our helpers
    serial: int = 0  # of its last run
    prompts: int = 0
    stamps: dict = field(default_factory=dict)


class SimulatedTerminal:
    """Takes keys through `arrive`, and hands its output to `emit`."""

    def __init__(self, dialect, emit):
        self.dialect = dialect
        self.executions: list[Execution] = []
        self.trampled: list[str] = []  # keys of ours that came while a person's half line stood
        self.shells: list[Shell] = []
        self.last_greeted = None
        self.program = None  # the command line in the foreground
        self.reading = False
        self.taking_lines = False  # the shell reads past its line editor
        self.continuing = False  # the shell waits for the rest of a command
        self._emit = emit
        self._pids = count(PID)
        self._token = ""
        self._unread: list[tuple[str, bool]] = []  # each character, and whether a person typed it
        self._signal = None
        self._stirred = asyncio.Event()

    @property
    def context(self):
        """What a command's meaning depends on."""
        shell = self.shells[-1]
        return shell.pid, shell.directory, shell.variable

    @property
    def is_idle(self):
        return self.reading and not (self.program or self._unread or self.continuing or self.taking_lines)

    @property
    def has_persons_half_line(self):
        return any(by_person for _, by_person in self._unread[self._line_start() :])

    def arrive(self, keys, by_person):
        if not by_person and self.has_persons_half_line:
            self.trampled.append(keys)
        for key in _KEY.findall(keys):
            # A line editor echoes only the line that it is reading.
            echoes = not (self.is_editing() and self._line_start())
            if key in (CTRL_C, CTRL_Z):
                self._send_signal(key)
            elif key == DISOWN:
                self._unread = [(each, False) for each, _ in self._unread]
            elif key in (CTRL_U, CTRL_W):
                line = "".join(each for each, _ in self._unread[self._line_start() :])
                erased = len(line) if key == CTRL_U else len(re.search(r"\S* *$", line)[0])
                del self._unread[len(self._unread) - erased :]
                self._print("\b \b" * erased * echoes)
            elif key == "\r" or key.isprintable():
                self._unread += [(each, by_person) for each in key]
                self._print(key.replace("\r", "\n") * echoes)
        self._stirred.set()

    async def run_shell(self):
        """Reads and runs lines until `exit`, and gives the status."""
        self.shells.append(shell := Shell(next(self._pids)))
        while True:
            await asyncio.sleep(_STEP_S)
            if not (entered := await self._read_command(shell)):
                shell.status = 130
            elif entered[0].strip() and await self._take(shell, *entered) == "exit":
                return self.shells.pop().status

    def _send_signal(self, key):
        if key == CTRL_C or self.program:
            self._signal, self._unread = key, []
            self._print("^C" if key == CTRL_C else "^Z")

    def _line_start(self):
        ends = (index for index in range(len(self._unread), 0, -1) if self._unread[index - 1][0] == "\r")
        return next(ends, 0)

    def is_editing(self):
        return self.dialect == "bash" and self.reading and not (self.program or self.taking_lines)

    def _print(self, text):
        if text:
            self._emit(text.replace("\n", "\r\n").encode())

    def _mark(self, body):
        self._print(f"\x1b]7770;{self._token};{body}\a")

    async def _read_command(self, shell):
        """The text and whether a person had a hand in it, or None after Ctrl-C."""
        if shell.id:
            shell.prompts += 1
            self._mark(f"prompt;{shell.id};{shell.status};{shell.serial};{shell.prompts}")
        text, by_person, has_editor = "", False, self.dialect == "bash"
        while True:
            self._print("\x1b[?2004h" * has_editor + ("> " if self.continuing else PROMPT))
            if has_editor:
                ahead, enter, _ = "".join(each for each, _ in self._unread).partition("\r")
                self._print(ahead + "\n" * len(enter))
            line = await self._read_line()
            self._print("\x1b[?2004l\r" * has_editor)
            if line is None:
                self._signal, self.continuing = None, False
                return self._print("\n")
            text, by_person = text + line[0], by_person or line[1]
            self.continuing = text.endswith("\\") or text.replace("\\'", "").count("'") % 2 == 1
            if not self.continuing:
                return text, by_person
            text = text.removesuffix("\\")

    async def _read_line(self):
        self.reading = True
        try:
            await self._until(lambda: self._signal or self._line_start())
        finally:
            self.reading = False
        if self._signal:
            return None
        length = next(index for index, (each, _) in enumerate(self._unread) if each == "\r") + 1
        line, self._unread = self._unread[:length], self._unread[length:]
        return "".join(each for each, _ in line[:-1]), any(by_person for _, by_person in line)

    async def _until(self, condition):
        while not condition():
            self._stirred.clear()
            await self._stirred.wait()

    async def _take(self, shell, text, by_person):
        if shell.id and self.dialect == "bash":
            self._mark("line")
        await asyncio.sleep(_STEP_S)
        if self._signal:
            self._signal, shell.status = None, 130
            self._print("\n")
            if by_person:  # it was taken, and the shell's status is that of this line
                self.executions.append(Execution(text.strip(), None, by_person, self.context, 130))
        elif found := _WRAPPER.fullmatch(text):
            return await self._run_framed(shell, *found.groups())
        elif found := _HELLO.fullmatch(text):
            self._token = found[1]
            self._mark(f"reading;{found[2]}.0")
            self.taking_lines = True
            first = await self._read_line()
            self.taking_lines = False
            if first and not first[0].startswith("while "):  # ours is the loop that reads the others
                return await self._take(shell, *first) if first[0].strip() else None
            lines = await self._take_lines(0)
            replacing = re.search(r"__wt_old=(\w+)", "\n".join(lines or []))
            if replacing and replacing[1] != shell.id:
                self._mark("hello;changed")
            elif lines and "__wt_sizes" in lines[-1]:
                shell.id, shell.status, shell.prompts, self.last_greeted = found[2], 0, 0, shell
                self._mark(f"ready;{shell.id};{shell.pid};me;{socket.gethostname()}")
        elif found := _STATUS.fullmatch(text):
            self._mark(f"abandoned;x{shell.id or ''}.{found[1]};{shell.status}")
        elif found := _FENCE.fullmatch(text):
            while (line := await self._read_line()) and line[0] != f" __wt_over {found[1]}":
                pass
            self._print(f"1.{found[2]}\n" if line else "\n")
        elif re.fullmatch(r" +__wt_over \d+", text):
            return None
        elif (found := _CONTEXT.fullmatch(text)) and shell.id:
            key, stamp, names = found.groups()
            now, was = (shell.directory, shell.variable * ("D" in names)), shell.stamps.get(key)
            shell.stamps[key] = was if was and was[0] == now else (now, stamp)
            self._mark(f"context;{key};{shell.stamps[key][1]};{shell.directory}")
        else:
            return await self._execute(shell, Execution(text.strip(), None, by_person, self.context))
        return None

    async def _take_lines(self, serial):
        """The lines before the last one, or None after Ctrl-C."""
        lines, self.taking_lines = [], True
        while (line := await self._read_line()) and not line[0].endswith(f"__wt_over {serial}"):
            lines += [] if _FENCE.fullmatch(line[0]) else [line[0]]
        self.taking_lines = False
        if not line:
            self._signal, self.shells[-1].status = None, 130
            return self._print("\n")
        return lines if line[0] == f" __wt_over {serial}" else [*lines, line[0], "cut"]

    async def _run_framed(self, shell, shell_id, serial, size):
        run = f"{shell_id}.{serial}"
        if shell.id != shell_id:
            return self._print(f"1.{run}\n" if shell.id else f"__wt: not found\n127.{run}\n")
        shell.serial = int(serial)
        self._mark(f"reading;{run}")
        if (lines := await self._take_lines(serial)) is None:
            return None
        if f"{len(lines)}.{len(''.join(lines))}" not in (size, f"1.{size}"):
            return self._mark(f"refused;{run};lines")
        self._print("\n")
        self._mark(f"start;{run}")
        ending = await self._execute(shell, Execution(lines[0], int(serial), False, self.context))
        if ending is None:
            self._mark(f"end;{run};{shell.status}")
        return ending

    async def _execute(self, shell, execution):
        """Gives "exit", or "abandoned" if the rest of the line is not run."""
        self.executions.append(execution)
        command, ending = execution.command, None
        if found := _PROGRAM.fullmatch(command):
            shell.status = await self._run_program(execution, *found.groups())
            ending = "abandoned" if shell.status == 130 else None
        elif re.fullmatch(r"cd /\w", command):
            shell.directory, shell.status = command[3:], 0
        elif re.fullmatch(r"D=\w", command):
            shell.variable, shell.status = command[2:], 0
        elif command == "nest":
            shell.status = await self.run_shell()
        elif command == "exit" and len(self.shells) > 1:
            shell.status, ending = 0, "exit"
            if shell.id:
                self._mark(f"exit;{shell.id};0")
        elif command == "jobs -l %+":
            shell.status = 0
            self._print("[1]+  4242 Stopped\n")
        elif "__wj=" in command:
            shell.status = 0
        else:
            shell.status = 127
            self._print("not found\n")
        execution.status = shell.status
        return ending

    async def _run_program(self, execution, name, tag, seconds, status):
        def say(text):
            if name != "mute":
                execution.tags.append(text)
                self._print(text + "\n")

        self.program = execution.command
        say(f"<{tag}>")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(float(seconds)):
                if name == "asks":
                    self._print("Name? ")
                    await self._read_line()
                else:
                    await self._until(lambda: self._signal == CTRL_Z or (self._signal and name != "deaf"))
        signal, self._signal, self.program = self._signal, None, None
        if signal == CTRL_Z:
            self._print("\n[1]+  Stopped\n")
            return 148
        if signal and name != "deaf":
            self._print("\n")
            return 130
        say(f"</{tag}>")
        return int(status)
