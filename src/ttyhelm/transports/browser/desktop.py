"""Finds the caller's browser, and says what to do with no screen to show it on."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadConfig, NotFound

_PROGRAMS = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome")
_MAC_APPS = ("Google Chrome", "Chromium")

# From version 136 on, Chrome opens no debugging port on its usual profile.
DEBUGGING_FLAGS = "--remote-debugging-port=9222 --user-data-dir=NEW_FOLDER"
WITH_NO_DISPLAY = (
    f"sign in on a desktop, in a browser started with {DEBUGGING_FLAGS}; forward that port here, "
    "and run " + step("login_by_cdp")
)


def find_browser(setting: str | None, env: Mapping[str, str]) -> str:
    path = env.get("PATH", os.defpath)
    if setting:
        if found := shutil.which(Path(setting).expanduser(), path=path):
            return found
        raise BadConfig(f"the browser {setting!r} is not a program", "correct `browser` in config.toml")
    folders = "/Applications", Path(env.get("HOME", "/"), "Applications")
    apps = [f"{folder}/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS for folder in folders]
    for candidate in *_PROGRAMS, *apps:
        if found := shutil.which(candidate, path=path):
            return found
    raise NotFound("neither Chrome nor Chromium was found", "install one, or set `browser` in config.toml")
