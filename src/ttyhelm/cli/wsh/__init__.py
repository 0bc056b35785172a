"""`wsh`: any target, with the habits of ssh."""

import sys
from typing import NoReturn

from ttyhelm.cli.printing import exit_after
from ttyhelm.cli.wsh.connection import connect


def main() -> NoReturn:
    exit_after(_run)


def _run() -> int:
    """Scripts call `wsh TARGET -- COMMAND` over and over, and loading click would be a fifth of each call."""
    args = sys.argv[1:]
    cut = args.index("--") if "--" in args else len(args)
    if cut and not any(word.startswith("-") for word in args[:cut]):
        return connect(args[0], [*args[1:cut], *args[cut + 1 :]])

    from ttyhelm.cli.options import parse_and_run
    from ttyhelm.cli.wsh.options import wsh

    return parse_and_run(wsh)
