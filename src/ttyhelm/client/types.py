"""Argument types that a session shares with the modules below it."""

import os
from collections.abc import Callable

OnProgress = Callable[[int, int], object]  # bytes so far, and in all
FilePath = str | os.PathLike[str]
