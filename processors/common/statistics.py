"""Figures of merit, and their statistical errors.

An *estimate* is an array that holds a figure and then its value in each bootstrap replica of the sample. Arithmetic
on estimates carries their errors along, correlations included.
"""

import math
from collections.abc import Callable

import numpy as np

from pipeline import InputError

CORE = 1.5  # the half width of the second Gaussian fit, in σ of the first
MAX_DRAWS = 2000  # larger samples are resampled at this size, and the spread is scaled down


def weighted_means(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (samples * weights).sum(axis=1) / weights.sum(axis=1)


def means_rms_90(samples: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """`mean_rms_90` of each row, as two rows. Whole weights count as that many events."""
    order, weights = np.argsort(samples), np.ones(samples.shape) if weights is None else weights
    ordered, weights = np.take_along_axis(samples, order, 1).astype(float), np.take_along_axis(weights, order, 1)
    ends = np.cumsum(weights, axis=1)
    wanted = np.ceil(0.9 * ends[:, -1:] - 1e-9) if (weights % 1 == 0).all() else 0.9 * ends[:, -1:]
    starts, size = ends - weights, samples.shape[1]
    lasts = np.array([np.searchsorted(*row) for row in zip(ends, (starts + wanted) * (1 - 1e-12), strict=True)])
    widths = np.where(
        (lasts < size) & (weights > 0), np.take_along_axis(ordered, lasts.clip(max=size - 1), 1) - ordered, np.inf
    )
    low = np.take_along_axis(starts, widths.argmin(axis=1)[:, None], 1)
    inside = (np.minimum(ends, low + wanted) - np.maximum(starts, low)).clip(0)
    mean = weighted_means(ordered, inside)
    return np.array([mean, np.sqrt(weighted_means((ordered - mean[:, None]) ** 2, inside))])


def mean_rms_90(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """Mean and RMS over the smallest interval that holds at least 90 % of the values."""
    mean, rms = means_rms_90(np.asarray(values)[None], None if weights is None else weights[None])[:, 0]
    return float(mean), float(rms)


def resolution_of_one_jet[Value: (float, np.ndarray)](mean90: Value, rms90: Value) -> Value:
    """From those of the summed energy of two jets, whose errors are independent."""
    return math.sqrt(2) * rms90 / mean90


def jet_resolution(dijet_energies: np.ndarray, weights: np.ndarray | None = None) -> float:
    return resolution_of_one_jet(*mean_rms_90(dijet_energies, weights))


def _whole_gaussian(samples: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares fit to each row's histogram, in the limit of narrow bins."""
    low, mean, high = np.percentile(samples, [16, 50, 84], axis=1, keepdims=True)
    sigma = (high - low) / 2
    for _ in range(20):
        weights = counts * np.exp(-0.5 * ((samples - mean) / sigma) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        mean = (weights * samples).sum(axis=1, keepdims=True)
        sigma = np.sqrt(2 * (weights * (samples - mean) ** 2).sum(axis=1, keepdims=True))
    return mean, sigma


def gaussian_cores(samples: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The SDHCAL paper's two-step fit of each row, without binning: μ and σ as two rows, NaN where there is no peak.

    The second step is the likelihood fit of exp(a t + b t²) within the window, by Newton's method.
    """
    nodes, node_weights = np.polynomial.legendre.leggauss(24)
    powers = (CORE * nodes) ** np.arange(1, 5)[:, None]
    with np.errstate(all="ignore"):
        weights = np.ones(samples.shape) if weights is None else weights
        mean, sigma = _whole_gaussian(samples, weights)
        pulls = (samples - mean) / sigma
        inside = weights * (np.abs(pulls) <= CORE)
        first, second = ((inside * pulls**power).sum(axis=1) / inside.sum(axis=1) for power in (1, 2))
        a, b = np.zeros(len(samples)), np.full(len(samples), -0.5)
        for _ in range(12):
            density = node_weights * np.exp(np.outer(a, powers[0]) + np.outer(b, powers[1]))
            m1, m2, m3, m4 = powers @ density.T / density.sum(axis=1)
            aa, ab, bb = m2 - m1**2, m3 - m1 * m2, m4 - m2**2
            a += (bb * (first - m1) - ab * (second - m2)) / (aa * bb - ab**2)
            b += (aa * (second - m2) - ab * (first - m1)) / (aa * bb - ab**2)
        b[b >= 0] = np.nan
        return np.array([mean[:, 0] - sigma[:, 0] * a / (2 * b), sigma[:, 0] / np.sqrt(-2 * b)])


class Bootstrap:
    """Replicas of one set of events. Figures from the same one are correlated as the events make them."""

    def __init__(self, weights: np.ndarray, replicas: int, rng: np.random.Generator) -> None:
        """`weights` has one for each event."""
        if (weights < 0).any():
            raise InputError("an event has a negative weight, with which Mean90 and RMS90 have no meaning")
        self._weights = weights
        self._draws = rng.integers(len(weights), size=(replicas, min(len(weights), MAX_DRAWS)))

    def estimate(self, figures: Callable[[np.ndarray, np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
        """`figures` takes a sample in each row, and their weights, and gives its results along the last axis."""
        result, replicas = (
            figures(values[None], self._weights[None]),
            figures(values[self._draws], self._weights[self._draws]),
        )
        shrink = math.sqrt(self._draws.shape[1] / len(values))
        return np.concatenate([result, result + shrink * (replicas - result)], axis=-1)


def error_of(estimate: np.ndarray) -> float:
    """Half the central 68 % of the replicas; NaN if the figure, or a third of them, failed."""
    replicas = estimate[1:][np.isfinite(estimate[1:])]
    if not np.isfinite(estimate[0]) or len(replicas) < 2 * len(estimate) / 3:
        return math.nan
    return float(np.diff(np.percentile(replicas, [15.87, 84.13]))[0] / 2)


def local_slopes(energies: np.ndarray, means: np.ndarray) -> np.ndarray:
    """d ln(mean) / d ln(energy) at each energy, from a smooth curve through the estimates `means`.

    A response that flattens looks sharp: σ / mean has to be divided by this to be a resolution.
    """
    if energies.max() < 1.5 * energies.min() or not (means > 0).all():
        return np.ones_like(means)
    x, degree = np.log(energies), 1 if len(energies) < 4 else 2
    weights = 1 / np.maximum([error_of(np.log(mean)) for mean in means], 1e-4)
    curve = np.polynomial.polynomial.polyfit(x, np.log(means), degree, w=weights)
    return np.polynomial.polynomial.polyval(x, np.polynomial.polynomial.polyder(curve)).T


def fit_resolution(energies: np.ndarray, resolutions: np.ndarray) -> np.ndarray:
    """Estimates of S and C in σ/E = S/√E ⊕ C, from an estimate at each energy. NaN with under three energies."""
    from scipy.optimize import nnls

    errors = np.array([error_of(row**2) for row in resolutions])
    terms = np.full((2, resolutions.shape[1]), np.nan)
    for replica, squares in enumerate(resolutions.T**2):
        if (used := np.isfinite(squares) & (errors > 0)).sum() >= 3:
            design = np.column_stack([1 / energies, np.ones(len(energies))])[used] / errors[used, None]
            terms[:, replica] = np.sqrt(nnls(design, squares[used] / errors[used])[0])
    return terms
