"""Where tracks meet: a parent and its daughters, or the two tracks of a neutral particle's decay."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import full
from processors.tracking.helix import OMEGA, SLOPE, circle_of, path_towards, point_at

_OVERSHOOT = 0.05  # either fit may have taken a few of the other's hits; their stretch counts this much as a miss
_CROWDED = 250.0  # mm; nearer to the IP all tracks are close together, so a miss counts for more


class Roles(NamedTuple):
    """For each track."""

    is_secondary: np.ndarray
    is_from_ip: np.ndarray
    ends_early: np.ndarray
    is_misfit: np.ndarray  # so its momentum may be far too high
    momentum: np.ndarray
    rank: np.ndarray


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
def _kink_miss(end: np.ndarray, start: np.ndarray, is_from_ip: bool, limits: Limits) -> float:
    """How far a track's start is from another's end, enlarged where a chance meeting is likely."""
    miss, after, before = _closest_approach(end, start, limits)
    miss += _OVERSHOOT * (max(-after, 0.0) + max(before, 0.0))
    miss *= max(1.0, _CROWDED / math.sqrt(end[0] ** 2 + end[1] ** 2 + end[2] ** 2 + 1.0))
    if is_from_ip:  # it can only be the same particle, flying on
        return 3.0 * miss if end[OMEGA] * start[OMEGA] > 0 and abs(end[SLOPE] - start[SLOPE]) < 0.1 else np.inf
    return miss


@kernel
def find_parents(offsets: np.ndarray, first: np.ndarray, last: np.ndarray, roles: Roles, limits: Limits) -> np.ndarray:
    """For each secondary, the track of higher rank, and not much softer, that ends where it starts, or -1."""
    parents, momentum = full(len(first), -1), roles.momentum
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            best = limits.max_miss
            for other in range(offsets[event], offsets[event + 1] if roles.is_secondary[track] else 0):
                is_hard_enough = momentum[other] > 0.9 * momentum[track] or roles.is_misfit[track]
                is_elder = roles.rank[other] > roles.rank[track] and is_hard_enough
                if is_elder and roles.ends_early[other] and _apart(last[other], first[track]) < 2 * limits.max_gap:
                    miss = _kink_miss(last[other], first[track], roles.is_from_ip[track], limits)
                    if miss < best:
                        best, parents[track] = miss, other
    return parents


@kernel
def _touching_point(one: np.ndarray, other: np.ndarray) -> tuple[float, float, float]:
    """As `_closest_approach`, for helices that set off side by side and bend apart, as those of a conversion do."""
    (x, y, radius), (u, v, other_radius) = circle_of(one), circle_of(other)
    path, other_path = path_towards(one, u, v), path_towards(other, x, y)
    (_, _, z, _, _, dz), (_, _, w, _, _, dw) = point_at(one, path), point_at(other, other_path)
    gap = math.hypot(x - u, y - v) - radius - other_radius
    return math.hypot(gap, (z - w) * math.sqrt(1.0 - dz * dw)), path, other_path


@kernel
def find_pairs(
    offsets: np.ndarray, first: np.ndarray, free: np.ndarray, is_parallel: bool, limits: Limits
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All pairs of free tracks of opposite charge that start at one place: their rows, paths to there, and miss."""
    room = 4 * len(first)  # far more than real vertices give
    rows, paths, misses, count = np.empty((room, 2), np.int64), np.empty((room, 2)), np.empty(room), 0
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            stop = count + 4
            for other in range(track + 1, offsets[event + 1] if free[track] else 0):
                opposite = first[track, OMEGA] * first[other, OMEGA] < 0
                if (
                    count < stop
                    and free[other]
                    and opposite
                    and _apart(first[other], first[track]) < 2 * limits.max_gap
                ):
                    if is_parallel:
                        miss, path, other_path = _touching_point(first[track], first[other])
                    else:
                        miss, path, other_path = _closest_approach(first[track], first[other], limits)
                        path /= math.hypot(1.0, first[track, SLOPE])
                        other_path /= math.hypot(1.0, first[other, SLOPE])
                    # Neither track has hits well before the vertex, or lacks them for long after it.
                    is_start = max(path, other_path) < 3 * limits.max_miss and min(path, other_path) > -limits.max_gap
                    if miss < limits.max_miss and is_start:
                        rows[count, 0], rows[count, 1], paths[count, 0], paths[count, 1] = (
                            track,
                            other,
                            path,
                            other_path,
                        )
                        misses[count], count = miss, count + 1
    return rows[:count], paths[:count], misses[:count]
