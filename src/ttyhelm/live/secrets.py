"""Masks secrets that come back as output, as they do when the terminal echoes."""

from collections.abc import Callable

MASK = b"********"
SHORTEST_MASKED = 3  # of what was not declared a secret: masking each `y` would garble the output


class SecretMask:
    """A filter that replaces each secret in a stream, wherever the stream is cut."""

    def __init__(self, on_masked: Callable[[], None]) -> None:
        self._on_masked = on_masked
        self.secrets: list[bytes] = []
        self.held = b""  # could be the start of a secret

    def feed(self, data: bytes) -> bytes:
        data = self.held + data
        for secret in self.secrets:
            if secret in data:
                data = data.replace(secret, MASK)
                self._on_masked()
        cut = min((_start_of_partial(data, secret) for secret in self.secrets), default=len(data))
        self.held = data[cut:]
        return data[:cut]

    def release(self) -> bytes:
        held, self.held = self.held, b""
        return held


def _start_of_partial(data: bytes, secret: bytes) -> int:
    starts = range(max(0, len(data) - len(secret) + 1), len(data))
    return next((start for start in starts if secret.startswith(data[start:])), len(data))
