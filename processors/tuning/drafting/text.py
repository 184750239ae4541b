"""A drafted description as YAML, in which each value that was not measured is marked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from processors.detector.content import as_text

_HEADER = """\
# Drafted by `makaira detector`. Units are mm, GeV, tesla and degrees; docs/detectors.md explains the keys.
# Every value was measured in the events, but for those marked CONFIRM.
"""
_BLOCKS = ("tracker", "calorimeters", "ecal", "hcal", "muon", "steering", "constants", "processors")


class Guess(NamedTuple):
    value: Any
    reason: str


def guesses(content: Any, path: str = "") -> Iterator[tuple[str, Guess]]:
    if isinstance(content, Guess):
        yield path.lstrip("."), content
    elif isinstance(content, dict | list):
        for key, value in content.items() if isinstance(content, dict) else enumerate(content):
            yield from guesses(value, f"{path}.{key}")


def _lines(content: dict[str, Any]) -> Iterator[str]:
    for key, value in content.items():
        if isinstance(value, Guess):
            yield f"{key}: {as_text(value.value)}   # CONFIRM: {value.reason}"
        elif key == "parts":
            yield "parts:"
            yield from (f"  {'  ' if row else '- '}{line}" for part in value for row, line in enumerate(_lines(part)))
        elif key in _BLOCKS or key.endswith("Digi"):
            yield f"{key}:"
            yield from (f"  {line}" for line in _lines(value))
        else:
            yield f"{key}: {as_text(value)}"


def as_yaml(content: dict[str, Any], left_out: list[str]) -> str:
    missing = "".join(f"# CONFIRM: left out is {as_text(' '.join(name.split()))}\n" for name in left_out)
    return _HEADER + missing + "".join(f"{line}\n" for line in _lines(content))
