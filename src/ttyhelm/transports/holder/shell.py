"""A session's terminal on the far side, and what the holder reports about it."""

import hashlib
import os
import re
import termios
from typing import Any

from ttyhelm.transports.holder.channels import Surroundings, Terminal
from ttyhelm.transports.holder.inspection import (
    Environment,
    arguments_of,
    describe_job,
    environment_of,
    link_of,
    members_of,
    umask_of,
)
from ttyhelm.transports.holder.streams import ROOM_FOR_KEYS, Control

BUFFER_BYTES = 16 * 1024 * 1024  # of the newest output, while nobody is attached
_FIRST_LOOK_S, _LONGEST_PAUSE_S = 0.05, 1.0
_HOST = os.uname().nodename
_PASSING = re.compile(rb"_|SHLVL|(OLD)?PWD|COLUMNS|LINES|LC_CTYPE|\w*PAGER|__w\w*")


class Shell(Terminal):
    """A session's terminal. It outlives the daemon, and its program never waits for a reader who is away."""

    is_urgent = True
    room = ROOM_FOR_KEYS

    def __init__(self, number: int, place: Surroundings) -> None:
        super().__init__(number)
        self.place = place  # as the shell last handed it over
        self.look_at = 0.0
        self._reported: dict[str, Any] = {}
        self._progress = -1, -1
        self._quiet_since = 0.0

    def read(self) -> None:
        super().read()
        self.drop_before(self.written - BUFFER_BYTES)

    def forget_reports(self) -> None:
        self._reported, self._progress = {}, (-1, -1)

    def report(self, control: Control, now: float) -> None:
        """Tells what has changed. The cheap facts go with the output, and the job once that has paused."""
        progress = self.received - len(self.inbox), self.written
        has_printed = self.written != self._progress[1]
        if progress != self._progress:
            self._progress, self._quiet_since, self.look_at = progress, now, now + _FIRST_LOOK_S
        if now < self.look_at and not has_printed:
            return
        group, modes = self._holder_and_modes()
        hidden = modes & (termios.ICANON | termios.ECHO) == termios.ICANON
        is_same = group == self._reported.get("group") and hidden == self._reported.get("hidden")
        if now < self.look_at and is_same:
            return
        pid = self.process and self.process.pid
        facts: dict[str, Any] = {"pid": pid, "host": _HOST, "group": group, "hidden": hidden}
        if now >= self.look_at:
            self.look_at = now + min(max((now - self._quiet_since) / 4, _FIRST_LOOK_S), _LONGEST_PAUSE_S)
            if group:
                facts["job"] = dict(
                    describe_job(group, self.name), group=group, line_editing=not modes & termios.ICANON
                )
                facts["after"] = progress
        news = {name: value for name, value in facts.items() if self._reported.get(name, ()) != value}
        if news:
            self._reported.update(news)
            control.say(stream=self.number, **news)

    def variables_of_job(self) -> Environment:
        """No kernel shows a shell's present variables, but the job that it runs has them. Empty if none."""
        shell, group = self.process.pid if self.process else 0, self._holder_and_modes()[0]
        for pid, _ in members_of(group) if group != shell else []:
            found = environment_of(pid)
            if b"PATH" in found and arguments_of(pid) != arguments_of(shell):  # a subshell shows old ones
                return found
        return {}

    def surroundings(self, of_job: Environment, jobs_own: list[bytes]) -> tuple[Surroundings, str]:
        """What a command beside the shell is to inherit, and a stamp that changes with it."""
        handed = self.place.environment
        environment = {name: value for name, value in (of_job or handed).items() if name not in jobs_own}
        environment.update({name: handed[name] for name in jobs_own if name in handed})
        pid = self.process.pid if self.process else 0
        directory = link_of(pid, "cwd") or self.place.directory
        lasting = sorted(each for each in environment.items() if not _PASSING.fullmatch(each[0]))
        stamp = hashlib.sha256(repr((directory, lasting)).encode()).hexdigest()[:16]
        return Surroundings(directory, environment, umask_of(pid, self.place.umask)), stamp

    def _holder_and_modes(self) -> tuple[int, int]:
        try:
            return os.tcgetpgrp(self.sink), termios.tcgetattr(self.sink)[3]
        except (OSError, ValueError, termios.error):
            return 0, 0
