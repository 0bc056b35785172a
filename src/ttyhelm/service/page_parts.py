"""What the page shows besides terminals: named parts, each a set of items by key.

To add a part, decorate a function with `@part`, and call `PageState.changed` when its items may differ.
Parts are also read again shortly after any session's output.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ttyhelm.service.call import Call

Part = Callable[[Call], Mapping[str, Any]]
PARTS: dict[str, Part] = {}


def part(function: Part) -> Part:
    """Registers a part under the function's name. It must return new objects, so that changes are seen."""
    PARTS[function.__name__] = function
    return function
