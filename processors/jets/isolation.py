"""Leptons and photons that stand apart from the jets."""

import numpy as np

from pipeline import kernel


@kernel
def energy_around(
    offsets: np.ndarray, vectors: np.ndarray, chosen: np.ndarray, events: np.ndarray, min_cos: float
) -> np.ndarray:
    """For each chosen particle, the energy of the others within a cone about it."""
    sums = np.zeros(len(chosen))
    for place, one in enumerate(chosen):
        x, y, z = vectors[one, 0], vectors[one, 1], vectors[one, 2]
        for other in range(offsets[events[one]], offsets[events[one] + 1]):
            u, v, w = vectors[other, 0], vectors[other, 1], vectors[other, 2]
            if (
                other != one
                and x * u + y * v + z * w > min_cos * ((x * x + y * y + z * z) * (u * u + v * v + w * w)) ** 0.5
            ):
                sums[place] += vectors[other, 3]
    return sums
