"""Asking the user to take the keyboard."""

from ttyhelm.api.viewers import HOW_TO_WATCH
from ttyhelm.tools.advice import for_model
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import WAIT_S, Effect, Result, SessionName, Timeout, joined, tool

_UNWATCHED_S = 10.0  # only the model can tell the user to open the page, and only once this has returned


class HumanAnswer(Result):
    handed_back: bool
    note: str = ""


@tool(Effect.ADDS)
def ask_human(
    context: Context,
    message: str,
    session: SessionName = None,
    timeout: Timeout = WAIT_S,
) -> HumanAnswer:
    """Have the user type at a terminal, such as a password, and wait for them."""
    answer = context.session(session).ask_human(message, timeout=timeout, unwatched_timeout=_UNWATCHED_S)
    context.notices.clear()  # `next` says it, if it is still true
    if answer.state == "done":
        return HumanAnswer(True, answer.note, next=joined(*answer.takeover_remarks))
    context.notices += answer.takeover_remarks
    if answer.reason:
        return HumanAnswer(False, next=f"{answer.reason}: read its result, and run it again if need be")
    if answer.watched:
        return HumanAnswer(False, next="they have not handed back yet: call ask_human again to go on waiting")
    return HumanAnswer(False, next=f"{for_model(HOW_TO_WATCH)}; tell the user so, then call ask_human again")


TOOLS = [ask_human]
