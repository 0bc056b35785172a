"""Real coding CLIs, from our own install, shut in with a scripted model: no network, no key, no home."""

import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from tests.support.model import Refuse, Say, Use
from tests.support.programs import CHECKOUT, SCRIPTS, program

INSTALLED = (CHECKOUT / ".tools" / "crew").resolve()
PACKAGES = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"]
PACKAGES += ["opencode-ai@1.19.5"]
AIDER = "aider-chat==0.86.2"
HOME, WORKSPACE = Path("/scratch/home"), Path("/scratch/workspace")

_EVERYDAY = "bash sh env node git touch cat ls mkdir rm uname which ps id dirname basename".split()  # noqa: SIM905
_TAG = re.compile(r"(say|long|hang|tool|edit|fail)-\d+")


def install():
    if not (INSTALLED / "node_modules").exists():
        subprocess.run([program("npm"), "install", "--prefix", INSTALLED, *PACKAGES], check=True)
    if not (INSTALLED / "aider/bin/aider").exists():
        subprocess.run([sys.executable, "-m", "venv", INSTALLED / "aider"], check=True)
        subprocess.run([INSTALLED / "aider/bin/pip", "install", "--quiet", AIDER], check=True)


def shut_in(scratch, *command):
    """The command line that runs `command` with only loopback, and `scratch` as all that it can write."""
    for folder in ("bin", "home", "workspace"):
        (scratch / folder).mkdir(parents=True)
    ours = [*(INSTALLED / "node_modules/.bin").iterdir(), INSTALLED / "aider/bin/aider", SCRIPTS / "wt"]
    for found in [*ours, *map(Path, filter(None, map(shutil.which, _EVERYDAY)))]:
        (scratch / "bin" / found.name).symlink_to(found)
    (scratch / "passwd").write_text(f"tester:x:1000:1000::{HOME}:/bin/bash\n")
    (scratch / "hosts").write_text("127.0.0.1 localhost\n")
    line = [program("bwrap"), "--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000"]
    line += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", scratch, "/scratch"]
    for path in [
        "/usr",
        "/bin",
        "/lib",
        "/lib64",
        "/etc/alternatives",
        "/etc/chromium.d",
        "/etc/fonts",
        sys.base_prefix,
        sys.prefix,
        CHECKOUT,
        INSTALLED,
    ]:
        line += ["--ro-bind-try", path, path]
    for name in ("passwd", "hosts"):
        line += ["--ro-bind", scratch / name, f"/etc/{name}"]
    env = {"HOME": HOME, "PATH": "/scratch/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
    line += ["--clearenv", "--chdir", CHECKOUT]
    for name, value in (env | {"WT_HOME": "/scratch/wt"}).items():
        line += ["--setenv", name, value]
    return [*map(str, line), *map(str, command)]


def configure(url):
    """Points every CLI at the model, and gives the environment for that. Trust is left unanswered."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", WORKSPACE], check=True)
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}}
    provider["options"] = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    files = {
        ".gitconfig": "[user]\nname = Tester\nemail = tester@example.com\n",
        ".claude.json": {"hasCompletedOnboarding": True},
        ".claude/settings.json": {"permissions": {"defaultMode": "default"}},
        ".codex/config.toml": (
            'model = "scripted"\nmodel_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\n'
            f'base_url = "{url}/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"\n'
        ),
        ".gemini/settings.json": {"model": {"name": "gemini-2.5-flash"}},
        ".config/opencode/opencode.json": {
            "model": "scripted/m",
            "permission": {"bash": "ask"},
            "provider": {"scripted": provider},
        },
        ".aider.conf.yml": (
            "model: openai/scripted\nedit-format: diff\ncheck-update: false\nshow-model-warnings: false\n"
            "analytics-disable: true\nshow-release-notes: false\n"
            "stream: false\n"  # streaming, it may draw a line twice on a busy machine
        ),
    }
    for name, content in files.items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(content if isinstance(content, str) else json.dumps(content))
    keys = dict.fromkeys(["ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY"], "dummy")
    return keys | {"ANTHROPIC_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url, "OPENAI_API_BASE": f"{url}/v1"}


def tag_of(text):
    """The last word such as `say-7` in a message. It tells the model what to do."""
    return next((found[0] for found in reversed(list(_TAG.finditer(text)))), None)


def reply_to(tag):
    number = tag.partition("-")[2]
    if tag.startswith("long"):
        return "\n\n".join(f"Row {row} of reply {number}." for row in range(1, 81))
    return f"This is reply {number}."


def is_turn(asked):
    """Rather than a request for a title. aider has no tools, and makes no other requests."""
    return bool(asked.tools) or (asked.body.get("model") == "scripted" and asked.wire == "chat")


def follow_tags(asked):
    tag = tag_of(asked.text)
    if not tag or not is_turn(asked):
        return Say("Nothing.")
    if tag.startswith("hang"):
        threading.Event().wait()
    if tag.startswith("fail"):
        return Refuse(400)
    if tag.startswith("edit") and not asked.results:
        command = f"echo {asked.wire} > shared.txt"
        return (
            Use("Bash", {"command": command})
            if asked.wire == "anthropic"
            else Use("exec_command", {"cmd": command})
        )
    if tag.startswith("tool") and not asked.results:
        command = f"touch made-{tag.partition('-')[2]}"
        escalated = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
        return {
            "anthropic": Use("Bash", {"command": command}),
            "responses": Use("exec_command", escalated),
            "gemini": Use("run_shell_command", {"command": command}),
            "chat": Use("bash", {"command": command, "description": "Make a file"})
            if asked.tools
            else Say(f"{reply_to(tag)}\n\n```bash\n{command}\n```"),
        }[asked.wire]
    return Say(reply_to(tag))
