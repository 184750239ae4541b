"""Connectors, after APRIL: every hit keeps one, to a hit further in."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.detector.hits import MM_PER_NS, Hits
from processors.flow.clustering.grid import cube_key, gather, make_grid

_SAME_LAYER = 1.0  # mm of depth
# The rows of a neighbourhood's table.
_X, _Y, _Z, _DEPTH, _TIME, _SQUARED = range(6)


class Rules(NamedTuple):
    """For one calorimeter; lengths are in mm."""

    reach: float  # the longest connector
    sideways: float  # the longest within a layer
    time_tolerance: float  # ns; infinite where times are not used
    length_power: int


@kernel
def _within_reach(table: np.ndarray, count: int, own: int, reach: float, close: np.ndarray) -> int:
    """Put the places of the hits around `own` into `close`. In two loops, since neither then has a branch."""
    x, y, z, found = table[_X, own], table[_Y, own], table[_Z, own], 0
    xs, ys, zs, squares = table[_X], table[_Y], table[_Z], table[_SQUARED]
    for i in range(count):
        squares[i] = (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2
    for i in range(count):
        close[found] = i
        found += (squares[i] < reach * reach) & (squares[i] > 0.0)
    return found


@kernel
def _choose(
    table: np.ndarray, rows: np.ndarray, trails: np.ndarray, own: int, close: np.ndarray, count: int, rules: Rules
) -> int:
    """The inner hit whose connector is shortest and best aligned with the flow of all connectors here.

    Failing that, it is a hit right beside it in its layer. A hit on a track's trail connects only to that trail.
    """
    x = y = z = 0.0
    inner, best, least, trail = 0, -1, rules.sideways**2, trails[rows[own]]
    latest = rules.time_tolerance + 3.0 * rules.reach / MM_PER_NS  # what is slower than c / 3 is no connector
    for place in range(count):
        i = close[place]
        deeper, squared = table[_DEPTH, own] - table[_DEPTH, i], table[_SQUARED, i]
        causal = abs(table[_TIME, own] - table[_TIME, i]) <= latest
        allowed = causal & ((trail < 0) | (trails[rows[i]] == trail))
        is_inner = deeper >= _SAME_LAYER
        weight = causal * (2.0 * is_inner - (deeper <= -_SAME_LAYER)) / squared
        x, y = x + weight * (table[_X, own] - table[_X, i]), y + weight * (table[_Y, own] - table[_Y, i])
        z += weight * (table[_Z, own] - table[_Z, i])
        close[inner] = i
        inner += is_inner & allowed
        if squared < least and allowed and (0.0 < deeper < _SAME_LAYER or (deeper == 0.0 and rows[i] < rows[own])):
            best, least = rows[i], squared
    least, norm = np.inf, x * x + y * y + z * z + 1e-12
    for place in range(inner):
        i = close[place]
        along = x * (table[_X, own] - table[_X, i]) + y * (table[_Y, own] - table[_Y, i])
        cost = 1.05 - (along + z * (table[_Z, own] - table[_Z, i])) / math.sqrt(table[_SQUARED, i] * norm)
        for _ in range(rules.length_power):
            cost *= table[_SQUARED, i]
        best, least = (rows[i], cost) if cost < least else (best, least)
    return best


@kernel
def connect(hits: Hits, trails: np.ndarray, rows: np.ndarray, rules: Rules, parents: np.ndarray) -> None:
    """Set the parent of each of these hits, or -1."""
    position, depth, time = hits.position, hits.depth, hits.time
    grid, table = make_grid(position, rows, rules.reach), np.empty((_SQUARED + 1, len(rows)), np.float32)
    near, close = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    for cube in range(len(grid.offsets) - 1):
        first = grid.rows[grid.offsets[cube]]
        count, start = gather(grid, cube_key(position, first, grid.size), near), 0
        for i in range(count):
            hit = near[i]
            table[_X, i], table[_Y, i], table[_Z, i] = position[hit, 0], position[hit, 1], position[hit, 2]
            table[_DEPTH, i], table[_TIME, i], start = depth[hit], time[hit], i if hit == first else start
        for own in range(start, start + grid.offsets[cube + 1] - grid.offsets[cube]):
            found = _within_reach(table, count, own, rules.reach, close)
            parents[near[own]] = _choose(table, near, trails, own, close, found, rules)
