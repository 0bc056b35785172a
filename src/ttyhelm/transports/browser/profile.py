"""The browser's lasting profile on disk."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.errors import StorageFailed

START_PAGE = "start.html"
_CONTINUE_LAST_SESSION = 1

# These hold addresses and pages, and so any token in them. A sign-in needs none of them.
_RECORDS_OF_VISITS = (
    START_PAGE,
    "segmentation_platform",
    *(f"Default/{name}*" for name in ("Cache", "Code Cache", "Favicons", "History", "Session", "Top Sites")),
)


def remove_profile(profile: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(profile)
    except OSError as error:
        raise StorageFailed(f"cannot clear {profile}: {error.strerror}", "remove it yourself") from None


def prepare_profile(profile: Path) -> None:
    """Makes it private, and sets the browser's preferences."""
    preferences = profile / "Default/Preferences"
    try:
        profile.mkdir(mode=0o700, parents=True, exist_ok=True)
        profile.chmod(0o700)
        preferences.parent.mkdir(exist_ok=True)
        settings = {}
        with suppress(FileNotFoundError, ValueError):
            settings = json.loads(preferences.read_bytes())
        settings["credentials_enable_service"] = False  # no keychain would protect a saved password
        # Else session cookies are dropped when a person closes the last window.
        settings.setdefault("session", {})["restore_on_startup"] = _CONTINUE_LAST_SESSION
        preferences.write_text(json.dumps(settings))
    except OSError as error:
        raise StorageFailed(f"cannot create {profile}: {error.strerror}", "check its permissions") from None
    forget_visits(profile)  # else it would open again the tabs of a browser that crashed


def forget_visits(profile: Path) -> None:
    for path in (path for pattern in _RECORDS_OF_VISITS for path in profile.glob(pattern)):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
