import numpy as np
import pytest
from iminuit import Minuit

from pipeline import InputError
from processors.energy.estimator import EnergyEstimator
from processors.energy.formulas import SHIPPED
from processors.tuning.calibration.formula_fits import Recipe, fit_formulas, fit_polynomial, fit_quadratic
from processors.tuning.calibration.solver import linear_fit

PAPER = EnergyEstimator(calibration="paper").constants.formulas


def quadratic(counts, constants):
    return SHIPPED["quadratic"](counts, {}, {"constants": constants})


def hit_counts(size=1500, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(80, 1300, (size, 1)) * rng.dirichlet([146, 40, 14], size)


def smeared(energy, seed=1):
    return energy + np.random.default_rng(seed).normal(0, 0.3 * np.sqrt(energy))


@pytest.mark.parametrize("method", ["linear", "quadratic", "polynomial"])
def test_known_coefficients_come_back(method):
    counts = hit_counts()
    fitted, record = fit_formulas(counts, PAPER.formula(method)(counts), Recipe())
    found, known = getattr(fitted, method), getattr(PAPER, method)
    assert found == pytest.approx(known, rel=1e-6) if method == "polynomial" else np.allclose(found, known, 1e-5, 1e-11)
    assert record[method]["chi2"] < 1e-12


def test_the_splits_ranges_overlap():
    counts = hit_counts()
    total = counts.sum(axis=1)
    low, high = quadratic(counts, PAPER.split.low), quadratic(counts, PAPER.split.high)
    fitted, record = fit_formulas(counts, np.where(total <= 600, low, high), Recipe())
    assert fitted.split.at == 400
    assert np.allclose(fitted.split.low, PAPER.split.low, 1e-5, 1e-9)
    assert (record["split_low"]["showers"], record["split_high"]["showers"]) == (
        (total <= 600).sum(),
        (total > 400).sum(),
    )
    fitted, _ = fit_formulas(counts, np.where(total <= 400, low, high), Recipe())
    assert np.allclose(fitted.split.high, PAPER.split.high, 1e-5, 1e-9)


@pytest.mark.parametrize("gamma_1", [0.2, -0.1])
def test_the_quadratic_agrees_with_minuit_with_and_without_its_bound(gamma_1):
    counts, known = hit_counts(), np.array(PAPER.quadratic)
    known[2, 0] = gamma_1
    energy, units = smeared(quadratic(counts, known)), np.tile([1, 1e-3, 1e-6], 3)

    def chi2(values):
        return np.sum((quadratic(counts, (values * units).reshape(3, 3)) - energy) ** 2 / energy)

    minuit = Minuit(chi2, np.full(9, 0.05))
    minuit.limits[6], minuit.tol, minuit.strategy = (1e-10, None), 1e-5, 2
    minuit.migrad(100_000)
    fit = fit_quadratic("quadratic", counts, energy)
    assert (fit.values[6] == 1e-10) == (gamma_1 < 0)
    assert fit.chi2 == pytest.approx(minuit.fval / len(energy), rel=1e-6)
    assert (np.abs(fit.values - np.array(minuit.values) * units) < 0.05 * fit.errors + 1e-7 * units).all()


def test_the_uncertainties_are_the_scatter_of_repeated_fits():
    fits = []
    for seed in range(200):
        counts = hit_counts(300, seed)
        energy = PAPER.formula("linear")(counts)
        # The scatter is not that of the fit's σ.
        fits.append(
            linear_fit("linear", counts, energy * np.random.default_rng(seed + 999).normal(1, 0.1, 300), energy**0.5)
        )
    values, errors = (np.array(column) for column in list(zip(*fits, strict=True))[:2])
    assert errors.mean(axis=0) == pytest.approx(values.std(axis=0), rel=0.15)


@pytest.mark.parametrize(("degree", "terms"), [(1, 3), (2, 9), (3, 19), (4, 34)])
def test_a_polynomial_of_any_degree_is_fitted_on_four_fifths(degree, terms):
    counts = hit_counts()
    fitted, record = fit_polynomial(counts, smeared(PAPER.formula("linear")(counts)), Recipe(degree=degree))
    assert (len(fitted), record["showers"], record["test_showers"]) == (terms, 1200, 300)
    assert record["test_chi2"] == pytest.approx(0.09, rel=0.3)


def test_what_cannot_be_fitted_is_an_error():
    counts = hit_counts()
    energy = PAPER.formula("linear")(counts)
    with pytest.raises(InputError, match="too few events: the quadratic fit has 30 showers and needs 45"):
        fit_formulas(counts[:30], energy[:30], Recipe())
    with pytest.raises(InputError, match=r"too few events: the split \(over 400 hits\) fit has 0"):
        fit_formulas(counts / 4, energy, Recipe())
    with pytest.raises(InputError, match="all of about 20 GeV, and one single energy"):
        fit_formulas(counts, np.full(len(counts), 20.0), Recipe())
    with pytest.raises(InputError, match="fit failed: the showers do not determine"):
        fit_formulas(counts * [1, 1, 0], energy, Recipe())


def test_a_linear_weight_stays_positive():
    counts = hit_counts()
    energy = counts @ [0.1, -0.05, 0.3]
    fitted, record = fit_formulas(counts, energy, Recipe())
    assert fitted.linear[1] == pytest.approx(0.1 * energy.sum() / counts.sum())
    assert record["linear"]["errors"][1] == 0
