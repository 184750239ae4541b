"""What the two ROOT containers, TTree and RNTuple, have in common."""

from collections.abc import Collection
from typing import Protocol

import numpy as np


class Storage(Protocol):
    """A category's top-level fields, each a list per entry, with a leaf for each member of the items."""

    entries: int
    fields: dict[str, str]  # the C++ type of each

    def leaves(self, field: str) -> Collection[str]:
        """In the order of the C++ struct. The leaf of a list of plain numbers is ''."""

    def dtype(self, field: str, leaf: str) -> np.dtype | None:
        """With the shape of a fixed array; None for anything but numbers."""

    def member_type(self, struct: str, member: str) -> str:
        """The C++ type of a struct's member."""

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        """Items per entry."""

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        """The items of these entries, flat."""

    def has_strings(self, field: str) -> bool:
        """Whether any entry of a list of strings holds one."""

    def sizes(self, fields: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Rising entry numbers from 0 to the end, and the fields' uncompressed bytes up to each."""
