"""Least squares with uncertainties."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize

from pipeline import InputError

EVENTS_PER_PARAMETER = 5
Limits = float | np.ndarray


class Fit(NamedTuple):
    values: np.ndarray
    errors: np.ndarray
    pulls: np.ndarray  # a row for each shower

    @property
    def chi2(self) -> float:
        """Per shower."""
        return float(np.mean(self.pulls**2))


def require(what: str, showers: int, parameters: int) -> None:
    if showers < (needed := EVENTS_PER_PARAMETER * max(parameters, 4)):
        raise InputError(f"too few events: the {what} fit has {showers} showers and needs {needed} or more")


def uncertainties(what: str, jacobian: np.ndarray, scores: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Of the parameters that solve `scores.T @ residuals = 0`.

    They follow from the scatter of the residuals (White's estimate), since the σ of a fit only sets its weights.
    """
    norms = np.linalg.norm(jacobian, axis=0)
    if not norms.all() or np.linalg.matrix_rank(jacobian / norms, tol=1e-9) < len(norms):
        raise InputError(f"the {what} fit failed: the showers do not determine all its parameters")
    influence = np.linalg.solve(scores.T @ (jacobian / norms), scores.T * residuals) / norms[:, None]
    return np.sqrt((influence**2).sum(axis=1) * len(residuals) / (len(residuals) - len(norms)))


def linear_fit(what: str, terms: np.ndarray, target: np.ndarray, sigma: np.ndarray, lower: Limits = -np.inf) -> Fit:
    """Minimises the mean of ((terms @ values - target) / sigma)². A value held at its bound has no error."""
    require(what, *terms.shape)
    design, target = terms / sigma[:, None], target / sigma
    norms = np.linalg.norm(design, axis=0).clip(1e-300)
    result = optimize.lsq_linear(design / norms, target, (lower * norms, np.inf), "bvls", tol=1e-14, max_iter=1000)
    if not result.success:
        raise InputError(f"the {what} fit failed: {result.message}")
    free, errors = result.active_mask == 0, np.zeros(len(norms))
    errors[free] = uncertainties(what, design[:, free], design[:, free], result.fun)
    return Fit(np.where(free, result.x / norms, lower), errors, result.fun)


def robust_fit(
    what: str, pulls: Callable[[np.ndarray], np.ndarray], start: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> Fit:
    """Least squares in which pulls far beyond 1 count linearly, so that tails do not steer it.

    A parameter on which nothing depends, such as the weight of gaps that a detector lacks, keeps its start.
    """
    felt, values, errors = np.flatnonzero(optimize.approx_fprime(start, pulls).any(axis=0)), start.copy(), 0 * start

    def felt_pulls(trial: np.ndarray) -> np.ndarray:
        values[felt] = trial
        return pulls(values)

    bounds = lower[felt], upper[felt]
    result = optimize.least_squares(felt_pulls, start[felt], bounds=bounds, loss="soft_l1", x_scale="jac")
    if not result.success:
        raise InputError(f"the {what} fit failed: {result.message}")
    free, damping = result.active_mask == 0, (1 + result.fun**2) ** -0.5
    jacobian = optimize.approx_fprime(result.x, felt_pulls)[:, free]
    errors[felt[free]] = uncertainties(what, jacobian * damping[:, None] ** 3, jacobian, result.fun * damping)
    values[felt] = result.x
    return Fit(values, errors, result.fun)
