"""The paper's four formulas from hit counts to energy, and their safe continuation beyond the fitted range.

`counts` always has N1, N2 and N3 along its last axis.
"""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
import pydantic

from processors.detector.description import Data

FormulaName = Literal["linear", "quadratic", "split", "polynomial"]
Triple = tuple[float, float, float]
Quadratic = tuple[Triple, Triple, Triple]
type Formula = Callable[[np.ndarray], np.ndarray]
# Of a formula to the linear one. No real shower reaches them, but the corners of a fitted range can.
RATIO_LIMITS = 0.4, 1.7


class Range(Data):
    energies: tuple[float, float]
    max_hits: pydantic.PositiveFloat
    second_fraction: tuple[float, float]
    third_fraction: tuple[float, float]


class Split(Data):
    at: float
    low: Quadratic
    high: Quadratic
    blend: pydantic.PositiveFloat = 50.0  # the two sets are mixed within this many hits of the seam


class Formulas(Data):
    range: Range
    linear: tuple[pydantic.PositiveFloat, pydantic.PositiveFloat, pydantic.PositiveFloat]
    quadratic: Quadratic
    split: Split
    polynomial: dict[Annotated[str, pydantic.Field(pattern="^[123]+$")], float]

    def formula(self, method: FormulaName) -> Formula:
        """As published, but for the blend at the split's seam."""
        formulas: dict[str, Formula] = {
            "linear": lambda counts: linear(counts, self.linear),
            "quadratic": lambda counts: quadratic(counts, self.quadratic),
            "split": lambda counts: split(counts, self.split),
            "polynomial": lambda counts: polynomial(counts, self.polynomial),
        }
        return formulas[method]

    def energy(self, method: FormulaName, counts: np.ndarray) -> np.ndarray:
        """The formula within the fitted range. Outside, the linear one, scaled to agree with it at the edge."""
        energy, filled = linear(counts, self.linear), np.flatnonzero(counts.sum(axis=1))
        if method != "linear":
            edge = nearest_in_range(counts[filled], self.range, self.formula(method))
            energy[filled] *= np.clip(self.formula(method)(edge) / linear(edge, self.linear), *RATIO_LIMITS)
        return energy


def linear(counts: np.ndarray, weights: Triple) -> np.ndarray:
    return sum(weight * counts[..., i] for i, weight in enumerate(weights))  # type: ignore[return-value]


def quadratic(counts: np.ndarray, coefficients: Quadratic) -> np.ndarray:
    total = linear(counts, (1, 1, 1))
    constant, first, second = (linear(counts, column) for column in zip(*coefficients, strict=True))
    return constant + total * (first + total * second)


def split(counts: np.ndarray, sets: Split) -> np.ndarray:
    high = np.clip(0.5 + (linear(counts, (1, 1, 1)) - sets.at) / (2 * sets.blend), 0, 1)
    return (1 - high) * quadratic(counts, sets.low) + high * quadratic(counts, sets.high)


def polynomial(counts: np.ndarray, terms: dict[str, float]) -> np.ndarray:
    products = (value * np.prod([counts[..., int(i) - 1] for i in key], axis=0) for key, value in terms.items())
    return sum(products)  # type: ignore[return-value]


def nearest_in_range(counts: np.ndarray, fitted: Range, formula: Formula) -> np.ndarray:
    """The counts with their mix of thresholds clipped, and scaled down to where the formula still rises."""
    total = counts.sum(axis=1)
    second = np.clip(counts[:, 1] / total, *fitted.second_fraction)
    third = np.clip(counts[:, 2] / total, *fitted.third_fraction)
    mix = np.column_stack([1 - second - third, second, third])
    total = np.minimum(total, fitted.max_hits)
    large = np.flatnonzero(total > fitted.max_hits / 10)  # nothing that fits the data turns over earlier
    total[large] = np.minimum(total[large], _turning_points(mix[large], fitted.max_hits, formula))
    return mix * total[:, None]


def _turning_points(mix: np.ndarray, max_hits: float, formula: Formula) -> np.ndarray:
    """The number of hits at which the formula stops rising for each mix; infinite if not within the range."""
    grid = np.linspace(max_hits / 10, max_hits, 28)
    slopes = formula(mix[:, None] * (grid[:, None] + 0.5)) - formula(mix[:, None] * (grid[:, None] - 0.5))
    after = np.maximum((slopes <= 0).argmax(axis=1), 1)
    rising, falling = (np.take_along_axis(slopes, i[:, None], 1)[:, 0] for i in (after - 1, after))
    turns = (slopes <= 0).any(axis=1)
    # The slope is concave, so this falls just short of its zero.
    share = np.clip(rising / np.where(turns, rising - falling, 1), 0, 1)
    return np.where(turns, grid[after - 1] + share * (grid[1] - grid[0]), np.inf)
