"""A length of time on the command line."""

import re

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PIECE = r"(\d{1,9}(?:\.\d+)?)([smhd])"


def parse_duration(text: str) -> float:
    """The seconds in `90s`, `1h30m` or `7d`. It serves as an option's `type`."""
    if not re.fullmatch(f"({_PIECE})+", text):
        raise click.BadParameter(f"{text!r} is not a time such as 90s, 30m, 8h or 7d")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PIECE, text))


def parse_seconds(text: str | float) -> float:
    """As `parse_duration`, but a bare number will do, for an option that counts seconds."""
    try:
        seconds = float(text)
    except ValueError:
        return parse_duration(str(text))
    if seconds < 0:
        raise click.BadParameter(f"{text} seconds is less than 0")
    return seconds
