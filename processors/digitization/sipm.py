"""A scintillator tile's silicon photomultiplier, as in MarlinReco's RealisticCaloDigiScinPpd."""

import math

import numpy as np

from pipeline import kernel
from pipeline.events.random import normal, uniform

_GAUSSIAN = 50.0  # photoelectrons, from which on the count is drawn from a normal distribution
_LINEAR = 0.95  # beyond this share of fired pixels, the saturation is undone along its tangent


@kernel
def fired_pixels(stream: np.ndarray, light: float, pixels: int) -> float:
    """Binomial: each pixel fires if any of the photoelectrons, `light` on average, falls on it."""
    chance = -math.expm1(-light / pixels)
    if light > _GAUSSIAN:
        count = pixels * chance + math.sqrt(pixels * chance * (1.0 - chance)) * normal(stream)
        return min(max(math.floor(count + 0.5), 0.0), pixels)
    fired, term = 0.0, math.exp(-light)
    left = uniform(stream) - term
    while left > 0.0 and term > 0.0 and fired < pixels:
        term *= (pixels - fired) / (fired + 1.0) * math.expm1(light / pixels)
        fired, left = fired + 1.0, left - term
    return fired


@kernel
def light_behind(fired: float, pixels: int) -> float:
    """The photoelectrons that fire this many pixels on average."""
    share = min(fired / pixels, _LINEAR)
    return (fired - share * pixels) / (1.0 - _LINEAR) - pixels * math.log1p(-share)
