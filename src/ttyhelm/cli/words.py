"""Finds where our own words end on a command line, and those of the user's command begin. Needs no click."""

from collections.abc import Callable, Sequence


def split_command(
    args: Sequence[str], takes_value: Callable[[str], bool], *, operands: int = 0
) -> tuple[list[str], list[str]]:
    """Gives our options with that many operands, and the rest, which starts with `--` or the command.

    Nothing in the rest is looked at, so no word of a command can be taken for an option of ours.
    """
    is_value = False
    for index, word in enumerate(args):
        is_operand = not is_value and not word.startswith("-")
        if word == "--" or (is_operand and not operands):
            return list(args[:index]), list(args[index:])
        operands -= is_operand
        is_value = not is_value and not is_operand and _needs_next_word(word, takes_value)
    return list(args), []


def command_in(rest: list[str]) -> list[str]:
    """Drops the `--` before a command. Any later one is the command's."""
    return rest[1:] if rest[:1] == ["--"] else rest


def _needs_next_word(option: str, takes_value: Callable[[str], bool]) -> bool:
    if option.startswith("--"):
        return takes_value(option)
    for place, letter in enumerate(option[1:], 2):  # as in -ns NAME, or -sNAME
        if takes_value(f"-{letter}"):
            return place == len(option)
    return False
