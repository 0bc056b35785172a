"""`python doomed.py MOMENT ARGS...` is `wt ARGS...`, killed at that moment of its talk with the daemon.

There are two moments after each frame that it sends, and one after each read.
"""

import itertools
import os
import signal
import sys
import time

from ttyhelm.cli.main import main
from ttyhelm.client.link import Link

UNDER_WAY_S = 0.02

moments, last_moment = itertools.count(), int(sys.argv.pop(1))
real_send, real_receive = Link.send, Link.receive


def pass_moment(delay=0.0):
    if next(moments) == last_moment:
        time.sleep(delay)
        os.kill(os.getpid(), signal.SIGKILL)


def send(link, frame):
    real_send(link, frame)
    pass_moment()
    pass_moment(UNDER_WAY_S)


def receive(link, *deadline):
    real_receive(link, *deadline)
    pass_moment()


Link.send, Link.receive = send, receive
sys.exit(main())
