"""What a member has changed in its checkout, and where that meets another member's work.

Files do not say who wrote them. A change belongs to a turn if it was made while that turn ran.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ttyhelm.api.crew import PaneDiff, name_files
from ttyhelm.api.errors import BadRequest, NotFound
from ttyhelm.crew.git import off_loop
from ttyhelm.crew.placements import Placement
from ttyhelm.crew.trees import MAX_DIFF_BYTES, Trees
from ttyhelm.crew.turns import Turn

_ALSO_CHANGED = "{} shares this checkout, and has also changed {}"
_MAX_LEFT_OUT = 1000  # they go on git's command line


class Neighbour(NamedTuple):
    """Another member in the same checkout, with its turns."""

    name: str
    turns: Sequence[Turn]


def notices(turn: Turn, neighbours: Iterable[Neighbour]) -> list[str]:
    """What whoever reads the turn's `changed_files` must know as well."""
    if turn.changes_unknown:
        return [f"it is not known which files the turn changed: {turn.changes_unknown}"]
    found, ours = [], {*(turn.changed_files or ())}
    for name, turns in neighbours if ours else ():
        if both := ours & _files_of(each for each in turns if not _overlap(turn, each)):
            found.append(_ALSO_CHANGED.format(name, name_files(both)))
        meanwhile = [each for each in turns if each.submitted and _overlap(turn, each)]
        if (
            unsure := ours
            if any(each.changed_files is None for each in meanwhile)
            else ours & _files_of(meanwhile)
        ):
            found.append(
                f"{name} was at work in the same checkout, so either may have changed {name_files(unsure)}"
            )
    if found:
        found[-1] += ". One may have undone the other's work; a worktree for each keeps them apart"
    return found


async def diff(
    trees: Trees,
    placement: Placement,
    turns: Sequence[Turn],
    neighbours: Sequence[Neighbour],
    paths: Sequence[str],
    *,
    last_turn: bool,
) -> PaneDiff:
    """All of the member's work, committed or not, or that of its last turn."""
    worktree, checkout, after = placement.worktree, placement.checkout, None
    assert checkout
    remarks: list[str] = []
    others: list[str] = []
    if last_turn:
        if not (turn := next((each for each in reversed(turns) if each.submitted), None)):
            raise BadRequest(f"{placement.name} has had no turn", "ask for all of its changes")
        before, after, remarks = turn.tree_before, turn.tree_after, notices(turn, neighbours)
        if turn.changes_unknown:
            raise NotFound(remarks[0], "ask for all of its changes")
    elif worktree:
        before = await off_loop(worktree.fork_point, checkout)
    else:
        before = placement.first_tree
        others, remarks = _of_others(turns, neighbours)
    now = after or await off_loop(trees.record)  # whose error says best why there is no `before`
    if not before:
        raise NotFound(f"the files that {placement.name} started from are not known", "use `git diff`")
    files = await off_loop(trees.changed, before, now, paths, others)
    data, truncated = await off_loop(trees.patch, before, now, paths, others) if files else (b"", False)
    text = data.decode(errors="replace")
    if truncated:
        remarks.append(f"the diff is cut at {MAX_DIFF_BYTES >> 20} MB: ask for some of its paths")
    if text.encode() != data:
        remarks.append("some of its text is not UTF-8, so this diff is for reading, and must not be applied")
    return PaneDiff(
        pane=placement.name,
        cwd=placement.cwd,
        branch=worktree.branch if worktree else None,
        changed_files=files,
        diff=text,
        truncated=truncated,
        notices=remarks,
    )


def _of_others(turns: Sequence[Turn], neighbours: Sequence[Neighbour]) -> tuple[list[str], list[str]]:
    """The files that are known to be only other members' work, and remarks on those that may be."""
    ours, theirs, remarks = _files_of(turns), set(), []
    unsure = any(turn.submitted and turn.changed_files is None for turn in turns)
    for name, others in neighbours:
        theirs |= _files_of(others) - ours
        if both := ours & _files_of(others):
            remarks.append(_ALSO_CHANGED.format(name, name_files(both)))
    if neighbours and (unsure or len(theirs) > _MAX_LEFT_OUT):  # a turn of ours may have changed those too
        return [], [*remarks, "the checkout is shared, so this may include other members' changes"]
    if busy := [
        name for name, others in neighbours if others and others[-1].submitted and not others[-1].finished
    ]:
        remarks.append(f"this may include changes of {', '.join(busy)}, still at work in the same checkout")
    return sorted(theirs), remarks


def _overlap(one: Turn, other: Turn) -> bool:
    return one.began_at < (other.ended_at or math.inf) and other.began_at < (one.ended_at or math.inf)


def _files_of(turns: Iterable[Turn]) -> set[str]:
    return {name for turn in turns for name in turn.changed_files or ()}
