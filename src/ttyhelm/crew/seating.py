"""Decides where a new member works: in a directory of the repository, a new worktree, or where it was."""

from collections.abc import Iterable
from pathlib import Path

from ttyhelm.api.advice import step
from ttyhelm.api.crew import SeatMember
from ttyhelm.api.errors import BadRequest, Busy, Denied, NotFound
from ttyhelm.crew.command_line import resume_arguments
from ttyhelm.crew.git import Checkout, repository_of
from ttyhelm.crew.placements import Placement
from ttyhelm.crew.roster import Member
from ttyhelm.crew.worktrees import Worktree
from ttyhelm.journal.events import storable


def find_earlier(
    member: Member, request: SeatMember, workspace: str, stored: list[Placement], live: Iterable[Placement]
) -> Placement:
    """The seating whose conversation is to be resumed: the latest that fits, of those that have ended."""
    afresh = "seat it without resuming"
    if not (member.resume or member.resume_last):
        raise BadRequest(
            f"{member.id} cannot be resumed", afresh + ", or set its `resume` in [[crew.agents]]"
        )
    repository, seated = repository_of(workspace), set(live)
    ours = [each for each in stored if (each.repository, each.member) == (repository, member.id)]
    fitting = [
        each
        for each in ours
        if each.has_talked
        and request.name in (None, each.name)
        and (not request.cwd or Path(request.cwd).resolve() == Path(each.cwd))
        and (each.worktree or not request.worktree)
    ]
    if not (earlier := next((each for each in reversed(fitting) if each not in seated), None)):
        if fitting:
            raise Busy(
                f"{fitting[-1].name} is still seated", "use it, or end it with " + step("crew_dismiss")
            )
        names = ", ".join(
            dict.fromkeys(each.name for each in ours[::-1] if each.has_talked and each not in seated)
        )
        hint = f"give only the name of one: {names}" if names else afresh
        raise NotFound(f"this repository has no such conversation of {member.id} to resume", hint)
    if not (earlier.conversation and member.resume):
        rivals = (
            each for each in ours if each is not earlier and each.cwd == earlier.cwd and each.has_talked
        )
        is_latest = not any(each in seated or each.seated_at > earlier.seated_at for each in rivals)
        if not (is_latest and resume_arguments(member, earlier)):
            message = f"{earlier.name} never told the id of its conversation, so another might come back"
            raise NotFound(message, afresh + ", and pick the conversation in its pane")
    return earlier


def place(
    name: str, request: SeatMember, workspace: str, earlier: Placement | None
) -> tuple[Placement, list[str]]:
    """The new placement, with its worktree made, and what the caller should know about it. It blocks."""
    directory = _directory(request.origin if earlier else request.cwd or request.origin, workspace)
    source, worktree, notices = Checkout.around(directory, request.env), None, []
    if earlier:
        directory = Path(earlier.cwd)
        if earlier.worktree:
            worktree = earlier.worktree.restored(source or earlier.worktree.source, request.env)
    elif request.worktree:
        if not source:
            raise BadRequest(f"{directory} is not in a git repository", "seat the member without a worktree")
        (worktree := Worktree.plan(source, name)).create(request.env)
        directory = worktree.path / directory.relative_to(source.root)
        if source.find("status", "--porcelain", "--ignore-submodules=dirty"):
            notices.append(
                f"{name} starts from the last commit, without the uncommitted changes in {source.root}"
            )
    if worktree:
        directory.mkdir(parents=True, exist_ok=True)  # it may hold nothing that is committed
    placement = Placement(
        name=name,
        member=request.member,
        repository=repository_of(workspace),
        cwd=str(directory),
        args=request.args or (earlier.args if earlier else []),
        checkout=Checkout.around(directory, request.env),
        worktree=worktree,
        has_talked=bool(earlier),
        conversation=earlier.conversation if earlier else None,
    )
    return placement, notices


def _directory(given: str | None, workspace: str) -> Path:
    try:
        directory = Path(workspace, given or ".").resolve(strict=True)
        if not directory.is_dir():
            raise NotADirectoryError
    except (OSError, RuntimeError, ValueError):
        hint = "give an existing one with " + step("option_cwd")
        raise BadRequest(f"{storable(given or workspace)[:300]} is not a directory", hint) from None
    repository = repository_of(workspace)
    is_ours = directory.is_relative_to(Path(workspace).resolve())
    if not is_ours and repository not in (
        repository_of(str(each)) for each in (directory, *directory.parents)
    ):
        message = f"{directory} is not in {workspace}, or in another worktree of its repository"
        raise Denied(message, "seat the member from a terminal in that directory")
    return directory
