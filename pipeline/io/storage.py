"""What the two ROOT containers, TTree and RNTuple, have in common, and where podio puts each column."""

from typing import Protocol

import numpy as np

from pipeline.events.model import DataType


class Storage(Protocol):
    """A category's top-level fields, each a list per entry, with a leaf for each member of the items."""

    entries: int

    def has(self, field: str, leaf: str) -> bool: ...

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        """Items per entry."""

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        """The items of these entries, flat. The leaf of a list of plain numbers is ''."""

    def sizes(self, fields: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Rising entry numbers from 0 to the end, and the fields' uncompressed bytes up to each."""


def field_of(name: str, kind: DataType, member: str = "") -> str:
    """The field that holds a member of a collection, or the collection's own."""
    if kind.is_subset:
        return f"{name}_objIdx"
    return f"_{name}_{member}" if member in kind.vectors or member in kind.relations else name


def place_of(name: str, kind: DataType, path: str) -> tuple[str, str]:
    """The field and leaf of a column."""
    member, _, rest = path.partition(".")
    if kind.is_user_data:
        return name, ""
    return field_of(name, kind, member), path if member in kind.members else rest
