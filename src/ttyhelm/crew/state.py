"""What state a member is in, and when its turn is over. No I/O, and no clock.

The best evidence decides: the member's own report, its title, its screen, and last of all quiet. Whatever
says `idle` is overruled by a dialog, or by the lack of a composer, because `idle` is the leave to type.
"""

import re
from dataclasses import dataclass, replace

from ttyhelm.api.crew import Evidence, State
from ttyhelm.config import StateRule
from ttyhelm.crew.dialogs import Dialog, find_dialog
from ttyhelm.crew.roster import Member
from ttyhelm.crew.snapshot import Composer, PaneSnapshot, find_composer, squeeze

_RULE_ROWS = 8  # higher up, the same words may be part of a reply
_GENERIC_RULES = [StateRule("working", screen=r"(?i)\besc to interrupt\b")]
_MENU_WORDS = re.compile(
    r"(?i)\b(enter|return|space) to (confirm|select|continue|choose|accept)|arrow keys|↑\W*↓"
    r"|^\W*(choice|choose|select|option|pick)\b"
)
# A list that follows a question, and that a plain prompt follows. Replies write their lists as "1.".
_KEYED_MENU = re.compile(r"(?i)(\?|\b(choose|select|pick)\b.*)(\n *[\[(]?\w[\])] .*){2,}\Z")

_HOOK_GRACE_S = 2.0
_DRAWN_S = {"escape": 0.05, "hook": 0.3, "title": 0.5, "screen": 0.5}
_SILENT_TURN_S = 30.0


@dataclass(frozen=True)
class Verdict:
    """A member's state, the evidence that decided it, and the dialog if one is open."""

    state: State
    evidence: Evidence
    dialog: Dialog | None = None


@dataclass(frozen=True)
class PaneHistory:
    """What has happened in a pane that a snapshot cannot show."""

    still_for: float  # how long the screen's text has not changed
    reported: State | None = None
    hooked: bool = False  # a hook has ended a turn in that time
    message: str = ""  # the latest that we typed
    answered: Dialog | None = None  # the latest that got our Enter


def judge(member: Member, snapshot: PaneSnapshot, history: PaneHistory) -> Verdict:
    reported, message = history.reported, history.message
    if reported == "working":
        return Verdict("working", "escape")
    composer = find_composer(member, snapshot)
    dialog = find_dialog(member, snapshot, composer, message)
    if dialog and dialog.is_left_from(history.answered):
        dialog = None
    if reported == "blocked":
        return Verdict("blocked", "escape", dialog)
    matches = [Verdict(reported, "escape")] if reported else _matches(member, snapshot)
    for match in matches:
        if match.state == "blocked" and (match.evidence == "title" or not composer):
            return Verdict("blocked", match.evidence, dialog)
    if dialog:  # one that was answered may stay up, with a sign of work under it
        under = _matches(member, replace(snapshot, title="", lines=snapshot.text.splitlines()[-1:]))
        return (
            Verdict("working", "screen")
            if Verdict("working", "screen") in under
            else Verdict("blocked", "screen", dialog)
        )
    if working := next((match for match in matches if match.state == "working"), None):
        return working
    if idle := next((match for match in matches if match.state == "idle"), None):
        return idle if composer or not member.composer else Verdict("unknown", "screen")
    if history.still_for < member.quiet and not history.hooked:
        return Verdict("working", "quiet")
    if not _takes_messages(member, snapshot, composer, message):
        return Verdict("unknown", "quiet")
    return Verdict("idle", "hook" if history.hooked else "quiet")


@dataclass(frozen=True)
class Progress:
    """The facts about a submitted turn that decide whether it is over."""

    verdict: Verdict
    steady_for: float  # how long the verdict has held
    still_for: float
    worked: bool  # the member was seen at work on it
    hook_is_due: bool
    hook_replied: bool
    may_be_silent: bool  # it was cancelled, or is a command


def is_over(member: Member, turn: Progress) -> bool | None:
    """Whether the turn is over. None means only if the screen shows a reply: a member may think unseen."""
    verdict = turn.verdict
    if turn.hook_replied and verdict.evidence == "quiet":
        return turn.still_for >= _DRAWN_S["hook"]
    if verdict.state != "idle":
        return verdict.state == "exited"
    if turn.hook_is_due and not turn.hook_replied and turn.steady_for < _HOOK_GRACE_S:
        return False
    if (turn.worked or turn.hook_replied) and verdict.evidence != "quiet":
        drawn = _DRAWN_S[verdict.evidence]
        return turn.steady_for >= drawn and (turn.still_for >= drawn or turn.steady_for >= 5 * drawn)
    if turn.still_for < member.quiet:
        return False
    return turn.worked or turn.may_be_silent or turn.still_for >= _SILENT_TURN_S or None


def _matches(member: Member, snapshot: PaneSnapshot) -> list[Verdict]:
    rules = member.rules or _GENERIC_RULES
    bottom = "\n".join([line for line in snapshot.lines if line][-_RULE_ROWS:])
    return [
        Verdict(rule.state, "title") for rule in rules if rule.title and re.search(rule.title, snapshot.title)
    ] + [
        Verdict(rule.state, "screen")
        for rule in rules
        if rule.screen and re.search(rule.screen, bottom, re.M)
    ]


def _takes_messages(member: Member, snapshot: PaneSnapshot, composer: Composer | None, message: str) -> bool:
    if not composer or member.composer:
        return composer is not None
    is_foreign = squeeze(composer.draft) not in squeeze(message)
    asks_for_a_key = _KEYED_MENU.search("\n".join(filter(None, snapshot.lines[: composer.row])))
    return (
        not is_foreign
        and not asks_for_a_key
        and not any(map(_MENU_WORDS.search, snapshot.lines[composer.row :]))
    )
