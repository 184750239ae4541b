"""Figures of merit."""

import math

import numpy as np


def mean_rms_90(values: np.ndarray) -> tuple[float, float]:
    """Mean and RMS over the smallest interval that holds at least 90 % of the values."""
    ordered, count = np.sort(values), math.ceil(0.9 * len(values))
    first = np.argmin(ordered[count - 1 :] - ordered[: len(ordered) - count + 1])
    core = ordered[first : first + count]
    return float(core.mean()), float(core.std())


def jet_resolution(dijet_energies: np.ndarray) -> float:
    """Of one jet, from the summed energies of pairs of jets."""
    mean, rms = mean_rms_90(dijet_energies)
    return math.sqrt(2) * rms / mean
