"""The page, and passing the keyboard between an agent and a human."""

from typing import Literal

from ttyhelm.api.advice import step
from ttyhelm.api.record import Record, Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import AfterTakeover, Status

ASK_TIMEOUT_S = 600.0
HOW_TO_WATCH = "nobody is watching: a person opens the page with " + step("open_page")


class PageInfo(Record):
    """The page's addresses: a lasting one, and one that works once."""

    url: str
    url_for_once: str  # for a browser that we open, whose history then holds nothing of use


class Answer(AfterTakeover):
    """Where an ask stands, with the person's note once they have handed back."""

    state: Literal["done", "running", "ended"]  # done: the human has handed back
    note: str
    reason: str | None = None  # for `ended`: the command that it was about ended before anybody came
    watched: bool  # a page was open when the waiting ended


class ServePage(Request[PageInfo]):
    """Serves the page, if that is not being done already."""

    port: int | None = None  # None is the usual one if that is free
    env: dict[str, str]


class AskHuman(SessionRequest[Answer]):
    """Asks a person to do something at the keyboard, and waits for the hand-back."""

    message: str
    id: str | None = None  # the caller's choice. Sent again after a restart, the request finds its ask.
    timeout: float | None = ASK_TIMEOUT_S
    unwatched_timeout: float | None = None  # a shorter wait, for when no page is open by then


class TakeKeyboard(SessionRequest[None]):
    """Pins the keyboard to a person until they hand it back."""


class HandBack(SessionRequest[None]):
    """Gives the keyboard back to agents, with a note."""

    note: str = ""
    ask: str | None = None  # the one that it answers; None is all that are open


class OpenSession(SessionRequest[Status]):
    """A start that names no directory, environment or program. With no name, a free one is chosen."""

    workspace: str
    like: str | None = None
    cols: int
    rows: int


class Watch(SessionRequest[None]):
    """Shows a session in the page.

    DATA frames from the viewer are keys. Those to it are `o` and output, or `r`, a size and a repaint.
    A notice says why keys were not typed. `{"resume": true}` says that the person has seen that a password
    prompt has ended. It goes the way of the keys, so that none can overtake it.
    """

    id: str  # the name may have gone to another session, which must not get keys meant for this one


class FollowPageState(Request[None]):
    """Streams the page's state.

    Each DATA frame is JSON: for each part, the items that have changed, or null for those that went.
    """
