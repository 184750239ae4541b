"""Random numbers for kernels, from one key per event, so that no split of a job changes them.

A stream is a one-element uint64 array, advanced by SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math

import numpy as np

from pipeline.base.kernels import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel
def scramble(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * _MIX_1
    value = (value ^ (value >> np.uint64(27))) * _MIX_2
    return value ^ (value >> np.uint64(31))


@kernel
def absorb(keys: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    """Fold each event's values into its key."""
    for event in range(len(keys)):
        checksum = np.uint64(0)
        for value in values[offsets[event] : offsets[event + 1]]:
            checksum += scramble(value + _GOLDEN)
        keys[event] = scramble((keys[event] + _GOLDEN) ^ checksum)


@kernel
def uniform(stream: np.ndarray) -> float:
    """Uniform in (0, 1), ends excluded."""
    stream[0] += _GOLDEN
    return (np.int64(scramble(stream[0]) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def normal(stream: np.ndarray) -> float:
    """Standard normal, by the ratio of uniforms with Leva's bounds (1992), which rarely need the log."""
    while True:
        u, v = uniform(stream), 1.7156 * (uniform(stream) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q < 0.27597 or (q < 0.27846 and v * v < -4.0 * u * u * math.log(u)):
            return v / u


@kernel
def gamma(stream: np.ndarray, shape: float) -> float:
    """Gamma distribution of unit scale (Marsaglia and Tsang, 2000)."""
    boost = uniform(stream) ** (1.0 / shape) if shape < 1.0 else 1.0
    d = shape + (2.0 if shape < 1.0 else -1.0) / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = normal(stream)
        v = (1.0 + c * x) ** 3
        if v > 0.0:
            u = uniform(stream)
            if u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v)):
                return boost * d * v
