"""Whether a pipeline may run. The layers come in order, so nobody is asked about what would be refused."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import Denied
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.permissions import LONGEST_LINE
from ttyhelm.policy.places import Place
from ttyhelm.policy.policy import Verdict, strictest
from ttyhelm.tools.context import Context

# These run the workspace's own code, which the model may edit, so their arguments are no limit on them.
_TEST_RUNNER = re.compile(
    r"([\w./-]*/)?((uv|poetry) run |npx )?((python[\d.]* -m )?(pytest|unittest)|(npm|pnpm|yarn) (run )?test"
    r"|(cargo|go) test|(node|tsx) --test|jest|vitest|mocha)(?= |$)"
)


def judge(context: Context, argv: list[str], directory: Path) -> Verdict:
    """Raises Denied for what no approval can let through."""
    workspace = str(context.workspace)
    place = Place(directory=str(directory), workspace=workspace)
    verdict = load_policy("workspace", context.client.home.config, workspace).judge_argv(argv, place)
    if verdict.decision == "deny":
        raise Denied(f"deny list: `{verdict.part or argv[0]}`: {verdict.reason}", "do not try another way")
    if argv[0] in ("cd", "pushd"):
        raise Denied("workspace as cwd: `cd` would not outlast its call", "give the directory as `cwd`")
    return verdict


def admit(
    context: Context, stages: list[list[str]], verdicts: list[Verdict], directory: Path, beyond: Sequence[str]
) -> None:
    """Asks, if policy does or there are reasons `beyond` it. Only what policy alone holds can be granted."""
    line, verdict = " | ".join(map(shlex.join, stages)), strictest(verdicts)
    reasons = [f"allow-list: {verdict.reason}"] * (verdict.decision == "ask") + [*beyond]
    if not reasons:
        return
    request = AskApproval(text=line, reason="; ".join(reasons), cwd=str(directory), effect=verdict.effect)
    if not beyond and len(line) <= LONGEST_LINE:
        request.grantable, request.any_arguments = _grantable(line, stages, verdicts)
    try:
        context.client.call(request)
    except Denied as error:
        raise Denied(f"{error.message} ({request.reason})", error.advice) from None


def _grantable(line: str, stages: list[list[str]], verdicts: list[Verdict]) -> tuple[str, bool]:
    """The words that a grant would hold, and whether any others may follow them."""
    if any(each.decision == "ask" for each in verdicts[1:]):  # what it does depends on what it is fed
        return line, False
    text = shlex.join(stages[0])
    if (runner := _TEST_RUNNER.match(text)) and all(part.by_default for part in verdicts[0].parts):
        return runner[0], True
    return text, False
