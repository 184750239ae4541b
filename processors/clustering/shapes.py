"""The shapes of fragments, and which fragments are near which."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.clustering.clusters import Members
from processors.detector.hits import Hits
from processors.tables import full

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
    shapes = Shapes(
        np.array(offsets),
        members,
        np.empty(count, np.int64),
        np.empty(count, np.float32),
        *(np.empty(shape, np.float32) for shape in ((count, 3), (count, 3), count, count)),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty((count, 3, SAMPLES), np.float32),
    )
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
def nearest_fragments(shapes: Shapes, max_distance: float) -> np.ndarray:
    """Each fragment's NEIGHBOURS, padded with -1. Showers are long, so distance along the line of flight counts
    less, and an energetic fragment is more likely to be a relative."""
    count, centre = len(shapes.energy), shapes.centre
    neighbours, costs, pull = (
        full(count * NEIGHBOURS, -1).reshape(count, NEIGHBOURS),
        np.empty(NEIGHBOURS),
        np.empty(count),
    )
    for fragment in range(count):
        pull[fragment] = 1.0 / math.sqrt(0.1 + shapes.energy[fragment])
    for event in range(len(shapes.offsets) - 1):
        for one in range(shapes.offsets[event], shapes.offsets[event + 1]):
            x, y, z = centre[one, 0], centre[one, 1], centre[one, 2]
            discount = 0.85 / (x * x + y * y + z * z + 1.0)
            for place in range(NEIGHBOURS):
                costs[place] = np.inf
            for other in range(shapes.offsets[event], shapes.offsets[event + 1]):
                dx, dy, dz = centre[other, 0] - x, centre[other, 1] - y, centre[other, 2] - z
                squared = dx * dx + dy * dy + dz * dz - discount * (dx * x + dy * y + dz * z) ** 2
                if squared * pull[other] < costs[NEIGHBOURS - 1] and squared < max_distance**2 and other != one:
                    insert_sorted(costs, neighbours, one, squared * pull[other], other)
    return neighbours
