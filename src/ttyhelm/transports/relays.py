"""The programs that carry a terminal to another host, and the command lines that start one."""

import re

from ttyhelm.policy.commands import Command
from ttyhelm.policy.wrappers import CONTAINER_TOOLS, nested_commands

REMOTE_RELAYS = {*CONTAINER_TOOLS, "mosh", "mosh-client", "ssh", "sshpass", "telnet", "tsh", "wsh", "wt-ssh"}
_RELAY_NAME = re.compile(rf"\b(?:{'|'.join(sorted(REMOTE_RELAYS))})\b")
_MAX_PARSED = 4000  # the daemon waits meanwhile
_ATTACHES = re.compile(r"-[a-z]?i[a-z]?|--interactive|--stdin|attach|rsh")
_FORCES_TERMINAL = re.compile(r"-[AqXY]*t+")


def opens_relay(line: str) -> bool:
    """Whether a command line may open a session on another host."""
    if not _RELAY_NAME.search(line):
        return False
    return len(line) > _MAX_PARSED or any(
        isinstance(each, Command) and _is_for_typing(each) for each in nested_commands(line)
    )


def _is_for_typing(command: Command) -> bool:
    """Whether it opens a session on another host, as `docker ps` and `ssh db1 uptime` do not."""
    words = [each.text for each in command.args]
    if command.program in CONTAINER_TOOLS:
        is_composed = "compose" in [*command.program.split("-"), *words] and not {"exec", "run"}.isdisjoint(
            words
        )
        return is_composed or any(map(_ATTACHES.fullmatch, words))
    has_terminal = not command.wraps or any(map(_FORCES_TERMINAL.fullmatch, words))
    return command.program in REMOTE_RELAYS and has_terminal
