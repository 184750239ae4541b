"""What a steering file says about a plain table."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import pydantic

# A column's name, or several of which the first that exists is taken.
Names = Annotated[list[str], pydantic.BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]


class TableLayout(pydantic.BaseModel, extra="forbid", frozen=True):
    tree: str | None = None  # of a ROOT file that has several
    event: Names = []
    run: Names = []
    stream: bool = False  # events are found as bursts of rows in time
    time: Names = []
    window: pydantic.PositiveFloat = 2.0  # an event reaches this far to both sides of its peak, in the times' unit
    min_rows: int = pydantic.Field(7, ge=1)  # that a peak has within less than half the window


def pick(wanted: Sequence[str], names: Iterable[str]) -> str | None:
    """The first of `wanted` that exists, as it is written or in another case."""
    known = {name.casefold(): name for name in names} | {name: name for name in names}
    return next((known[key] for name in wanted for key in (name, name.casefold()) if key in known), None)
