"""What to do next, as data: prose with steps in it, which each face words in its own way.

    raise Busy("it is still working", "look with " + step("crew_peek", pane=name))

Join the pieces with `+`, since an f-string would fix the command line's wording. Steps stand beside the prose
and are never parsed out of it, so nothing that a user or a terminal wrote can become one.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

# Journals hold these names and their arguments' names.
Action = Literal[
    "start", "start_like", "start_on", "start_local", "restart", "stop", "stop_own", "run",
    "run_until_input", "send", "send_line", "detach_tmux", "interrupt", "snapshot", "wait_done",
    "ask_human", "job_list", "job_output", "crew_seat", "crew_peek", "crew_wait", "crew_answer",
    "crew_dismiss", "attach",
    "login", "login_again", "login_by_cdp", "approve", "deny", "approvals", "open_page", "restart_daemon",
    "prune", "log", "host_on_site", "option_adopt_shell", "option_cwd", "option_force", "option_like",
    "option_recursive", "option_session", "option_site", "option_durable", "grants",
]  # fmt: skip

# It is here, and not in `cli/`, because it is also the `hint` of Python, HTTP and the journal.
COMMAND_LINE: dict[Action, str] = {
    "start": "`wt session start`",
    "start_like": "`wt session start -s NAME --like {session}`",
    "start_on": "`wt session start -s {session} TARGET`",
    "start_local": "`wt session start -s {session} local`",
    "restart": "`wt session start -s {session}`",
    "stop": "`wt session stop -s {session}`",
    "stop_own": "`wt session stop`",
    "run": "`wt run`",
    "run_until_input": "`wt run --until-input`",
    "send": "`wt send`",
    "send_line": "`wt send --enter`",
    "detach_tmux": "`wt keys C-b d`",
    "interrupt": "`wt interrupt`",
    "snapshot": "`wt snapshot`",
    "wait_done": "`wt wait --done`",
    "ask_human": "`wt ask-human`",
    "job_list": "`wt job list`",
    "job_output": "`wt job output {job}`",
    "crew_seat": "`wt crew seat MEMBER`",
    "crew_peek": "`wt crew peek {pane}`",
    "crew_wait": "`wt crew peek {pane} --wait`",
    "crew_answer": "`wt crew answer {pane} OPTION`",
    "crew_dismiss": "`wt crew dismiss PANE`",
    "attach": "`wt attach -s {session}`",
    "login": "`wt login {site}`",
    "login_again": "`wt login`",
    "login_by_cdp": "`wt login SITE --cdp http://127.0.0.1:9222`",
    "approve": "`wt approve {id}`",
    "deny": "`wt deny {id}`",
    "approvals": "`wt approvals`",
    "grants": "`wt grants`",
    "open_page": "`wt ui`",
    "restart_daemon": "`wt daemon restart`",
    "prune": "`wt prune --all`",
    "log": "`wt log`",
    "host_on_site": "`HOST --site {site}`",
    "option_adopt_shell": "--adopt-shell",
    "option_cwd": "--cwd",
    "option_durable": "--durable",
    "option_force": "--force",
    "option_like": "--like",
    "option_recursive": "-r",
    "option_session": "-s",
    "option_site": "--site",
}
# With no -s, these would go to the workspace's own session.
_IN_A_SESSION = {"send", "send_line", "detach_tmux", "interrupt", "snapshot", "wait_done", "ask_human", "log"}


class NextStep(NamedTuple):
    """An action, and the arguments that its wordings take."""

    action: Action
    arguments: dict[str, str]

    def __str__(self) -> str:
        words = COMMAND_LINE[self.action]
        if self.action in _IN_A_SESSION and "session" in self.arguments:
            words = words.removesuffix("`") + " -s {session}`"
        return words.format_map(self.arguments)


class Advice:
    """A hint or a notice: prose, with steps between its pieces. `str` words it for the command line."""

    def __init__(self, *parts: str | NextStep) -> None:
        self.parts = parts

    @staticmethod
    def of(text: "str | Advice") -> "Advice":
        return text if isinstance(text, Advice) else Advice(text)

    def __add__(self, other: "str | Advice") -> "Advice":
        return Advice(*self.parts, *Advice.of(other).parts)

    def __radd__(self, other: str) -> "Advice":
        return Advice(other, *self.parts)

    def __str__(self) -> str:
        return self.worded(str)

    def __repr__(self) -> str:
        return f"Advice{self.parts!r}"

    @property
    def actions(self) -> list[Action]:
        return [part.action for part in self.parts if isinstance(part, NextStep)]

    def about(self, session: str) -> "Advice":
        """The same advice, with its steps aimed at that session."""
        return Advice(
            *(
                NextStep(part.action, {"session": session} | part.arguments)
                if isinstance(part, NextStep) and part.action in _IN_A_SESSION
                else part
                for part in self.parts
            )
        )

    def worded(self, word: Callable[[NextStep], str]) -> str:
        return "".join(word(part) if isinstance(part, NextStep) else part for part in self.parts)

    def as_fields(self) -> dict[str, Any]:
        """The `advice` field that goes beside the text, on the socket and on disk. Mere prose needs none."""
        parts = [part._asdict() if isinstance(part, NextStep) else part for part in self.parts]
        return {"advice": parts} if self.actions else {}

    @staticmethod
    def from_fields(text: str, fields: dict[str, Any]) -> "Advice":
        """Reads `as_fields`. With no steps, or one that this version cannot word, it is just `text`."""
        try:
            advice = Advice(
                *(part if isinstance(part, str) else NextStep(**part) for part in fields["advice"])
            )
            str(advice)
        except (KeyError, TypeError):
            return Advice(text)
        return advice


Notify = Callable[[str | Advice], None]  # tells a waiting caller something


def step(action: Action, **arguments: str) -> Advice:
    """Advice that is one step, to be joined to prose with `+`."""
    return Advice(NextStep(action, arguments))
