"""The shapes of fragments, and which fragments are near which."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.detector.hits import Hits
from processors.flow.clusters import Members

SAMPLES = 8
NEIGHBOURS = 8


class Shapes(NamedTuple):
    offsets: np.ndarray  # per event
    members: Members
    calorimeter: np.ndarray
    energy: np.ndarray
    centre: np.ndarray
    axis: np.ndarray  # the principal one, pointing outwards
    length: np.ndarray  # RMS along the axis
    width: np.ndarray  # RMS across it
    start: np.ndarray  # the innermost hit
    end: np.ndarray  # the outermost
    samples: np.ndarray  # (fragments, 3, SAMPLES): some of its hits, which stand for all in `gap_between`


@kernel
def _find_axis(hits: Hits, rows: np.ndarray, shapes: Shapes, fragment: int) -> None:
    cx, cy, cz = shapes.centre[fragment, 0], shapes.centre[fragment, 1], shapes.centre[fragment, 2]
    total = xx = yy = zz = xy = xz = yz = 0.0
    for hit in rows:
        x, y, z = hits.position[hit, 0] - cx, hits.position[hit, 1] - cy, hits.position[hit, 2] - cz
        w = hits.energy[hit] + 1e-9
        total, xx, yy, zz = total + w, xx + w * x * x, yy + w * y * y, zz + w * z * z
        xy, xz, yz = xy + w * x * y, xz + w * x * z, yz + w * y * z
    # Power iteration from the line of flight, which a fragment without extent keeps.
    x, y, z, spread = cx + 1e-3, cy + 0.0, cz + 0.0, 0.0
    for _ in range(7):
        norm = math.sqrt(x * x + y * y + z * z)
        ux, uy, uz = x / norm, y / norm, z / norm
        x, y, z = xx * ux + xy * uy + xz * uz, xy * ux + yy * uy + yz * uz, xz * ux + yz * uy + zz * uz
        spread = max(x * ux + y * uy + z * uz, 0.0)
        x, y, z = x + total * ux, y + total * uy, z + total * uz
    shapes.axis[fragment, 0], shapes.axis[fragment, 1], shapes.axis[fragment, 2] = ux, uy, uz
    shapes.length[fragment] = math.sqrt(spread / total)
    shapes.width[fragment] = math.sqrt(max(xx + yy + zz - spread, 0.0) / total)


@kernel
def _measure(hits: Hits, shapes: Shapes) -> None:
    for fragment in range(len(shapes.energy)):
        rows = shapes.members.hits[shapes.members.offsets[fragment] : shapes.members.offsets[fragment + 1]]
        start = end = rows[0]
        total = x = y = z = 0.0
        for hit in rows:
            start = hit if hits.depth[hit] < hits.depth[start] else start
            end = hit if hits.depth[hit] >= hits.depth[end] else end
            w = hits.energy[hit] + 1e-9
            total, x, y, z = (
                total + w,
                x + w * hits.position[hit, 0],
                y + w * hits.position[hit, 1],
                z + w * hits.position[hit, 2],
            )
        shapes.calorimeter[fragment], shapes.energy[fragment] = hits.calorimeter[start], total
        shapes.centre[fragment, 0], shapes.centre[fragment, 1], shapes.centre[fragment, 2] = (
            x / total,
            y / total,
            z / total,
        )
        shapes.start[fragment], shapes.end[fragment] = start, end
        _find_axis(hits, rows, shapes, fragment)
        for sample in range(SAMPLES):
            hit = (
                start
                if sample == 0
                else end
                if sample == 1
                else rows[(2 * sample - 3) * len(rows) // (2 * SAMPLES - 4)]
            )
            for axis in range(3):
                shapes.samples[fragment, axis, sample] = hits.position[hit, axis]


def measure_shapes(hits: Hits, offsets: np.ndarray, members: Members) -> Shapes:
    """Every fragment must have a hit."""
    count = offsets[-1]
    floats = {"energy": (), "centre": (3,), "axis": (3,), "length": (), "width": (), "samples": (3, SAMPLES)}
    tables = {name: np.empty((count, *shape), np.float32) for name, shape in floats.items()}
    indices = {name: np.empty(count, np.int64) for name in ("calorimeter", "start", "end")}
    shapes = Shapes(np.array(offsets), members, **tables, **indices)
    _measure(hits, shapes)
    return shapes


@kernel
def gap_between(samples: np.ndarray, one: int, other: int) -> float:
    least = np.float32(np.inf)
    for i in range(SAMPLES):
        for j in range(SAMPLES):
            x, y = samples[one, 0, i] - samples[other, 0, j], samples[one, 1, i] - samples[other, 1, j]
            z = samples[one, 2, i] - samples[other, 2, j]
            least = min(least, x * x + y * y + z * z)
    return math.sqrt(least)


@kernel
def insert_sorted(costs: np.ndarray, items: np.ndarray, row: int, cost: float, item: int) -> None:
    """Keep the cheapest items of a row in rising order; the new one must beat the last."""
    place = len(costs) - 1
    while place and costs[place - 1] > cost:
        costs[place], items[row, place], place = costs[place - 1], items[row, place - 1], place - 1
    costs[place], items[row, place] = cost, item


@kernel
def _pair_costs(table: np.ndarray, one: int, first: int, max_distance: float, costs: np.ndarray) -> None:
    """Showers are long, so distance along the line of flight counts less; and an energetic fragment is more likely
    to be a relative. `table` has the rows x, y, z and that pull."""
    x, y, z = table[0, one], table[1, one], table[2, one]
    xs, ys, zs, pulls = table[0, first:], table[1, first:], table[2, first:], table[3, first:]
    discount, limit = np.float32(0.85 / (x * x + y * y + z * z + 1.0)), np.float32(max_distance**2)
    for i in range(len(costs)):
        dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
        along = dx * x + dy * y + dz * z
        squared = dx * dx + dy * dy + dz * dz - discount * along * along
        costs[i] = squared * pulls[i] if squared < limit else np.float32(np.inf)
    costs[one - first] = np.inf


@kernel
def _nearest(offsets: np.ndarray, table: np.ndarray, max_distance: float, neighbours: np.ndarray) -> None:
    least = np.empty(NEIGHBOURS)
    for event in range(len(offsets) - 1):
        first, count = offsets[event], offsets[event + 1] - offsets[event]
        costs = np.empty(count, np.float32)
        for one in range(first, first + count):
            _pair_costs(table, one, first, max_distance, costs)
            # The last fragment's neighbours are often this one's too, and bound the search.
            bound = 0.0 if one > first and neighbours[one - 1, NEIGHBOURS - 1] >= 0 else np.inf
            for k in range(NEIGHBOURS):
                least[k], other = np.inf, neighbours[one - 1, k]
                bound = bound if bound == np.inf else max(bound, costs[(one - 1 if other == one else other) - first])
            for i in range(count):
                if costs[i] <= bound and costs[i] < least[NEIGHBOURS - 1]:
                    insert_sorted(least, neighbours, one, costs[i], first + i)


def nearest_fragments(shapes: Shapes, max_distance: float) -> np.ndarray:
    """Each fragment's NEIGHBOURS, nearest first, padded with -1."""
    neighbours = np.full((len(shapes.energy), NEIGHBOURS), -1)
    table = np.ascontiguousarray([*shapes.centre.T, 1 / np.sqrt(np.float32(0.1) + shapes.energy)])
    _nearest(shapes.offsets, table, max_distance, neighbours)
    return neighbours
