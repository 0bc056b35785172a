"""Real coding CLIs as clients of `wt mcp`, against a scripted model."""

import subprocess
import sys

import pytest

from tests.support.coding_clis import install, shut_in

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_it_takes_the_schemas_and_passes_the_results_on(client, tmp_path):
    install()
    line = shut_in(tmp_path, sys.executable, "-m", "tests.tools.real_clients", client)
    ended = subprocess.run(line, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    print(client, ended.stdout)
