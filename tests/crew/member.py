"""A small coding agent with awkward habits, chosen by its arguments. It logs what it is given to `heard`.

A message can ask for things: `long`, `env`, `child`, `tool`, `hang`, `gate`, `silent`, `unseen`, `odd`,
`fail`, `unreported`, `args`, `write FILE TEXT`, `quit` and `/quit`.
"""

import json
import os
import re
import select
import subprocess
import sys
import time
import tty
from pathlib import Path

HABITS = set(sys.argv[1:])
KEY = re.compile(rb"\x1b\[200~.*?\x1b\[201~|\x1b\[[AB]|(?!\x1b\[2).", re.DOTALL)
ENTER, ESCAPE, UP, DOWN = b"\r", b"\x1b", b"\x1b[A", b"\x1b[B"
unread = b""


def show(text):
    os.write(1, text.replace("\n", "\r\n").encode())


def log(**fields):
    with Path("heard").open("a") as heard:
        print(json.dumps(fields), file=heard)


def report(state):
    if "reports" in HABITS:
        show(f"\x1b]7501;state={state}:app=member\x1b\\")


def hook(turn, message, reply):
    if "hooks" in HABITS:
        note = {"turn": turn, "message": message, "reply": reply, "conversation": f"talk-{os.getpid()}"}
        Path(os.environ["TTYHELM_HOOKS"], turn).write_text(json.dumps(note))


def key(timeout=None):
    global unread
    while not (found := KEY.match(unread)):
        if not select.select([0], [], [], timeout)[0]:
            return None
        unread += os.read(0, 65536)
    unread = unread[found.end() :]
    return found[0]


def ask(question, options, *, numbered=False):
    chosen = 0
    show(f"\n{question}\n" + "\n" * len(options))
    while True:
        show(f"\x1b[{len(options)}A")
        for index, option in enumerate(options):
            show(f"\r{'❯' if index == chosen else ' '} {f'{index + 1}. ' * numbered}{option}\x1b[K\n")
        pressed = key()
        if pressed == ENTER:
            log(chose=options[chosen])
            show(f"\x1b[{len(options) + 1}A\x1b[J")
            return options[chosen]
        if pressed not in (UP, DOWN):
            log(stray=pressed.decode())
        elif "stuck" not in HABITS:
            chosen = (chosen + (1 if pressed == DOWN else -1)) % len(options)


def compose():
    draft, pasted_at = "", 0.0
    while True:
        show("\r\x1b[K> " + (f"[Pasted {len(draft.splitlines())} lines]" if "\n" in draft else draft))
        pressed = key()
        if pressed == ENTER:
            if draft and "deaf" not in HABITS and time.monotonic() - pasted_at > 0.6 * ("slow" in HABITS):
                return draft
            log(ignored="Enter")
        elif pressed == b"\x15":
            draft = ""
        elif pressed.startswith(b"\x1b[200~"):
            draft, pasted_at = draft + pressed[6:-6].decode(), time.monotonic()
            if "pops-up" in HABITS:
                ask("Update now?", ["Update", "Skip"], numbered=True)
        elif pressed >= b" " and pressed != b"\x7f":
            draft += pressed.decode()


def work(message):
    """The reply, or None if the turn was cancelled."""
    if message == "long":
        return "\n".join(f"row {number}" for number in range(80))
    if message == "env":
        return " ".join(sorted(name for name in os.environ if name.startswith("X_")))
    if message == "args":
        return " ".join(sys.argv[1:])
    if message.startswith("write "):
        _, name, text = message.split(" ", 2)
        Path(name).write_text(f"{text}\n")
    if message == "child":
        stubborn = ["/bin/sh", "-c", "trap '' HUP TERM; while :; do /bin/sleep 1; done"]
        return str(subprocess.Popen(stubborn, start_new_session=True).pid)
    if message == "tool":
        report("blocked")
        answer = ask("Run rm -rf build?", ["Yes", "Yes, always", "No"], numbered=True)
        report("working")
        return f"you said {answer}"
    if message == "odd":
        show("Pick one:   (a) keep   \x1b[7m(b) erase\x1b[m")
        log(stray=key().decode())
    if message in ("quit", "/quit "):
        sys.exit(3 if message == "quit" else 0)
    while message in ("hang", "gate") and not Path("gate").exists():
        if key(0.02) == ESCAPE:
            return log(cancelled=message)
    return f"got {len(message.splitlines())}: {message.splitlines()[-1]}"


def main():
    tty.setraw(0)
    log(pid=os.getpid())
    show("\x1b[?1049h" * ("alternate" in HABITS) + "\x1b[?2004h" * ("plain" not in HABITS) + "Hello.\n")
    if (
        "trust" in HABITS
        and ask("Trust this folder?", ["No, exit", "Yes, I trust this folder"]) == "No, exit"
    ):
        return
    report("idle")
    for turn in range(1000):
        log(message=(message := compose()))
        if message == "silent":
            time.sleep(7)
        while message == "unseen" and not Path("gate").exists():
            time.sleep(0.02)
        show("\n")
        report("working")
        if message == "fail":
            show("API Error: 529\n")
            report("error:msg=b3ZlcmxvYWRlZA")
            report("idle")
            continue
        reply = work(message)
        show(f"{reply or 'Cancelled.'}\n")
        if message != "unreported":
            report("done" if reply else "idle")
        if reply:
            hook(f"title-{turn}", f"Make a title for: {message}", "A title")
            hook(f"turn-{turn}", message, reply)


main()
