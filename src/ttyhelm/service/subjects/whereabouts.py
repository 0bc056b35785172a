"""Where keys would act, when that may not be where the session's known shell is.

A command is refused by any shell but the one that was judged. Keys are taken by whatever is there.
"""

import re
from typing import Any, NamedTuple

from ttyhelm.live.foreground import View, asks_for_password
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.service.subjects.judging import host_of
from ttyhelm.shell.prompts import SHELL_SIGNS, prompt_kind
from ttyhelm.transports.relays import opens_relay
from ttyhelm.transports.tmux_panes import Relay, relay_in_tmux

_HOST_KEY_QUESTION = re.compile(r"continue connecting \(yes/no|^Please type 'yes'")
_LETTER_OR_SIGN = re.compile(rf"[^\W\d_]|[{SHELL_SIGNS}>➜]")
_COMPARED_CHARACTERS = 200
_MAY_SWITCH_PANES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a prefix, a Meta key or a click


class Elsewhere(NamedTuple):
    """What a person is shown in place of the known shell's host."""

    host: str
    may_be_remote: bool = True


def elsewhere(session: Session, view: View, keys: str) -> Elsewhere | None:
    """None if the keys act on the known shell's host."""
    relay = _relay(session, view, keys)
    if relay and _answer_the_client(keys, view, relay):
        return None
    if relay and not session.is_remote:
        return Elsewhere("another host (through a local session)")
    if session.state.phase is Phase.DISCONNECTED and session.state.context:
        return Elsewhere(f"not known: the shell on {host_of(session)} has gone", session.is_remote)
    if _is_in_far_unknown_shell(session, view) or any(map(opens_relay, _lines_before(session, view, keys))):
        return Elsewhere(f"{host_of(session)}, or another host that is reached from there")
    return None


def moment_of(session: Session, view: View) -> tuple[Any, ...]:
    """What changes when keys could come to mean something else, or reach another shell."""
    state, line = session.state, session.input_line(view)
    is_at_known_shell = bool(state.context) and state.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE)
    # Any line may have been a `cd` in a shell that we do not know.
    moment = state.entries, line.at_shell, is_at_known_shell
    if not line.at_shell:
        return *moment, view.group
    if is_at_known_shell and (state.in_own_shell or line.is_empty):  # it cannot go unnoticed, or is asked
        return moment
    # When a connection drops, the only sign may be that the shell before it draws its prompt.
    screen = session.console.screen
    above = "".join(screen.lines()[: screen.cursor[1]]) + view.line
    # A prompt may be drawn again with another time, or to fit another width.
    return *moment, _lasting_text(above).removesuffix(_lasting_text(line.text))[-_COMPARED_CHARACTERS:]


def _lasting_text(shown: str) -> str:
    return "".join(_LETTER_OR_SIGN.findall(shown))


def _relay(session: Session, view: View, keys: str) -> Relay | None:
    """What takes the keys from this machine's terminal to another host."""
    if not (job := view.job):
        return None
    if job.takes_keys_away:
        return Relay(job.line_editing)
    if session.is_remote or not (job.is_relay and view.group):
        return None
    before_enter = keys[: max(keys.rfind("\r"), keys.rfind("\n"), 0)]
    return relay_in_tmux(view.group, may_switch=bool(_MAY_SWITCH_PANES.search(before_enter)))


def _answer_the_client(keys: str, view: View, relay: Relay) -> bool:
    """Whether keys only answer a question of ssh's own, which it asks in line mode as it logs in."""
    if relay.line_editing or len(keys.splitlines()) > 1:
        return False
    is_login = asks_for_password(view) or prompt_kind(view.line) == "login"
    return is_login or bool(_HOST_KEY_QUESTION.search(view.line))


def _is_in_far_unknown_shell(session: Session, view: View) -> bool:
    """Whether a remote session is at, or in a program of, a shell that any earlier line may have led to."""
    state = session.state
    if not session.is_remote or state.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE):
        return False
    if not state.context:
        return bool(state.entries)
    return session.input_line(view).at_shell or bool(state.run and state.last_line)


def _lines_before(session: Session, view: View, keys: str) -> list[str]:
    """The command lines that may start ssh before the keys are read, where the kernel cannot tell."""
    state, run, line = session.state, session.runs.current, session.input_line(view)
    left, entered = line.after(keys)
    lines = [each.text for each in (entered[:-1] if left.is_empty else entered) if line.at_shell]
    if state.phase is not Phase.AT_PROMPT and (session.is_remote or view.reading is False):
        lines += [run.command if run else session.scheduler.outer_line() or "", state.last_line or ""]
    return lines
