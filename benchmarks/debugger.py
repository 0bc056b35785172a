"""What one step in a debugger costs."""

import contextlib
import http.client
import json
from urllib.parse import urlsplit

import pexpect

from benchmarks.harness import Contender, Row, latencies
from benchmarks.scratch import WT, output_of

STEP = "output 6 * 7"


def gdb_step() -> list[Row]:
    """One gdb command over HTTP, on a new connection each time, against pexpect."""
    url = urlsplit(output_of(WT, "interact", "--port", "0", "--", "gdb -q").decode().strip())
    gdb = pexpect.spawn("gdb -q", encoding="utf-8")
    gdb.delaybeforesend = None
    gdb.expect_exact("(gdb) ")

    def over_http() -> bool:
        with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("POST", f"{url.path}/command", json.dumps({"send": STEP}).encode())
            return "42(gdb) " in json.load(connection.getresponse())["result"]["plain_output"]

    def with_pexpect() -> bool:
        gdb.sendline(STEP)
        gdb.expect_exact("(gdb) ")
        return "42" in str(gdb.before)

    with contextlib.closing(gdb):
        contenders = [Contender("POST /command", over_http, True), Contender("pexpect", with_pexpect, True)]
        ours, peer = latencies(contenders, rounds=300)
    return [ours, peer, Row("the difference", ours.value - peer.value, "ms", ("<=", 5))]
