"""Takes docs/page.png: `python -m scripts.screenshot`. It needs bubblewrap and Chromium.

The hosts are sandboxes on this machine with made-up files, and their sudo only asks for a password.
"""

import json
import os
import subprocess
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import ttyhelm
from benchmarks.scratch import WT, output_of, scratch_home
from tests.support.browser import write_launcher

PICTURE = Path(__file__).resolve().parents[1] / "docs/page.png"
LOG = """\
03:12:04 INFO  GET /cart 200 31ms
03:12:05 INFO  GET /items/884 200 18ms
03:12:07 WARN  cache is 97% of its quota
03:12:09 INFO  POST /checkout 200 212ms
03:12:15 WARN  cache is 99% of its quota
03:12:21 ERROR thumbs: quota exceeded
03:12:21 ERROR GET /items/912 500 4ms
03:12:22 INFO  GET /cart 200 29ms
03:12:24 ERROR thumbs: quota exceeded
03:12:24 ERROR GET /items/340 500 5ms
"""
FILES = {
    "passwd": "deploy:x:1000:1000::/srv:/bin/bash\n",
    "srv/.bashrc": r"""PS1='\[\e[32m\]\h \[\e[34m\]\W\[\e[m\] \$ '
alias grep='grep --color' ls='ls --color' diff='diff --color'
""",
    "srv/bin/sudo": '#!/bin/bash\n[ "$1" != -n ] && read -rsp "[sudo] password for deploy: "\nexit 1\n',
    "srv/shop/log/app.log": LOG,
    "srv/shop/releases/2.13.0/app.toml": "quota_mb = 38\nevict = true\n",
    "srv/shop/releases/2.14.0/app.toml": "quota_mb = 38\nevict = false\n",
    "srv/shop/cache/thumbs/all": "x" * 39_000_000,
    **{f"srv/shop/backups/shop-03-0{day}.dump": "x" * 100_000 * (36 + day) for day in range(1, 5)},
    "srv/shop/backups/shop-03-05.dump": "",
}
HOST = """bwrap --unshare-user --unshare-uts --uid 1000 --gid 1000 --hostname {target} --dev-bind / /
    --ro-bind HERE/passwd /etc/passwd --bind HERE/srv /srv --chdir /srv/shop --unsetenv USER
    --setenv HOME /srv --setenv PATH /srv/bin:/usr/bin:/bin bash"""
COMMANDS = {
    "web-1": ["grep -E 'WARN|ERROR' log/app.log", "du -sh cache/*", "grep quota_mb current/app.toml"],
    "web-2": ["readlink current", "ls releases", "diff releases/*/app.toml"],
    "db-1": ["ls -sh1 backups"],
    "logs": [],
    "web-3": ["uptime"],
}
QUESTION = "Last night's backup is empty. Please type your sudo password, so that I can read its log."


def make_hosts() -> None:
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("srv/bin/sudo").chmod(0o755)
    Path("srv/shop/current").symlink_to("releases/2.14.0")
    command = [word.replace("HERE", str(Path.cwd())) for word in HOST.split()]
    (home := Path(os.environ["WT_HOME"])).mkdir()
    (home / "config.toml").write_text(f"[sites.prod]\ncommand = {json.dumps(command)}\n")


def act_as_agent() -> None:
    for name, commands in COMMANDS.items():
        host = "web-1" if name == "logs" else name
        policy = "open" if name == "db-1" else None
        term = ttyhelm.start(f"site://prod/{host}", name=name, cols=56, rows=17, policy=policy)
        for command in commands:
            term.run(command)
    ttyhelm.session("web-3").stop()
    ttyhelm.session("logs").run("tail -f log/app.log", timeout=1)
    ttyhelm.session("db-1").run("sudo journalctl -u backup -n 20", until_input=True)


def wait_for_a_person(*words: str) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen([WT, *words], stdin=quiet, stdout=quiet, stderr=quiet)


def main() -> None:
    with scratch_home():
        make_hosts()
        act_as_agent()
        url = json.loads(output_of(WT, "ui", "--no-open", "--port", "0", "--json"))["url"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=write_launcher(Path.cwd() / "chromium"))
            page = browser.new_page(
                viewport={"width": 1440, "height": 660}, device_scale_factor=1.5, color_scheme="dark"
            )
            page.goto(url)
            expect(page.locator(".pane[data-live=true]")).to_have_count(4)
            waiting = [wait_for_a_person("run", "-s", "web-1", "--", "rm -rf cache/thumbs/*")]
            page.get_by_role("button", name="Approve").wait_for()
            waiting.append(wait_for_a_person("ask-human", "-s", "db-1", QUESTION))
            page.get_by_text(QUESTION).wait_for()
            page.locator("[data-session=web-2] .display").click()
            page.keyboard.type("du -sh cache\n")
            page.locator("[data-session=web-2]").get_by_text("38M").wait_for()
            expect(page.locator("[aria-disabled=true]")).to_have_count(
                0
            )  # a new card's buttons wait a moment
            page.screenshot(path=PICTURE, animations="disabled")
        for process in waiting:
            process.kill()
            process.wait()


if __name__ == "__main__":
    main()
