"""A program to debug, and a client for `wt interact`."""

import json
import subprocess
import urllib.error
import urllib.request

from tests.support.programs import program

SOURCE = """\
struct item { int id; const char *name; };
int main(void) {
    struct item item = {42, "answer"};
    return *(volatile int *)0 + item.id;
}
"""


def build_crasher(directory):
    (directory / "app.c").write_text(SOURCE)
    subprocess.run([program("gcc"), "-g", "-o", "app", "app.c"], cwd=directory, check=True)


class Driver:
    def __init__(self, url):
        self.url = url

    def request(self, route, body=None, headers=None):
        """The status and the JSON of a GET, or with a body of a POST."""
        request = urllib.request.Request(f"{self.url}/{route}", body, headers or {})
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    def get(self, route):
        return self._result(route, None)

    def post(self, route, **body):
        return self._result(route, json.dumps(body).encode())

    def command(self, line, **options):
        return self.post("command", send=line, **options)

    def _result(self, route, body):
        status, reply = self.request(route, body)
        assert (status, reply["ok"]) == (200, True), reply
        return reply["result"]
