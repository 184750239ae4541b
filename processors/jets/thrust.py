"""Thrust: the largest share of an event's momenta that lies along one axis."""

import math

import numpy as np

from pipeline import kernel

_SEEDS = 6  # the search starts from each signed sum of this many of the hardest particles


@kernel
def _climb(momenta: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Turn an axis to the sum of the momenta, each taken forwards along it, until it stays."""
    for _ in range(len(momenta) + 1):
        u = v = w = 0.0
        for i in range(len(momenta)):
            sign = math.copysign(1.0, momenta[i, 0] * x + momenta[i, 1] * y + momenta[i, 2] * z)
            u, v, w = u + sign * momenta[i, 0], v + sign * momenta[i, 1], w + sign * momenta[i, 2]
        if u == x and v == y and w == z:
            break
        x, y, z = u, v, w
    return x, y, z


@kernel
def _longest_sums(offsets: np.ndarray, momenta: np.ndarray, sums: np.ndarray) -> None:
    for event in range(len(offsets) - 1):
        own, best = momenta[offsets[event] : offsets[event + 1]], -1.0
        seeds = min(len(own), _SEEDS)
        for signs in range(1 << max(seeds - 1, 0)):
            x = y = z = 0.0
            for i in range(seeds):
                sign = 1.0 - 2.0 * (signs >> i & 1)
                x, y, z = x + sign * own[i, 0], y + sign * own[i, 1], z + sign * own[i, 2]
            x, y, z = _climb(own, x, y, z)
            if x * x + y * y + z * z > best:
                best, sums[event, 0], sums[event, 1], sums[event, 2] = x * x + y * y + z * z, x, y, z


def thrust_of(momenta: np.ndarray, events: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each event's thrust and its unit axis; both are 0 without particles."""
    sizes, sums = np.linalg.norm(momenta, axis=1), np.zeros((count, 3))
    _longest_sums(np.searchsorted(events, np.arange(count + 1)), momenta[np.lexsort((-sizes, events))], sums)
    length = np.linalg.norm(sums, axis=1)
    return length / np.maximum(np.bincount(events, sizes, count), 1e-30), sums / np.maximum(length, 1e-30)[:, None]
