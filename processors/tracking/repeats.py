"""Tracks that measure one particle again: clones, and the later turns of a looper."""

import math

import numpy as np

from pipeline import kernel
from processors.common.tables import full
from processors.tracking.helix import OMEGA, SLOPE, X, Y, Z, circle_of, path_towards, point_at

_FLAT = 0.1  # scattering may turn a smaller slope around


@kernel
def _lies_on(helix: np.ndarray, state: np.ndarray, max_miss: float, max_angle: float) -> bool:
    path = path_towards(helix, state[X], state[Y])
    x, y, z, dx, dy, dz = point_at(helix, path)
    _, _, _, du, dv, dw = point_at(state, 0.0)
    allowed = max_miss + 0.5 * max_angle * abs(path) * math.hypot(1.0, helix[SLOPE])
    is_near = (x - state[X]) ** 2 + (y - state[Y]) ** 2 + (z - state[Z]) ** 2 * (1.0 - dz * dz) < allowed**2
    return is_near and (dx - du) ** 2 + (dy - dv) ** 2 + (dz - dw) ** 2 < max_angle**2


@kernel
def find_clones(
    offsets: np.ndarray, first: np.ndarray, last: np.ndarray, error: np.ndarray, max_miss: float, max_angle: float
) -> np.ndarray:
    """For each track, a better measured one on whose helix it both starts and ends, or -1."""
    originals = full(len(first), -1)
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            for other in range(offsets[event], offsets[event + 1]):
                is_better = error[other] < error[track] or (error[other] == error[track] and other < track)
                if is_better and abs(first[track, SLOPE] - first[other, SLOPE]) < 0.1:
                    # Its own direction is no surer than the angle by which its error bends it.
                    length = math.hypot(last[track, X] - first[track, X], last[track, Y] - first[track, Y])
                    angle = max_angle + 2.0 * error[track] * abs(first[track, OMEGA]) * length
                    starts_on_it = _lies_on(first[other], first[track], max_miss, angle)
                    ends_on_it = _lies_on(first[other], last[track], max_miss, angle)
                    if starts_on_it and (ends_on_it or _lies_on(last[other], last[track], max_miss, angle)):
                        originals[track] = other
    return originals


@kernel
def find_turns(
    offsets: np.ndarray, first: np.ndarray, loops: np.ndarray, secondary: np.ndarray, rank: np.ndarray, drift: float
) -> np.ndarray:
    """For each secondary, a looper of higher rank around the same axis, or -1.

    Track finding takes every arc to run outwards, so one that runs inwards has the opposite charge and slope.
    Scattering and loss of energy may move the axis and shrink the radius by the share `drift` of the radius.
    """
    loopers = full(len(first), -1)
    for event in range(len(offsets) - 1):
        for track in range(offsets[event], offsets[event + 1]):
            x, y, radius = circle_of(first[track])
            best = drift
            for other in range(offsets[event], offsets[event + 1] if secondary[track] and loops[track] else 0):
                is_ahead = (first[track, Z] - first[other, Z]) * first[other, SLOPE] > 0
                if loops[other] and rank[other] > rank[track] and (is_ahead or abs(first[other, SLOPE]) < _FLAT):
                    u, v, other_radius = circle_of(first[other])
                    same_way = math.copysign(1.0, first[track, OMEGA] * first[other, OMEGA])
                    tilt = math.atan(first[track, SLOPE]) * same_way - math.atan(first[other, SLOPE])
                    shift = math.hypot(math.hypot(x - u, y - v), radius - other_radius) / other_radius
                    if math.hypot(shift, tilt) < best:
                        best, loopers[track] = math.hypot(shift, tilt), other
    return loopers
