"""The SDHCAL paper's four fits. All are linear in their coefficients, so each χ² has one minimum."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from pipeline import InputError
from processors.energy.formulas import Formulas, Range, Split, polynomial
from processors.energy.plugin import Formula
from processors.tuning.calibration.solver import Fit, linear_fit, require, robust_fit

GAMMA_1, MIN_GAMMA_1 = 6, 1e-10  # its place among the quadratic's coefficients, and its bound in GeV
# Of the mean energy per hit. N1 and N2 rise together, so with some thresholds a free weight comes out negative.
MIN_SHARE = 0.1
_MEAN_WEIGHT = 30.0  # of the mean in a bin of energy, against the scatter within it
_MEAN_BINS = 10
MIN_SPAN = 1.5  # the least ratio of highest to lowest energy that shows a response


class Recipe(NamedTuple):
    split_at: float = 400
    split_low_max: float = 600
    degree: int = 2
    test_fraction: float = 0.2
    keeps_means: bool = False


def summary(fit: Fit, errors: Any = None) -> dict[str, Any]:
    """For a calibration's record. `errors` may arrange the fit's as the constants are."""
    quality = {"showers": len(fit.pulls), "chi2": fit.chi2, "chi2_error": np.std(fit.pulls**2) / fit.pulls.size**0.5}
    return quality | {"errors": fit.errors if errors is None else errors}


def has_span(energy: np.ndarray) -> bool:
    low, high = np.percentile(energy, [5, 95])
    return bool(high >= MIN_SPAN * low)


def _with_means(terms: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Terms with their scatter at each energy shrunk. Scatter pulls a regression's ends in."""
    bins = np.digitize(energy, np.geomspace(energy.min(), energy.max(), _MEAN_BINS + 1)[1:-1])
    per_gev, counts = terms / energy[:, None], np.bincount(bins).clip(1)
    means = np.column_stack([np.bincount(bins, column) / counts for column in per_gev.T])[bins]
    return energy[:, None] * (means + (per_gev - means) / np.sqrt(_MEAN_WEIGHT))


def fit_quadratic(what: str, counts: np.ndarray, energy: np.ndarray, keeps_means: bool = False) -> Fit:
    """The paper refits with a bound if γ1 comes out negative, which gives the same as always having it."""
    powers = counts.sum(axis=1)[:, None] ** np.arange(3)
    terms, lower = (counts[:, :, None] * powers[:, None]).reshape(-1, 9), np.full(9, -np.inf)
    lower[GAMMA_1] = MIN_GAMMA_1
    plain = linear_fit(what, terms, energy, np.sqrt(energy), lower)
    if not keeps_means:
        return plain
    values = linear_fit(what, _with_means(terms, energy), energy, np.sqrt(energy), lower).values
    return Fit(values, plain.errors, (terms @ values - energy) / np.sqrt(energy))


def fit_polynomial(counts: np.ndarray, energy: np.ndarray, recipe: Recipe) -> tuple[dict[str, float], dict[str, Any]]:
    """Ordinary least squares, as scikit-learn's in the paper, on a random part of the showers."""
    orders = range(1, recipe.degree + 1)
    keys = ["".join(key) for order in orders for key in combinations_with_replacement("123", order)]
    terms = np.column_stack([polynomial(counts, constants={key: 1.0}) for key in keys])
    tested = np.random.default_rng(0).permutation(len(energy)) < round(recipe.test_fraction * len(energy))
    fit = linear_fit("polynomial", terms[~tested], energy[~tested], np.ones((~tested).sum()))
    pulls = (terms @ fit.values - energy) / np.sqrt(energy)
    record = summary(fit._replace(pulls=pulls[~tested]), dict(zip(keys, fit.errors, strict=True)))
    if tested.any():
        record |= {"test_showers": tested.sum(), "test_chi2": np.mean(pulls[tested] ** 2)}
    return dict(zip(keys, fit.values, strict=True)), record


def fitted_range(counts: np.ndarray, energy: np.ndarray) -> Range:
    """Without the outermost 0.5 % on each side, nor the smallest showers, whose mix of levels is mere chance."""
    total = counts.sum(axis=1)
    large = total >= np.percentile(total, 10)
    second, third = np.percentile(counts[large, 1:] / total[large, None], [0.5, 99.5], axis=0).T.tolist()
    limits = {"second_fraction": second, "third_fraction": third, "max_hits": np.percentile(total, 99.5)}
    return Range.model_validate({"energies": (energy.min(), energy.max()), **limits})


def fit_formulas(counts: np.ndarray, energy: np.ndarray, recipe: Recipe) -> tuple[Formulas, dict[str, Any]]:
    """The formulas, and a record of each fit."""
    require("linear", len(energy), 3)
    if not has_span(energy):
        raise InputError(
            f"the selected showers are all of about {np.median(energy):.3g} GeV, and one single energy cannot "
            "show a response; give a sample with a range of energies"
        )
    linear = linear_fit("linear", counts, energy, np.sqrt(energy), MIN_SHARE * energy.sum() / counts.sum())
    quadratic, total = fit_quadratic("quadratic", counts, energy, recipe.keeps_means), counts.sum(axis=1)
    low, high = (
        fit_quadratic(f"split ({name} hits)", counts[rows], energy[rows])
        for name, rows in {
            f"up to {recipe.split_low_max:g}": total <= recipe.split_low_max,
            f"over {recipe.split_at:g}": total > recipe.split_at,
        }.items()
    )
    terms, polynomial_record = fit_polynomial(counts, energy, recipe)
    formulas = Formulas(
        range=fitted_range(counts, energy),
        linear=linear.values.tolist(),
        quadratic=quadratic.values.reshape(3, 3).tolist(),
        split=Split(at=recipe.split_at, low=low.values.reshape(3, 3).tolist(), high=high.values.reshape(3, 3).tolist()),
        polynomial=terms,
    )
    tables = {"quadratic": quadratic, "split_low": low, "split_high": high}
    record = {name: summary(fit, fit.errors.reshape(3, 3)) for name, fit in tables.items()}
    return formulas, {"linear": summary(linear), **record, "polynomial": polynomial_record}


def fit_own(
    name: str, formula: Formula, counts: np.ndarray, others: dict[str, np.ndarray], energy: np.ndarray
) -> tuple[dict[str, float], dict[str, Any]]:
    """A user's formula, by the paper's χ², but with damped tails, since it need not be linear in its constants."""

    def pulls(values: np.ndarray) -> np.ndarray:
        return (formula(counts, others, dict(zip(formula.start, values, strict=True))) - energy) / np.sqrt(energy)

    require(name, len(energy), len(formula.start))
    start, free = np.array([*formula.start.values()], float), np.full(len(formula.start), np.inf)
    if np.shape(formula(counts, others, formula.start)) != energy.shape or not np.isfinite(pulls(start)).all():
        raise InputError(f"the formula {name} must give a finite energy for each shower with the constants' defaults")
    fit = robust_fit(name, pulls, start, -free, free)
    values, errors = (dict(zip(formula.start, each.tolist(), strict=True)) for each in (fit.values, fit.errors))
    return values, summary(fit, errors)
