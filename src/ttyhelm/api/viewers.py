"""The page, and passing the keyboard between an agent and a human."""

from typing import Literal

from ttyhelm.api.advice import step
from ttyhelm.api.record import Record, Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import AfterTakeover, Status

ASK_TIMEOUT_S = 600.0
HOW_TO_WATCH = "nobody is watching: a person opens the page with " + step("open_page")


class PageInfo(Record):
    url: str
    url_for_once: str  # for a browser that we open, whose history then holds nothing of use


class Answer(AfterTakeover):
    state: Literal["done", "running"]  # done: the human has handed back
    note: str
    watched: bool  # a page was open when the waiting ended


class ServePage(Request[PageInfo]):
    port: int | None = None  # None is the usual one if that is free
    env: dict[str, str]


class AskHuman(SessionRequest[Answer]):
    message: str
    id: str | None = None  # the caller's choice. Sent again after a restart, the request finds its ask.
    timeout: float | None = ASK_TIMEOUT_S
    unwatched_timeout: float | None = None  # a shorter wait, for when no page is open by then


class TakeKeyboard(SessionRequest[None]):
    """Keeps it for the human until it is handed back."""


class HandBack(SessionRequest[None]):
    note: str = ""


class OpenSession(SessionRequest[Status]):
    """A start that names no directory, environment or program. With no name, a free one is chosen."""

    workspace: str
    like: str | None = None
    cols: int
    rows: int


class Watch(SessionRequest[None]):
    """DATA frames from the viewer are keys. Those to it are `o` and output, or `r`, a size and a repaint."""

    id: str  # the name may have gone to another session, which must not get keys meant for this one


class FollowPageState(Request[None]):
    """Each DATA frame is JSON: for each part, the items that have changed, or null for those that went."""


class ExportHtml(SessionRequest[None]):
    """Streams the file as DATA frames."""
