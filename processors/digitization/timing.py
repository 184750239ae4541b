"""Time resolution."""

import numpy as np

from pipeline import kernel
from pipeline.events.random import normal


@kernel
def _add_noise(times: np.ndarray, offsets: np.ndarray, resolutions: np.ndarray, keys: np.ndarray) -> None:
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(offsets[event], offsets[event + 1]):
            times[hit] += resolutions[event] * normal(stream)


def smear(
    times: np.ndarray, offsets: np.ndarray, resolution: np.ndarray | float | None, keys: np.ndarray
) -> np.ndarray:
    """Smeared in place, by one resolution or one per event,
    from streams of their own: the resolution changes nothing but the times."""
    if resolution is not None:
        _add_noise(times, offsets, np.full(len(keys), resolution), ~keys)
    return times
