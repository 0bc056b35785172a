"""How often `guarded` asks about a read, or passes a change, among the examples of tldr-pages.

    python -m benchmarks.policy_accuracy CHECKOUT

The checkout must be at the commit that `policy_labels.toml` names. The examples are only judged, never run.
"""

import hashlib
import os
import re
import sys
import tomllib
from pathlib import Path

from ttyhelm.policy.files import load_policy

PROGRAMS = re.compile(
    r"(sudo )?(cat|head|tail|grep|sed|awk|sort|uniq|cut|tr|wc|jq|diff|less|rg|tee|xargs|ls|find|stat|du|tar"
    r"|cp|mv|rm|mkdir|chmod|chown|ln|touch|gzip|unzip|rsync|file|ps|top|pgrep|kill|pkill|lsof|free|vmstat"
    r"|dmesg|journalctl|systemctl|sysctl|crontab|ip|ss|netstat|dig|ping|curl|wget|openssl|iptables|ethtool"
    r"|tcpdump|nc|df|lsblk|mount|fdisk|smartctl|blkid|findmnt|nvme|nvidia-smi|apt|apt-get|apt-cache|dpkg|rpm"
    r"|dnf|yum|apk|pip|npm|conda|brew|git|gh|docker|kubectl|helm|aws|az|gcloud|terraform|ansible(-\S*)?"
    r"|squeue|sinfo|sacct|scontrol|sbatch|scancel|srun|sacctmgr|psql|mysql|sqlite3|redis-cli)(\s|$)"
)


def examples(checkout: Path) -> list[str]:
    """With the first choice put in for each placeholder, and in the order of their hashes."""
    found = set()
    for page in (page for name in ("common", "linux") for page in checkout.glob(f"pages/{name}/*.md")):
        for line in re.findall(r"(?m)^`(.*)`$", page.read_text()):
            line = re.sub(r"\{\{\[([^|\]]*)\|[^\]]*\]\}\}", r"\1", line)
            line = re.sub(
                r"\{\{(.*?)\}\}(?!\})", lambda slot: slot[1].split("|")[0].replace(" ...", ""), line
            )
            if PROGRAMS.match(line) and not re.search(r"<\w[\w ]*>", line):  # that is a key to press
                found.add(line)
    return sorted(found, key=lambda line: hashlib.sha256(line.encode()).hexdigest())


def main(checkout: Path) -> None:
    lines, policy = examples(checkout), load_policy("guarded", Path(os.devnull))
    for sample in tomllib.loads(Path(__file__).with_name("policy_labels.toml").read_text())["samples"]:
        reads, left_out = ({*map(int, sample[key].split())} for key in ("reads", "left_out"))
        changes = {*range(sample["first"], sample["last"] + 1)} - reads - left_out
        for name, numbers, wrong in ("reads that ask", reads, "ask"), ("changes that pass", changes, "allow"):
            missed = [
                lines[each - 1] for each in sorted(numbers) if policy.judge(lines[each - 1]).decision == wrong
            ]
            share = f"{len(missed)} of {len(numbers)}, {len(missed) / len(numbers):.1%}"
            print(f"{sample['first']} to {sample['last']}, {name}: {share}", *missed, sep="\n    ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
