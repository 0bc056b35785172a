"""Our own regular expressions mean the same in every Python that we support."""

import re
from pathlib import Path

import ttyhelm


def test_no_group_is_repeated_possessively():
    """Debian 12's Python 3.11.2 ends `(?:...)*+` in the wrong place. `(?>(?:...)*)` is right there too."""
    sources = Path(ttyhelm.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", path.read_text())
    ] == []
