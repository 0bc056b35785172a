"""The subjects for seating a crew member, and for what is typed into its pane."""

import shlex
import socket
from dataclasses import replace

from ttyhelm.api import crew
from ttyhelm.policy.policy import Verdict
from ttyhelm.service.call import Call
from ttyhelm.service.subjects.judging import named_policy
from ttyhelm.service.subjects.subject import PolicySubject, subject_of


@subject_of.register
def _(request: crew.SeatMember, call: Call) -> PolicySubject | None:
    held = "a crew member runs outside the sandbox" if call.caller.sandboxed else None
    if request.args and call.caller.is_tool:
        held = held or "a member's arguments can turn its permission prompts off"
    words = ["seat", request.member, *["--worktree"] * request.worktree, *["--resume"] * request.resume]
    words += [f"--{name}={value}" for name, value in (("cwd", request.cwd), ("name", request.name)) if value]
    return _crew_subject(call, words + (["--", *request.args] if request.args else []), held)


@subject_of.register
def _(request: crew.AnswerDialog, call: Call) -> PolicySubject | None:
    held = "it answers a member's dialog" if call.caller.is_tool else None
    return _crew_subject(call, ["answer", request.pane, request.option], held, request.pane, request.option)


@subject_of.register
def _(request: crew.SendMessage, call: Call) -> PolicySubject | None:
    if request.message and not request.as_command:
        return None
    if (
        call.services.crew.find(request.pane, call.caller.workspace).book.sent_with(request.token)
        and request.message
    ):
        return None  # it has been typed, and only its result is wanted
    held = "it runs a member's command, or answers its dialog" if call.caller.is_tool else None
    option = None if request.message else ""
    return _crew_subject(call, ["send", request.pane, request.message], held, request.pane, option)


def _crew_subject(
    call: Call, words: list[str], held: str | None, pane: str | None = None, option: str | None = None
) -> PolicySubject | None:
    """`option` is what would be chosen in the pane's dialog. An empty one is Enter."""
    if call.caller.kind == "human":
        return None
    words = ["wt", "crew", *words]
    seat = call.services.crew.find(pane, call.caller.workspace) if pane else None
    theirs = [seat.session.header.workspace] if seat else []
    policy = named_policy(call, call.caller.inherited or "open", *theirs)
    verdict = policy.judge_argv(words, default="ask" if held else None)
    if held and verdict.parts and all(each.by_default for each in verdict.parts):
        verdict = Verdict("ask", held)
    subject = PolicySubject(
        shlex.join(words), verdict, socket.gethostname(), known_directory=call.caller.workspace
    )
    if not seat:
        return subject
    shown: tuple[tuple[str, str], ...] = ()
    if option is not None and verdict.decision == "ask" and (dialog := seat.look().dialog):
        chosen = dialog.find(option) if option else dialog.highlight
        label = "none is highlighted" if chosen is None else dialog.options[chosen]
        shown = (("question", dialog.question), ("option", label))
    # The last input stands for the dialog too: an approval must not answer the next one, even if it is alike.
    return replace(
        subject, session=seat.session, shown=shown, moment=(seat.session.state.input_offset, shown)
    )
