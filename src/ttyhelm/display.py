"""Whether a caller has a screen for a window. The client and the daemon must agree on that."""

import sys
from collections.abc import Mapping


def can_show_window(env: Mapping[str, str]) -> bool:
    if sys.platform == "darwin":
        return not env.get("SSH_CONNECTION")
    return bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))
