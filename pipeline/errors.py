"""Failures that are shown as one message, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class MakairaError(Exception):
    """A failure while running."""

    exit_code = 1


class SteeringError(MakairaError):
    """The steering or the command line is wrong, so a retry cannot help."""

    exit_code = 2


class InputError(MakairaError):
    """An input file is damaged, or holds what cannot be processed."""


class EventError(InputError):
    """One event is bad. `position` is its place in the batch; the framework adds its name."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = int(position)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"known: {', '.join(sorted(by_lower_case.values())) or 'none'}"
