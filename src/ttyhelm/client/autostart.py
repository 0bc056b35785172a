"""`python -m ttyhelm.client.autostart CONFIG STATE`: how the keeper starts a daemon for a waiting visitor."""

import sys
from contextlib import suppress
from pathlib import Path

from ttyhelm.client.launcher import start_daemon
from ttyhelm.client.link import Link
from ttyhelm.paths import Home


def main() -> None:
    home = Home(Path(sys.argv[1]), Path(sys.argv[2]))
    if home.state.exists():  # one that was deleted stays so
        home.create()
        with suppress(BlockingIOError):  # the other starter may be `wt daemon stop`, whose work we would undo
            start_daemon(home, answers=lambda: Link.connect(home.socket), wait=False)


if __name__ == "__main__":
    main()
