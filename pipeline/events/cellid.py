"""DD4hep cell IDs: named bit fields in 64 bits."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import InputError, suggestion


class BitField(NamedTuple):
    offset: int
    width: int
    signed: bool

    @property
    def mask(self) -> np.uint64:
        return np.uint64((2**self.width - 1) << self.offset)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.uint64) << np.uint64(self.offset)) & self.mask

    def decode(self, cell_ids: np.ndarray) -> np.ndarray:
        # Up to the top and back down again, so that a signed field keeps its sign.
        raised = cell_ids << np.uint64(64 - self.offset - self.width)
        if self.signed:
            return raised.view(np.int64) >> (64 - self.width)
        return (raised >> np.uint64(64 - self.width)).view(np.int64)


@cache
def parse_encoding(encoding: str) -> dict[str, BitField]:
    """Items are `name:width` or `name:offset:width`; a negative width means signed."""
    fields, offset = {}, 0
    for item in encoding.split(","):
        name, *numbers = item.strip().split(":")
        try:
            offset, width = map(int, numbers if len(numbers) == 2 else [str(offset), *numbers])
        except ValueError:
            raise InputError(f"the cell encoding '{encoding}' has a malformed item '{item}'") from None
        if offset < 0 or width == 0 or offset + abs(width) > 64:
            raise InputError(f"'{item}' in the cell encoding '{encoding}' does not fit in 64 bits")
        fields[name] = BitField(offset, abs(width), width < 0)
        offset += abs(width)
    return fields


def bit_field(encoding: str, name: str) -> BitField:
    fields = parse_encoding(encoding)
    if name not in fields:
        raise InputError(f"the cell encoding '{encoding}' has no field '{name}'; {suggestion(name, fields)}")
    return fields[name]
