"""Finds the user's own config and daemon for a server that its client started with few variables."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from ttyhelm.paths import XDG_VARIABLES, recorded_folders

_VARIABLES = ("WT_HOME", *XDG_VARIABLES)


def adopt_user_folders() -> bool:
    """Sets the variables that the user's shell has. False if nothing is known of that shell yet.

    They come from the client or what started it, else from the last `wt` command that the user ran.
    """
    if "WT_HOME" in os.environ or any(map(os.environ.get, XDG_VARIABLES)):
        return True
    found = _inherited() or recorded_folders()
    os.environ.update(found or {})
    return found is not None


def _inherited() -> dict[str, str]:
    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error, OSError, SystemError):  # macOS hides some, and fails on others
            env = ancestor.environ()
            if env.get("HOME", str(Path.home())) != str(Path.home()):
                break  # another home was chosen on purpose
            if found := {name: env[name] for name in _VARIABLES if env.get(name)}:
                return found
    return {}
