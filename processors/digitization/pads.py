"""Spreading avalanches over the pads of their chambers."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import group, number_keys, stable_order
from processors.digitization.avalanches import CHARGE, TIME, U, V

# An avalanche's place is tabulated in this many steps from the pad's centre to its edge.
TABLE_STEPS = 64
# A pad's columns.
SOURCE, DX, DY = range(3)


def pad_share(u: np.ndarray, v: np.ndarray, pads: np.ndarray, pitch: float, dead_gap: float, d: float) -> np.ndarray:
    """share[u, v, i, j]: the part of a charge at (u, v) and depth d that is induced on pad (pads[i], pads[j])."""
    edges = pads[:, None] * pitch + np.array([-1, 1]) * (pitch - dead_gap) / 2
    x, y = (edges.T[:, None] - u[:, None]).reshape(-1, 1), (edges.T[:, None] - v[:, None]).ravel()
    corner = np.arctan(x * y / (d * np.sqrt(d * d + x * x + y * y))).reshape(2, len(x) // 2, 2, len(y) // 2)
    share = (corner[1, :, 1] - corner[0, :, 1] - corner[1, :, 0] + corner[0, :, 0]) / (2 * np.pi)
    return share.reshape(len(u), len(pads), len(v), len(pads)).transpose(0, 2, 1, 3)


@lru_cache(maxsize=4)
def share_table(cell_size: float, reach: int, pitch: float, dead_gap: float, d: float) -> np.ndarray:
    """The shares for avalanches in one quadrant of a pad; the others are its mirror images."""
    places = (np.arange(TABLE_STEPS) + 0.5) * cell_size / 2 / TABLE_STEPS
    return pad_share(places, places, np.arange(-reach, reach + 1), pitch, dead_gap, d).astype(np.float32, "C")


class Chambers(NamedTuple):
    """The simulated hits."""

    offsets: np.ndarray  # per event
    chamber: np.ndarray  # the cell ID without x and y
    x: np.ndarray
    y: np.ndarray
    avalanche_offsets: np.ndarray


class Plane(NamedTuple):
    """One chamber's pads, all zero between chambers."""

    charge: np.ndarray
    largest: np.ndarray  # contribution to the charge
    source: np.ndarray  # the simulated hit that gave it


class Pads(NamedTuple):
    offsets: np.ndarray  # per event
    cell: np.ndarray  # SOURCE, and DX and DY from its cell
    charge: np.ndarray
    time: np.ndarray


@kernel
def _by_time(hits: np.ndarray, chambers: Chambers, avalanches: np.ndarray) -> np.ndarray:
    """These hits' avalanches as rows of (hit, avalanche), earliest first."""
    size = 0
    for hit in hits:
        size += chambers.avalanche_offsets[hit + 1] - chambers.avalanche_offsets[hit]
    pairs, times, size = np.empty((2 * size, 2), np.int64), np.empty(size), 0
    for hit in hits:
        for avalanche in range(chambers.avalanche_offsets[hit], chambers.avalanche_offsets[hit + 1]):
            pairs[size, 0], pairs[size, 1], times[size] = hit, avalanche, avalanches[avalanche, TIME]
            size += 1
    for place, row in enumerate(stable_order(times)):
        pairs[size + place, 0], pairs[size + place, 1] = pairs[row, 0], pairs[row, 1]
    return pairs[size:]


@kernel
def _fire_chamber(
    hits: np.ndarray,
    chambers: Chambers,
    avalanches: np.ndarray,
    shares: np.ndarray,
    steps_per_mm: float,
    threshold: float,
    plane: Plane,
    pads: Pads,
    size: int,
) -> int:
    """Append the chamber's pads that pass the threshold. A pad's time is when its charge did so."""
    charge, largest, source = plane
    window, first, side = shares.shape[2], size, charge.shape[0]
    # The plane wraps around, and is wider than any chamber.
    wrap, pairs = side - 1, _by_time(hits, chambers, avalanches)
    for pair in range(len(pairs)):
        hit, avalanche = pairs[pair, 0], pairs[pair, 1]
        u, v, total = avalanches[avalanche, U], avalanches[avalanche, V], np.float32(avalanches[avalanche, CHARGE])
        at_u = min(int(abs(u) * steps_per_mm), TABLE_STEPS - 1)
        at_v = min(int(abs(v) * steps_per_mm), TABLE_STEPS - 1)
        mirror_x, mirror_y = (1 if u >= 0 else -1), (1 if v >= 0 else -1)
        cell_x, cell_y = chambers.x[hit], chambers.y[hit]
        for i in range(window):
            x = np.uint64((cell_x + mirror_x * (i - window // 2)) & wrap)
            for j in range(window):
                y = np.uint64((cell_y + mirror_y * (j - window // 2)) & wrap)
                induced, before = total * shares[at_u, at_v, i, j], charge[x, y]
                charge[x, y] = before + induced
                if induced > largest[x, y]:
                    largest[x, y], source[x, y] = induced, hit
                if before < threshold <= before + induced:
                    pads.cell[size, DX], pads.cell[size, DY], pads.time[size] = x, y, avalanches[avalanche, TIME]
                    size += 1
    for pad in range(first, size):
        x, y = pads.cell[pad, DX], pads.cell[pad, DY]
        hit = pads.cell[pad, SOURCE] = source[x, y]
        pads.cell[pad, DX] = ((x - chambers.x[hit] + side // 2) & wrap) - side // 2
        pads.cell[pad, DY] = ((y - chambers.y[hit] + side // 2) & wrap) - side // 2
        pads.charge[pad] = charge[x, y]
    for hit in hits:
        cell_x, cell_y = chambers.x[hit] - window // 2, chambers.y[hit] - window // 2
        for i in range(window):
            for j in range(window):
                x, y = np.uint64((cell_x + i) & wrap), np.uint64((cell_y + j) & wrap)
                charge[x, y] = largest[x, y] = 0.0
    return size


@kernel
def fire_pads(
    chambers: Chambers,
    avalanches: np.ndarray,
    shares: np.ndarray,
    steps_per_mm: float,
    threshold: float,
    plane: Plane,
    pads: Pads,
) -> bool:
    """Fill `pads`, or return False if they have too little room."""
    size = pads.offsets[0] = 0
    for event in range(len(chambers.offsets) - 1):
        first, last = chambers.offsets[event], chambers.offsets[event + 1]
        numbers, _, count = number_keys(chambers.chamber[first:last])
        offsets, members = group(numbers, count)
        for i in range(len(members)):
            members[i] += first
        for chamber in range(count):
            hits = members[offsets[chamber] : offsets[chamber + 1]]
            if size + len(hits) * shares.shape[2] ** 2 > len(pads.time):
                return False
            size = _fire_chamber(hits, chambers, avalanches, shares, steps_per_mm, threshold, plane, pads, size)
        pads.offsets[event + 1] = size
    return True
