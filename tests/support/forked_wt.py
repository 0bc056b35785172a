"""A program that imports `wt` once, and forks for each command. `ForkServer` is its other end.

A child is where the installed script is just before it calls `main`. So nothing more of ttyhelm may be
imported here: a command must still find what it loads late.
"""

import marshal
import os
import signal
import socket
import sys

from ttyhelm.cli.main import main


def fork_for_each_order(orders):
    """Returns only in a child, with its streams and the socket on which its order comes."""
    while fds := socket.recv_fds(orders, 1, 4)[1]:
        *streams, reply = fds
        if not (child := os.fork()):
            orders.close()
            return streams, reply
        for stream in streams:
            os.close(stream)
        with os.fdopen(reply, "w") as status:
            status.write(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
    sys.exit()


def take_surroundings(streams, order_fd):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    with os.fdopen(order_fd, "rb") as order:
        argv, env, cwd, umask, timeout = marshal.loads(order.read())
    signal.alarm(timeout)
    sys.argv = list(map(os.fsdecode, argv))
    os.environb.clear()
    os.environb.update(env)
    os.chdir(cwd)
    os.umask(umask)


take_surroundings(*fork_for_each_order(socket.socket(fileno=int(sys.argv[1]))))
main()
