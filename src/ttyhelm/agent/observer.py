"""Whoever follows a turn as it goes."""

from typing import Any

from ttyhelm.agent.events import Call


class Observer:
    """This one shows nothing and asks nobody. Text from the model and from tools comes as it is."""

    is_person = False  # without one, nothing waits for one

    def text(self, piece: str) -> None: ...
    def calling(self, call: Call) -> None: ...
    def returned(self, call: Call, result: dict[str, Any]) -> None: ...
    def edited(self, diff: list[str]) -> None: ...
    def notice(self, text: str) -> None: ...

    async def decide(self, approval: str) -> bool:
        """Has a person approve or deny a held request, and says whether one did."""
        return False
