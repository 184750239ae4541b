"""The paper's four formulas from hit counts to energy, and their safe continuation beyond the fitted range.

`counts` always has N1, N2 and N3 along its last axis.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import numpy as np
import pydantic

from processors.detector.description import Data
from processors.energy.plugin import Formula

FormulaName = Literal["linear", "quadratic", "split", "polynomial"]
Triple = tuple[float, float, float]
Quadratic = tuple[Triple, Triple, Triple]
type Curve = Callable[[np.ndarray], np.ndarray]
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

    def formula(self, method: FormulaName) -> Curve:
        """As published, but for the blend at the split's seam."""
        return partial(SHIPPED[method], others={}, constants={"constants": getattr(self, method)})

    def continued(self, formula: Curve, counts: np.ndarray) -> np.ndarray:
        """A formula within the fitted range. Outside, the linear one, scaled to agree with it at the edge.

        The formula gets counts with a row for each shower, and more axes between that and the levels.
        """
        total = counts.sum(axis=1, keepdims=True)
        edge = nearest_in_range(np.where(total > 0, counts, 1), self.range, formula)
        ratio = formula(edge[:, None])[:, 0] / linear(edge, constants=self.linear)
        return linear(counts, constants=self.linear) * np.clip(ratio, *RATIO_LIMITS)

    def energy(self, method: FormulaName, counts: np.ndarray) -> np.ndarray:
        return (
            linear(counts, constants=self.linear)
            if method == "linear"
            else self.continued(self.formula(method), counts)
        )


class Fitted(Data):
    """The constants of a user's formula."""

    code: str  # the checksum of its file
    constants: dict[str, float]


def linear(counts: np.ndarray, *, constants: Triple) -> np.ndarray:
    return sum(weight * counts[..., i] for i, weight in enumerate(constants))  # type: ignore[return-value]


def quadratic(counts: np.ndarray, hits: np.ndarray, *, constants: Quadratic) -> np.ndarray:
    constant, first, second = (linear(counts, constants=column) for column in zip(*constants, strict=True))
    return constant + hits * (first + hits * second)


def split(counts: np.ndarray, hits: np.ndarray, *, constants: Split) -> np.ndarray:
    high = np.clip(0.5 + (hits - constants.at) / (2 * constants.blend), 0, 1)
    below, above = (quadratic(counts, hits, constants=own) for own in (constants.low, constants.high))
    return (1 - high) * below + high * above


def polynomial(counts: np.ndarray, *, constants: dict[str, float]) -> np.ndarray:
    products = (value * np.prod([counts[..., int(i) - 1] for i in key], axis=0) for key, value in constants.items())
    return sum(products)  # type: ignore[return-value]


SHIPPED = {function.__name__: Formula.of(function) for function in (linear, quadratic, split, polynomial)}


def nearest_in_range(counts: np.ndarray, fitted: Range, formula: Curve) -> np.ndarray:
    """The counts with their mix of thresholds clipped, and scaled down to where the formula still rises."""
    total = counts.sum(axis=1)
    second = np.clip(counts[:, 1] / total, *fitted.second_fraction)
    third = np.clip(counts[:, 2] / total, *fitted.third_fraction)
    mix = np.column_stack([1 - second - third, second, third])
    total = np.minimum(total, fitted.max_hits)
    return mix * np.minimum(total, _turning_points(mix, fitted.max_hits, formula))[:, None]


def _turning_points(mix: np.ndarray, max_hits: float, formula: Curve) -> np.ndarray:
    """The number of hits at which the formula stops rising for each mix; infinite if not within the range."""
    grid = np.linspace(max_hits / 10, max_hits, 28)  # nothing that fits the data turns over earlier
    slopes = formula(mix[:, None] * (grid[:, None] + 0.5)) - formula(mix[:, None] * (grid[:, None] - 0.5))
    after = np.maximum((slopes <= 0).argmax(axis=1), 1)
    rising, falling = (np.take_along_axis(slopes, i[:, None], 1)[:, 0] for i in (after - 1, after))
    turns = (slopes <= 0).any(axis=1)
    # The slope is concave, so this falls just short of its zero.
    share = np.clip(rising / np.where(turns, rising - falling, 1), 0, 1)
    return np.where(turns, grid[after - 1] + share * (grid[1] - grid[0]), np.inf)
