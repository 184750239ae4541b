"""Finding nearby points through a hashed grid of cubes."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import NONE, group, number_keys, slot_of

_X, _Y = 1 << 42, 1 << 21


class Grid(NamedTuple):
    size: float
    table: np.ndarray  # from a cube's key to its number
    offsets: np.ndarray  # per cube
    rows: np.ndarray  # the points, cube by cube


@kernel
def cube_key(points: np.ndarray, row: int, size: float) -> int:
    x, y, z = points[row, 0] / size, points[row, 1] / size, points[row, 2] / size
    return math.floor(x) * _X + math.floor(y) * _Y + math.floor(z)


@kernel
def make_grid(points: np.ndarray, rows: np.ndarray, size: float) -> Grid:
    """A grid of these rows of `points`."""
    keys = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        keys[i] = cube_key(points, row, size)
    numbers, table, count = number_keys(keys)
    offsets, members = group(numbers, count)
    for i, member in enumerate(members):
        members[i] = rows[member]
    return Grid(size, table, offsets, members)


@kernel
def gather(grid: Grid, key: int, found: np.ndarray) -> int:
    """Put the rows in a cube and in its 26 neighbours into `found`, and return how many."""
    table, offsets, rows, count = grid.table, grid.offsets, grid.rows, 0
    for x in range(-1, 2):
        for y in range(-1, 2):
            for z in range(-1, 2):
                cube = table[slot_of(table, key + x * _X + y * _Y + z), 1]
                if cube != NONE:
                    for place in range(offsets[cube], offsets[cube + 1]):
                        found[count] = rows[place]
                        count += 1
    return count


@kernel
def distance_squared(points: np.ndarray, one: int, other: int) -> float:
    x, y = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
    return x * x + y * y + (points[one, 2] - points[other, 2]) ** 2
