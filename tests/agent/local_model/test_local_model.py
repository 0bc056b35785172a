"""A real, small model on this machine. The first run fetches 4.5 GB, and keeps what it makes in .tools/."""

import json
import os
import secrets
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.programs import CHECKOUT, program
from tests.support.servers import end_server, wait_listening
from tests.support.waiting import wait_until

HERE, TOOLS = Path(__file__).parent, CHECKOUT / ".tools"


@pytest.fixture(scope="module")
def server_command():
    server, weights, venv = TOOLS / "llama/bin/llama-server", TOOLS / "smollm2.gguf", TOOLS / "gguf-venv"
    if not server.exists():
        source = ["--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run([program("micromamba"), "create", "-y", "-p", TOOLS / "llama", *source], check=True)
    if not weights.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "gguf", "huggingface_hub", "numpy"], check=True)
        subprocess.run([venv / "bin/python", HERE / "convert.py", weights], check=True)
    threads = str(max((os.cpu_count() or 1) // 2, 1))
    options = f"--host 127.0.0.1 --port 0 --ctx-size 4096 --parallel 1 --threads {threads} --temp 0 --jinja"
    return [server, "--model", weights, "--chat-template-file", HERE / "chat.jinja", *options.split()]


@pytest.fixture
def url(server_command, tmp_path):
    def is_ready():
        with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
            return True

    with (tmp_path / "llama.log").open("w") as log:
        server = psutil.Popen(server_command, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{wait_listening(server)}"
        wait_until(is_ready, "the model to load", timeout=300)
        yield url
    finally:
        end_server(server)


@pytest.mark.slow
@pytest.mark.own_daemon
@pytest.mark.timeout(3600)
def test_it_chooses_run_command_and_answers_from_the_result(wt, url):
    word = secrets.choice(["walrus", "lantern", "pumpkin", "violin"])
    (wt.cwd / "hello.txt").write_text(f"The magic word is {word}.\n")
    wt.configure("[agent]\ncontext_tokens = 4096\ntools = ['run_command']")
    question = "What is the magic word in the file hello.txt?"
    agent = wt.with_env(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="dummy").spawn(
        "agent", "--model", "openai-chat:smollm2", "--json", "-p", question
    )
    reply = json.loads(agent.communicate()[0])
    print(reply)
    assert any(word in call["result"].get("stdout", "") for call in reply["tool_calls"]), reply
    assert word in reply["answer"].lower()
