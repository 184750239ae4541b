"""Where tracks meet: a parent and its daughters, or the two tracks of a neutral particle's decay."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.tables import full
from processors.tracking.helix import OMEGA, SLOPE, point_at


class Limits(NamedTuple):
    max_gap: float  # from a vertex to the nearest hit of each of its tracks
    max_miss: float  # between the two helices there


@kernel
def _closest_approach(one: np.ndarray, other: np.ndarray, limits: Limits) -> tuple[float, float, float]:
    """The distance between two helices near their points, and how far along each (in space) that is."""
    path = other_path = 0.0
    for _ in range(6):
        x, y, z, dx, dy, dz = point_at(one, path / math.hypot(1.0, one[SLOPE]))
        u, v, w, du, dv, dw = point_at(other, other_path / math.hypot(1.0, other[SLOPE]))
        along, other_along = (u - x) * dx + (v - y) * dy + (w - z) * dz, (u - x) * du + (v - y) * dv + (w - z) * dw
        # Damped, so that parallel tracks meet between their points and not at infinity.
        cos = 0.9995 * (dx * du + dy * dv + dz * dw)
        step, other_step = (along - cos * other_along) / (1 - cos**2), (cos * along - other_along) / (1 - cos**2)
        shrink = min(1.0, 0.5 / (abs(step * one[OMEGA]) + abs(other_step * other[OMEGA]) + 1e-9))
        path = min(max(path + shrink * step, -limits.max_gap), limits.max_gap)
        other_path = min(max(other_path + shrink * other_step, -limits.max_gap), limits.max_gap)
    return math.sqrt((u - x) ** 2 + (v - y) ** 2 + (w - z) ** 2), path, other_path


@kernel
def _apart(one: np.ndarray, other: np.ndarray) -> float:
    return math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


@kernel
def find_parents(
    offsets: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    momentum: np.ndarray,
    secondary: np.ndarray,
    limits: Limits,
) -> np.ndarray:
    """For each secondary, the harder track that ends where it starts, or -1."""
    parents = full(len(first), -1)
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            best = limits.max_miss
            for other in range(offsets[event], offsets[event + 1] if secondary[track] else 0):
                harder = momentum[other] > momentum[track] or (
                    not secondary[other] and momentum[other] > 0.9 * momentum[track]
                )
                if harder and _apart(last[other], first[track]) < 2 * limits.max_gap:
                    miss, after, before = _closest_approach(last[other], first[track], limits)
                    miss += max(-after - limits.max_miss, 0.0) + max(before - limits.max_miss, 0.0)
                    if miss < best:
                        best, parents[track] = miss, other
    return parents


@kernel
def find_pairs(
    offsets: np.ndarray, first: np.ndarray, free: np.ndarray, limits: Limits
) -> tuple[np.ndarray, np.ndarray]:
    """For each free track, the one of opposite charge that starts at the same place, or -1; and its path to there."""
    partners, paths = full(len(first), -1), np.empty(len(first))
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            best, paths[track] = limits.max_miss, 0.0
            for other in range(offsets[event], offsets[event + 1] if free[track] else 0):
                opposite = first[track, OMEGA] * first[other, OMEGA] < 0
                if free[other] and opposite and _apart(first[other], first[track]) < 2 * limits.max_gap:
                    miss, path, other_path = _closest_approach(first[track], first[other], limits)
                    miss += max(max(path, other_path) - limits.max_miss, 0.0)
                    if miss < best:
                        best, partners[track], paths[track] = miss, other, path / math.hypot(1.0, first[track, SLOPE])
    return partners, paths
