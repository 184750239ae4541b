"""Time resolution."""

import numpy as np

from pipeline import kernel
from pipeline.random import normal


@kernel
def _add_noise(times: np.ndarray, offsets: np.ndarray, resolution: float, keys: np.ndarray) -> None:
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(offsets[event], offsets[event + 1]):
            times[hit] += resolution * normal(stream)


def smear(times: np.ndarray, offsets: np.ndarray, resolution: float, keys: np.ndarray) -> np.ndarray:
    """Smeared in place, from streams of their own: the resolution changes nothing but the times."""
    if resolution:
        _add_noise(times, offsets, resolution, ~keys)
    return times
