"""Looking at a terminal."""

from typing import Annotated

from msgspec import Meta

from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import MAX_TEXT, Effect, Result, SessionName, brief, tool


class Screen(Result):
    screen: str
    cols: int
    rows: int
    cursor: list[int]
    alt_screen: bool = False
    title: str = ""
    scrollback: str | None = None
    highlighted: list[str] = []


@tool(Effect.READS, idempotent=True)
def terminal_snapshot(
    context: Context,
    session: SessionName = None,
    scrollback: Annotated[int, Meta(ge=0, description="Rows")] = 0,
) -> Screen:
    """See the screen as a person would."""
    seen = context.session(session).snapshot(scrollback=scrollback > 0)
    above = screen_text(seen.scrollback[-scrollback:]) if seen.scrollback else None
    return Screen(
        screen_text(seen.lines),
        seen.cols,
        seen.rows,
        seen.cursor,
        seen.alt_screen,
        brief(seen.title),
        above,
        seen.highlighted,
    )


def screen_text(lines: list[str]) -> str:
    text = "\n".join(lines).rstrip("\n")
    return text if len(text) <= MAX_TEXT else "[... the top is left out ...]\n" + text[-MAX_TEXT:]


TOOLS = [terminal_snapshot]
