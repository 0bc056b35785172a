"""Searching and paging what a run has printed."""

from typing import Annotated

from msgspec import Meta

from ttyhelm.api.errors import NotFound
from ttyhelm.api.requests import ReadOutput
from ttyhelm.api.results import RunState, caveats
from ttyhelm.client.jobs import list_jobs
from ttyhelm.client.search import Search
from ttyhelm.policy.caller import name_behind
from ttyhelm.tools.budget import DEFAULT_OUTPUT, MOST_OUTPUT, MaxOutput, rest_from, size, start_of
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import Effect, LineRange, Pattern, Result, SessionName, joined, tool

_MATCH_WIDTH = 400


class Lines(Result, kw_only=True):
    truncated: bool = False
    run: int
    session: str | None = None  # for a job, whose `run` counts in its own terminal
    state: RunState
    exit_code: int | None = None
    total_lines: int
    matches: int | None = None
    output: str = ""
    incomplete: bool = False


class _Page:
    """Takes rows until one does not fit."""

    def __init__(self, room: int) -> None:
        self._room = room
        self.rows: list[str] = []
        self.rest: int | None = None  # the number of the first line that is left out
        self.is_row_cut = False

    def add(self, number: int, row: str) -> None:
        if self.rest:
            return
        if (needed := size(row)) <= self._room:
            self.rows.append(row)
            self._room -= needed
        elif self.rows:
            self.rest = number
        else:
            self.rows, self.rest, self.is_row_cut = [start_of(row, self._room) + "…\n"], number + 1, True


@tool(Effect.READS, idempotent=True)
def terminal_output(
    call: Context,
    run: int | None = None,
    grep: Pattern = None,
    context: Annotated[int, Meta(ge=0)] = 2,
    lines: LineRange = None,
    job: str | None = None,
    session: SessionName = None,
    max_output: MaxOutput = DEFAULT_OUTPUT,
) -> Lines:
    """Search or page all that a run printed, by default the last."""
    if job is not None:
        if not (
            info := next((each for each in list_jobs(call.client) if each.job == job and each.run), None)
        ):
            raise NotFound(f"you have no job {job[:80]!r} that is a command", "job_list shows them")
        session, run = info.session, info.run
    page = _Page(min(max_output, MOST_OUTPUT))
    search = Search(page.add, grep, context, lines, _MATCH_WIDTH)
    result = call.session(session).collect(ReadOutput(session=session, run=run), search)
    remarks = caveats(result)
    if page.is_row_cut:
        remarks.append("this line is cut short: grep shows the part round a match")
    if page.rest and page.rest <= search.total_lines:
        remarks.append(rest_from(page.rest, search.last_wanted))
    return Lines(
        truncated=page.rest is not None,
        run=run or result.run,
        session=result.session if not run and name_behind(result.session) != result.session else None,
        state=result.state,
        exit_code=result.exit_code,
        total_lines=search.total_lines,
        matches=None if grep is None else search.matches,
        output="".join(page.rows),
        incomplete=result.incomplete,
        next=joined(*remarks),
    )


TOOLS = [terminal_output]
