"""Running a model's commands so that they can change only the workspace.

`boundary` says which paths are in reach, and `protection` which of those stay read-only. `toolchains` adds
what may be read elsewhere, and `credentials` takes away what is secret. A `Sandbox` has the system enforce
all that, and `execution` runs one pipeline in it, within limits. `git` and `history` keep
stored secrets out of git's output, and `janitor` cleans up if we are killed.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home
from ttyhelm.sandbox.base import Launch, Sandbox, SandboxFailed
from ttyhelm.sandbox.boundary import Boundary, check_workspace
from ttyhelm.sandbox.bubblewrap import Bubblewrap
from ttyhelm.sandbox.execution import execute
from ttyhelm.sandbox.seatbelt import Seatbelt

__all__ = ["Sandbox", "check_workspace", "find_sandbox"]

_PROBE_S = 20.0


def find_sandbox(
    workspace: Path, home: Home, on_missing: Callable[[str], object] = lambda reason: None
) -> Sandbox | None:
    """This machine's sandbox, once it has run a command. If there is none, `on_missing` is told why."""
    settings = SettingsFile(home.config_file).current().sandbox
    boundary = Boundary(workspace, home)
    try:
        sandbox = Seatbelt() if sys.platform == "darwin" else Bubblewrap(boundary.workspace)
        probe = execute(sandbox, [Launch(["true"], boundary, settings, boundary.workspace)], _PROBE_S)
    except SandboxFailed as error:
        on_missing(str(error))
        return None
    if probe.exit_codes != [0]:
        on_missing(f"{sandbox.name} cannot run `true`: {probe.stopped_by or probe.stderr.text().strip()}")
        return None
    return sandbox
