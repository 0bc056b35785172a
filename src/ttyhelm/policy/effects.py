"""What a command does to its machine."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from ttyhelm.api.approvals import Effect

# From the mildest to the worst. A policy tells two more kinds apart than a verdict's `effect` does:
# `state` touches only the shell's own, and `secret` is a read that prints credentials.
Kind = Literal["read", "state", "scratch", "secret", "change", "unknown", "destroy"]

_RANK = {kind: rank for rank, kind in enumerate(get_args(Kind))}


class Finding(NamedTuple):
    """One thing that a command does, with the words that tell a person so."""

    kind: Kind
    reason: str

    @property
    def effect(self) -> Effect:
        return "scratch" if self.kind == "state" else "read" if self.kind == "secret" else self.kind


READS = Finding("read", "it only reads")
PRINTS_SECRET = Finding("secret", "it prints credentials")
PRINTS_SETTINGS = Finding("secret", "it prints settings that often hold credentials; pick the fields needed")
PRINTS_TREE = Finding(
    "secret", "it prints the credentials below a home directory or /etc; name a narrower one"
)


def worst(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: _RANK[finding.kind], default=READS)


def worst_effect(effects: Iterable[Effect]) -> Effect:
    return max(effects, key=_RANK.__getitem__, default="read")
