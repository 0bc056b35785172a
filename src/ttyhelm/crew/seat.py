"""A seated member: watches its session, and notes when a turn is over and what the reply was."""

import asyncio
import math
import time
from collections.abc import Callable
from pathlib import Path

from ttyhelm.api.crew import Pane, TurnResult
from ttyhelm.api.errors import Error
from ttyhelm.crew import changes
from ttyhelm.crew.dialogs import Dialog
from ttyhelm.crew.git import off_loop
from ttyhelm.crew.placements import Placement, Placements
from ttyhelm.crew.replies import Inbox, ScreenReply, read_reply
from ttyhelm.crew.reports import QUERY_ANSWER, Reports
from ttyhelm.crew.roster import Member
from ttyhelm.crew.snapshot import PaneSnapshot, find_composer, shows_draft
from ttyhelm.crew.state import PaneHistory, Progress, Verdict, is_over, judge
from ttyhelm.crew.turns import Turn, TurnBook
from ttyhelm.live.session import Session

_TICK_S, _SLOW_TICK_S = 0.025, 0.5
_DOUBT_S = 30.0  # a member at work shows a spinner or a clock
_TALL_ROWS, _REDRAW_S, _REDRAWN_S = 1000, 10.0, 0.5


class Seat:
    """A member that runs in a pane: its session, its current state and its turns."""

    def __init__(
        self, session: Session, member: Member, directory: Path, placement: Placement, placements: Placements
    ) -> None:
        self.session, self.console, self.name = session, session.console, session.header.name
        self.member, self.placement, self._placements = member, placement, placements
        self.trees = placements.trees(placement)
        self.neighbours: Callable[[], list[changes.Neighbour]] = list
        self.book = TurnBook(directory, session.header.id, self.console.record)
        self.book.catch_up(session.ledger.turns)
        self.cut_off = last if (last := self.book.last) and last.state == "submitting" else None  # by a crash
        self.inbox = Inbox(directory / "hooks", member.hook)
        self.reports = Reports()
        self.typing = asyncio.Lock()  # one message, answer or cancellation at a time
        self.on_change: Callable[[], None] = lambda: None
        self.snapshot = PaneSnapshot([], 0, "")
        self.verdict = Verdict("unknown", "quiet")
        self.answered: Dialog | None = None
        self._changed_at = self._judged_at = time.monotonic()
        self._hooked_at = 0.0
        self._recall_reports()
        self._pass_on, self.console.on_output = self.console.on_output, self._read

    @property
    def still_for(self) -> float:
        """Of the text alone: titles and colours blink while nothing happens."""
        return time.monotonic() - max(self._changed_at, self.console.last_input)

    @property
    def steady_for(self) -> float:
        return time.monotonic() - self._judged_at

    def look(self) -> Verdict:
        if self.verdict.state == "exited":  # the screen has been closed
            return self.verdict
        snapshot, last = PaneSnapshot.of(self.console.screen), self.book.last
        if snapshot.lines != self.snapshot.lines:
            self._changed_at = time.monotonic()
        self.snapshot = snapshot
        verdict = Verdict("exited", "process")
        if not self.console.ending:
            self._drop_outdated_report()
            hooked = time.monotonic() - self._hooked_at < self.still_for
            history = PaneHistory(
                self.still_for, self.reports.state, hooked, last.message if last else "", self.answered
            )
            verdict = judge(self.member, snapshot, history)
        if verdict != self.verdict:
            self.verdict, self._judged_at = verdict, time.monotonic()
            self.on_change()
        self.verdict = verdict  # an equal dialog may have other text under it
        if turn := self.book.open:
            worked = turn.worked or self.works_on(turn)
            shared = turn.shared or self.session.keyboard.holder == "human"
            if (worked, shared) != (turn.worked, turn.shared):
                turn.worked, turn.shared = worked, shared
                self.book.save(turn)
        return verdict

    def works_on(self, turn: Turn) -> bool:
        shows_work = self.verdict.state in ("working", "blocked") and self.verdict.evidence != "quiet"
        return shows_work or self.reports.has_worked_since(turn.offset)

    def failure_since(self, offset: int, *, may_exit: bool = False) -> str | None:
        """Why the work that began at `offset` failed, if it did. Call it once the member has stopped."""
        if outcome := self.reports.outcome_since(offset):
            detail = f": {outcome.message}" if outcome.message else ""
            return f"the member reported an error{detail}" if outcome.failed else None
        if (ending := self.console.ending) and not may_exit:
            return f"the member ended during the turn: {ending.reason}"
        return None

    async def until(self, condition: Callable[[], object], deadline: float) -> bool:
        """Looks again with each output, and as time passes: quiet and hooks come with no output."""
        while True:
            self.look()
            if condition():
                return True
            if (self.console.ending and not self.book.open) or time.monotonic() >= deadline:
                return False
            await self._next_look(deadline)

    async def watch(self) -> None:
        """Until the session ends. A reply is taken at once, before anybody can start another turn."""
        while True:
            verdict = self.look()
            if turn := self.book.open:
                await self._finish_if_over(turn)
            # It may exit on a message that is not yet known to have been submitted.
            if verdict.state == "exited" and not self.typing.locked():
                return
            is_asleep = self.console.quiet_for > 2 * self.member.quiet and not self.console.ending
            if is_asleep and not self.book.open:
                await self.console.changed.wait()
            await self._next_look(math.inf)

    def pane(self, *, afresh: bool = True) -> Pane:
        verdict = self.look() if afresh else self.verdict
        state, evidence, dialog = verdict.state, verdict.evidence, verdict.dialog
        if state == "idle" and (self.book.open or ((last := self.book.last) and last.state == "submitting")):
            state = "working"
        highlighted = dialog.options[dialog.highlight] if dialog and dialog.highlight is not None else None
        return Pane(
            pane=self.name,
            member=self.member.id,
            label=self.member.label,
            accent=self.member.accent,
            workspace=self.session.header.workspace,
            cwd=self.placement.cwd,
            branch=self.placement.worktree.branch if self.placement.worktree else None,
            state=state,
            evidence=evidence,
            screen=self.snapshot.text,
            question=dialog.question if dialog else None,
            options=list(dialog.options) if dialog else [] if state == "blocked" else None,
            highlighted=highlighted,
        )

    def result(self, turn: Turn | None) -> TurnResult:
        result = TurnResult(**self.pane().as_dict(), submitted=bool(turn and turn.submitted))
        if turn:
            result.finished, result.cancelled, result.incomplete = (
                turn.finished,
                turn.cancelled,
                turn.incomplete,
            )
            result.reply, result.reply_source = turn.reply, turn.reply_source
            result.failed, result.reason = turn.state == "failed", turn.reason
            result.id, result.turn_state = turn.id, turn.state
            if turn.finished:
                result.changed_files = turn.changed_files
                result.notices = changes.notices(turn, self.neighbours()) or None
            if turn.state == "withdrawn" and turn is self.book.last and self.shows_draft(turn):
                result.reason = f"{turn.reason or 'it was not taken'}; a draft is still in the composer"
        return result

    async def record_files(self) -> tuple[str | None, str | None]:
        """The tree of the checkout's files, or else why there is none. A turn goes on without one."""
        try:
            return await off_loop(self.trees.record) if self.trees else None, None
        except Error as error:
            return None, str(error)

    def note_conversation(self) -> None:
        self._placements.note_conversation(self.placement, self.book, self.inbox)

    def latest_turn(self) -> Turn | None:
        """None if it was withdrawn and the member has worked since: somebody may have entered its draft."""
        last = self.book.last
        return (
            None
            if last and last.state == "withdrawn" and self.reports.has_worked_since(last.offset)
            else last
        )

    def shows_draft(self, turn: Turn) -> bool:
        return not self.console.ending and shows_draft(self.member, self.snapshot, turn.message)

    def above_composer(self) -> list[str]:
        composer = find_composer(self.member, self.snapshot)
        return self.snapshot.lines[: composer.row if composer else None]

    def _drop_outdated_report(self) -> None:
        """Stops believing `working` from a member that has long been still, if its next word may be lost."""
        if self.reports.state == "working" and self.session.state.entry_lost and self.still_for > _DOUBT_S:
            self.reports.forget()
            if turn := self.book.open:
                turn.incomplete = True

    async def _next_look(self, deadline: float) -> None:
        if self.console.quiet_for > 2 * self.member.quiet and not self.console.ending:
            await self.console.changed.wait(min(deadline, time.monotonic() + _SLOW_TICK_S))
        await asyncio.sleep(_TICK_S)

    async def _finish_if_over(self, turn: Turn) -> None:
        if self.verdict.state in ("working", "blocked") and self.verdict.evidence != "quiet":
            return
        is_unread = not (
            turn.worked or turn.cancelled or turn.shared or turn.as_command or self.console.ending
        )
        if is_unread and (composer := find_composer(self.member, self.snapshot)) and composer.draft:
            return
        _, reply = self.inbox.heard(turn.message)
        progress = Progress(
            verdict=self.verdict,
            steady_for=self.steady_for,
            still_for=self.still_for,
            worked=turn.worked,
            hook_is_due=bool(self.member.hook) and (self.reports.done or not self.reports.state),
            hook_replied=reply is not None,
            may_be_silent=turn.as_command or (turn.cancelled and self.console.has_responded()),
        )
        over = is_over(self.member, progress)
        if over is False or (over is None and not self._on_screen(turn).text):
            return
        failure = None
        if not turn.cancelled:
            ending = self.console.ending
            was_told_to_quit = turn.as_command and ending is not None and ending.exit_code == 0
            failure = self.failure_since(turn.offset, may_exit=reply is not None or was_told_to_quit)
        if reply is not None:
            turn.reply, turn.reply_source, self._hooked_at = reply, "hook", time.monotonic()
        elif not turn.cancelled:
            shown = self._on_screen(turn)
            if not shown.is_whole and self.console.screen.alt_screen and not self.console.ending:
                shown = await self._on_tall_screen(turn) or shown
            turn.reply, turn.reply_source = shown.text, "screen"
            turn.incomplete |= not shown.is_whole or self.verdict.state == "exited"
            if shown.error and not failure:
                failure = f"the member showed an error: {shown.error}"
        turn.before = []
        self.note_conversation()
        await self._find_changes(turn)
        if turn.cancelled:
            self.book.advance(turn, "killed")
        else:
            self.book.advance(turn, "failed" if failure else "done", failure)
        self.console.changed.notify()
        self.on_change()

    async def _find_changes(self, turn: Turn) -> None:
        if self.trees and turn.tree_before:
            try:
                turn.tree_after = await off_loop(self.trees.record)
                turn.changed_files = await off_loop(self.trees.changed, turn.tree_before, turn.tree_after)
            except Error as error:
                turn.changes_unknown = str(error)
        turn.ended_at = time.time()

    def conversation_rows(self) -> list[str]:
        """The scrollback, and the screen down to the composer."""
        return self.console.screen.history() + self.above_composer()

    def _on_screen(self, turn: Turn) -> ScreenReply:
        rows = self.conversation_rows()
        return read_reply(self.member, turn, rows, has_scrollback=not self.console.screen.alt_screen)

    async def _on_tall_screen(self, turn: Turn) -> ScreenReply | None:
        """An alternate screen has no scrollback, but its program draws as much as there is room for."""
        console, (cols, rows) = self.console, self.console.screen.size
        if self.session.keyboard.holder == "human" or not self.member.echo:
            return None

        async def redraw(height: int) -> bool:
            console.resize(cols, height)
            offset = console.offset
            return await self.until(
                lambda: (
                    console.ending
                    or (
                        console.offset > offset
                        and self.verdict.state == "idle"
                        and self.still_for > _REDRAWN_S
                    )
                ),
                time.monotonic() + _REDRAW_S,
            )

        found = self._on_screen(turn) if await redraw(_TALL_ROWS) else None
        if not console.ending and console.screen.size == (cols, _TALL_ROWS):
            await redraw(rows)
        return found if found and found.is_whole else None

    def _read(self, data: bytes) -> None:
        # Before the screen's answers: the last of those tells the member that no more will come.
        if self.reports.feed(data, self.console.offset):
            self.console.write(QUERY_ANSWER, is_answer=True)
        self._pass_on(data)

    def _recall_reports(self) -> None:
        output = self.session.journal.output
        for segment in output.segments[-2:]:
            for _, offset, data in output.timed(segment):
                self.reports.feed(data, offset)
