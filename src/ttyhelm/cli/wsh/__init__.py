"""`wsh`: any target, with the habits of ssh."""

import sys
from typing import NoReturn

from ttyhelm.cli.output import exit_after
from ttyhelm.cli.words import command_in, split_command
from ttyhelm.cli.wsh.connection import connect


def main() -> NoReturn:
    exit_after(_run)


def _run() -> int:
    """Scripts call `wsh TARGET COMMAND` over and over, and loading click would be a fifth of each call."""
    ours, rest = split_command(sys.argv[1:], lambda option: False, operands=1)
    if len(ours) == 1 and not ours[0].startswith("-"):  # no option was met, so none was misread
        return connect(ours[0], command_in(rest))

    from ttyhelm.cli.options import parse_and_run
    from ttyhelm.cli.wsh.options import wsh

    return parse_and_run(wsh)
