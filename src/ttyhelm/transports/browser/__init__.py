"""Any xterm.js page as a terminal, through the user's own Chrome or Chromium."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttyhelm.transports.browser.browser import Browser

__all__ = ["Browser"]


def __getattr__(name: str) -> Any:
    """Playwright is slow to load, so it waits until someone asks for `Browser`."""
    if name != "Browser":
        raise AttributeError(name)
    from ttyhelm.transports.browser.browser import Browser

    return Browser
