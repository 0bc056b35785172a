"""Leads a real CLI against the scripted model. It runs shut in: see tests/e2e/test_crew_real.py."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.support.coding_clis import HOME, WORKSPACE, configure, follow_tags, is_turn, reply_to, tag_of
from tests.support.git import git, make_repository
from tests.support.model import Say, Use, serve_model
from tests.support.processes import processes_of
from tests.support.waiting import wait_until

TURNS = 20
WAIT_S = 180
NUMBERS = count(1)
START_UP = ["Yes, I trust this folder", "No, keep manual mode", "Trust and continue", "Trust folder"]
START_UP += ["Yes, I trust this repository", "Use Gemini API Key", "No"]
ALLOW = {"claude": "Yes", "codex": "Yes, proceed", "gemini": "Allow once", "aider": "Yes"}
ALLOW["opencode"] = "Allow once"
REFUSE = {
    "claude": "No",
    "codex": "No, and tell",
    "gemini": "No, suggest",
    "opencode": "Reject",
    "aider": "No",
}


class Lead:
    def __init__(self, member, model, **options):
        self.member, self.model, self.crew = member, model, ttyhelm.Crew()
        self.sent, self.dialogs = [], []
        self.seat(**options)

    def seat(self, **options):
        seen = self.crew.seat(self.member, record=True, timeout=WAIT_S, **options)
        self.pane, self.cwd, earlier = seen.pane, Path(seen.cwd), len(self.dialogs)
        while seen.state == "blocked":
            self.mark("blocked", seen)
            with pytest.raises(ttyhelm.Error, match="a dialog is open"):
                self.crew.send(self.pane, "say-0 must not get through")
            wanted = next((each for each in START_UP for label in seen.options if label.startswith(each)), "")
            self.dialogs.append(wanted or "Enter")
            assert len(self.dialogs) < earlier + 6, seen
            seen = (self.crew.answer if wanted else self.crew.send)(self.pane, wanted, timeout=WAIT_S)
            if seen.state == "unknown":  # on a busy machine, a start-up may pause for long
                wait_until(lambda: self.crew.peek(self.pane).state != "unknown", "the start-up", WAIT_S)
                seen = self.crew.peek(self.pane, wait=WAIT_S)
        self.mark("idle", seen)
        assert len(set(self.dialogs[earlier:])) == len(self.dialogs) - earlier, self.dialogs

    def mark(self, state, seen):
        """Checks the state, and notes how much output had come: state tests replay up to there."""
        assert seen.state == state, seen
        journal = Path(ttyhelm.session(self.pane).status().journal)
        output = b"".join(map(Path.read_bytes, sorted(journal.glob("*.out"))))
        Path(f"/scratch/{self.member}.raw").write_bytes(output)
        mark = {
            "offset": len(output),
            "state": state,
            "options": seen.options,
            "highlighted": seen.highlighted,
        }
        with Path(f"/scratch/{self.member}.jsonl").open("a") as marks:
            print(json.dumps(mark), file=marks)

    def send(self, kind, text="Please {}", **options):
        self.sent.append(tag := f"{kind}-{next(NUMBERS)}")
        result = self.crew.send(self.pane, text.format(tag), timeout=WAIT_S, **options)
        assert result.submitted, result
        return tag, result

    def asked(self, tag):
        return [
            each for each in self.model.log if is_turn(each) and tag_of(each.text) == tag and not each.results
        ]

    def resume(self):
        """Seats it again, and checks that the model hears its first message once more."""
        before = self.pane, self.cwd
        self.seat(resume=True)
        assert (self.pane, self.cwd) == before
        self.talk()
        said = self.asked(self.sent[-1])[0].said
        assert any(self.sent[0] in each for each in said[:-1]), said

    def talk(self, kind="say", text="Please {}"):
        """How long `send` took after the model's last byte."""
        tag, result = self.send(kind, text)
        returned = time.monotonic()
        assert (result.state, result.reply, result.incomplete) == ("idle", reply_to(tag), False), result
        self.source = result.reply_source
        return returned - self.asked(tag)[0].answered_at

    def two_lines(self):
        self.talk(text="1. First {}\n2. And a second line")
        assert f"First {self.sent[-1]}\n2. And a second line" in self.asked(self.sent[-1])[0].text
        tag, started = self.send("say", "First {}\nAnd a second line", background=True)
        assert self.crew.job_output(started.job, wait=WAIT_S).output == reply_to(tag) + "\n"
        self.mark("idle", self.crew.peek(self.pane))

    def permission(self, *, allow):
        tag, asking = self.send("tool")
        made = WORKSPACE / tag.replace("tool", "made")
        self.mark("blocked", asking)
        assert made.name in asking.question, asking
        with pytest.raises(ttyhelm.Error, match="a dialog is open"):
            self.crew.send(self.pane, "say-0 must not approve it")
        assert not made.exists()
        done = self.crew.answer(self.pane, (ALLOW if allow else REFUSE)[self.member], timeout=WAIT_S)
        self.mark("idle", done)
        assert made.exists() == allow
        assert not done.failed and (not allow or reply_to(tag) in done.reply), done

    def refused_by_the_model(self):
        result = self.crew.send(self.pane, "Please fail-0", timeout=WAIT_S)
        assert result.failed and result.reason, result

    def cancelled(self):
        tag, started = self.send("hang", "Please {}\nand take your time", background=True)
        wait_until(lambda: self.asked(tag), "the model to be asked", WAIT_S)
        wait_until(lambda: self.crew.peek(self.pane).evidence != "quiet", "a sign of work")
        self.mark("working", self.crew.peek(self.pane))
        assert self.crew.kill_job(started.job).state == "killed"
        self.mark("idle", self.crew.peek(self.pane, wait=WAIT_S))


def lead_one(member):
    with serve_model(follow_tags) as model:
        os.environ.update(configure(model.url))
        lead = Lead(member, model)
        lead.two_lines()
        lead.permission(allow=True)
        lead.cancelled()
        for suffix in ("raw", "jsonl"):  # the recording is long enough
            Path(f"/scratch/{member}.{suffix}").rename(f"/scratch/recording.{suffix}")
        lead.talk()
        lead.permission(allow=False)
        lead.talk("long")
        lead.talk(text="!touch by-accident {}")
        assert not (WORKSPACE / "by-accident").exists()
        lead.talk(text="".join(f"Line {number} of many\n" for number in range(120)) + "{}")
        subprocess.run(["wt", "daemon", "restart"], check=True, capture_output=True)
        delays = [lead.talk() for _ in range(TURNS)]
        heard = Counter(tag_of(each.text) for each in model.log if is_turn(each) and not each.results)
        assert heard == Counter(lead.sent), heard
        lead.refused_by_the_model()
        lead.talk()
        assert lead.crew.dismiss(lead.pane).state == "exited"
        lead.resume()
        lead.crew.dismiss(lead.pane)
    version = subprocess.run([member, "--version"], capture_output=True, text=True, check=True).stdout.strip()
    return {
        "version": version,
        "dialogs": lead.dialogs,
        "messages": len(lead.sent),
        "reply_source": lead.source,
        "delay_s": {"median": round(statistics.median(delays), 2), "max": round(max(delays), 2)},
        "load": round(os.getloadavg()[0], 1),
    }


def claude_leads_codex():
    """What Claude Code says at the end, which is the result of its last tool."""
    steps = [Use("mcp__ttyhelm__crew_seat", {"agent": "codex"})]
    steps += [Use("mcp__ttyhelm__crew_send", {"pane": "codex-1", "message": "Please say-7"})]

    def script(asked):
        if asked.wire != "anthropic" or not is_turn(asked):
            return follow_tags(asked)
        return steps[len(asked.results)] if len(asked.results) < len(steps) else Say(asked.results[-1])

    with serve_model(script) as model:
        os.environ.update(configure(model.url), ENABLE_TOOL_SEARCH="false")
        with (Path.home() / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{WORKSPACE}"]\ntrust_level = "trusted"\n')
        servers = json.dumps({"mcpServers": {"ttyhelm": {"command": "wt", "args": ["mcp"]}}})
        line = ["claude", "-p", "Ask Codex.", "--mcp-config", servers, "--allowedTools", "mcp__ttyhelm"]
        said = subprocess.run(
            line, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=True
        ).stdout
    return json.JSONDecoder().raw_decode(said)[0]


def share_a_repository():
    """Claude Code and Codex change one file in two worktrees, fail a turn, and are resumed twice."""
    with serve_model(follow_tags) as model:
        os.environ.update(configure(model.url))
        make_repository(WORKSPACE, {"shared.txt": "old\n"})
        config, notified = HOME / ".codex/config.toml", HOME / "notified"
        notify = ["sh", "-c", f'echo "$0" >> {notified}']
        config.write_text(f"notify = {json.dumps(notify)}\n{config.read_text()}")
        unasked = {"claude": ["--allowedTools", "Bash"], "codex": ["--sandbox", "danger-full-access"]}
        leads = [
            Lead(name, model, worktree=True, args=[*args, "--model", "own"]) for name, args in unasked.items()
        ]
        found = {lead.member: {} for lead in leads}
        for lead in leads:
            tag, edited = lead.send("edit")
            assert (edited.reply_source, lead.asked(tag)[0].body["model"]) == ("hook", "own"), edited
            found[lead.member]["changed_files"] = edited.changed_files
        wait_until(
            lambda: notified.exists() and reply_to(tag) in notified.read_text(), "the user's own notify"
        )
        for lead in leads:
            line = ["wt", "crew", "send", lead.pane, "Please fail-0", "--json"]
            failed = subprocess.run(line, capture_output=True, check=False)
            found[lead.member] |= {"status": failed.returncode, "failed": json.loads(failed.stdout)["failed"]}
            assert "uncommitted" in lead.crew.dismiss(lead.pane).kept
            lead.resume()
        lose_power()
        for lead in leads:
            lead.resume()
            assert lead.asked(lead.sent[-1])[0].body["model"] == "own"
            found[lead.member]["diff"] = lead.crew.diff(lead.pane).diff.splitlines()[-2:]
        assert git(WORKSPACE, "status", "--porcelain") == ""
    return found


def lose_power():
    """Kills the daemon, the keeper and the members at once."""
    ours = [each for each in processes_of(Path(os.environ["WT_HOME"])) if each.pid not in (1, os.getpid())]
    for signal_each in psutil.Process.suspend, psutil.Process.kill:
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                signal_each(process)
    psutil.wait_procs(ours, WAIT_S)


if __name__ == "__main__":
    os.chdir(WORKSPACE)
    scenarios = {"mcp": claude_leads_codex, "worktrees": share_a_repository}
    print(json.dumps(scenarios[sys.argv[1]]() if sys.argv[1] in scenarios else lead_one(sys.argv[1])))
