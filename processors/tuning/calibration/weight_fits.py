"""The fits beyond the paper: the `power` correction, the ECAL's scales, the density method and photons."""

from typing import Any

import numpy as np
from scipy import optimize

from pipeline import InputError
from processors.detector.description import ECAL, HCAL, MUON
from processors.energy.calibration import Power, Resolution
from processors.energy.density import ANALOGUE_TERMS, KNOTS, TERMS, Density, Photons, Response, with_counts
from processors.tuning.calibration.formula_fits import summary
from processors.tuning.calibration.showers import Probe, Showers
from processors.tuning.calibration.solver import Fit, linear_fit, require, robust_fit, uncertainties

type Record = dict[str, Any]
COUNT_SPREADS = np.array([0.15, 0.2, 0.35])  # of ln N1, ln N2 and ln N3 at one energy, roughly
MIN_WEIGHT = 0.2  # of a hit's nominal energy: no hit may count for nothing
HADRON_KNEE, PHOTON_KNEE = 2.0, 0.5  # GeV
TAIL = 3.0  # showers this many σ off do not set the response
PER_REGION = 50  # showers in the barrel and in the endcaps, to fit their ratio
PER_WEIGHT = 20  # showers that bear on a weight, to fit it


def hadron_sigma(energy: np.ndarray) -> np.ndarray:
    """A typical resolution, which only weighs the showers of a fit."""
    return np.hypot(0.5 * np.sqrt(energy), 0.04 * energy)


def photon_sigma(energy: np.ndarray) -> np.ndarray:
    return np.hypot(0.2 * np.sqrt(energy), 0.015 * energy)


def fit_power(showers: Showers, ecal_scale: float, probe: Probe) -> tuple[Power, Record]:
    """The constants with which each count depends on the energy in the HCAL alone."""
    behind_ecal = showers.available - ecal_scale * showers.nominal[:, ECAL]
    trend = np.vander(np.log(behind_ecal.clip(1.0) / 20), 3)

    def pulls(values: np.ndarray) -> np.ndarray:
        exponents, (gap_weight, leakage_weight, muon_scale), curves = np.split(values, [3, 6])
        energy = (behind_ecal - muon_scale * showers.nominal[:, MUON]).clip(1.0)
        expected = energy[:, None] * np.exp(trend @ curves.reshape(3, 3))
        counts = showers.power_counts(exponents, gap_weight, leakage_weight)
        # The 2 keeps the logarithm of a small count in check.
        return (np.log((counts + 2) / (expected + 2)) / COUNT_SPREADS).ravel()

    per_gev = np.log(showers.counts.sum(axis=0).clip(1) / behind_ecal.clip(1.0).sum())
    start, free = np.r_[0.5, 0.5, 0.5, 0.5, 0.5, 1.5, np.zeros(6), per_gev], [np.inf] * 9
    fit = robust_fit("power", pulls, start, -np.r_[2, 2, 2, 0, 0, 0, free], np.r_[2, 2, 2, 5, 5, 5, free])

    def arranged(values: np.ndarray) -> Record:
        return {"exponents": values[:3].tolist(), "gap_weight": values[3], "leakage_weight": values[4]}

    power = Power(**arranged(fit.values), gap_width=probe.gap_width, leakage_depth=probe.leakage_depth)
    return power, summary(fit._replace(pulls=fit.pulls.reshape(-1, 3)), arranged(fit.errors))


def fit_ecal_scale(what: str, showers: Showers, elsewhere: np.ndarray, sigma: np.ndarray) -> tuple[float, Record]:
    """The scale with which the showers' energy is right on average."""
    require(what, len(showers), 1)
    ecal, missing = showers.nominal[:, ECAL], showers.available - elsewhere
    weights = showers.energy / sigma**2
    if not (scale := float(weights @ missing / (weights @ ecal).clip(1e-30))) > 0:
        raise InputError(f"the {what} fit failed: it gives the scale {scale:.3g}")
    residuals = scale * ecal - missing
    error = uncertainties(what, ecal[:, None], weights[:, None], residuals)[0]
    return scale, summary(Fit(np.array(scale), error, residuals / sigma))


def fit_weights(what: str, terms: np.ndarray, target: np.ndarray, sigma: np.ndarray, lower: np.ndarray) -> Fit:
    """With a free constant, which the response replaces, and with less weight on the tails."""
    terms, lower, widened = np.column_stack([terms, np.ones(len(terms))]), np.append(lower, -np.inf), sigma
    for _ in range(5):
        fit = linear_fit(what, terms, target, widened, lower)
        pulls = (terms @ fit.values - target) / sigma
        widened = sigma * (1 + (pulls / 2) ** 2) ** 0.25
    return Fit(fit.values[:-1], fit.errors[:-1], pulls)


def has_both_regions(showers: Showers) -> bool:
    return bool(min(np.sum(showers.endcap_share > 0.5), np.sum(showers.endcap_share < 0.5)) >= PER_REGION)


def sets_the_scale(showers: Showers) -> np.ndarray:
    """Showers of a gun inside the calorimeter lose nothing before it, so they set the scale only if they must."""
    return showers.from_tracker | (showers.from_tracker.mean() < 0.25)


def fit_response(
    signal: np.ndarray, showers: Showers, sigma: np.ndarray, knee: float, endcap: float | None
) -> tuple[Response, Record]:
    """Least squares would pull the result towards the middle of the spectrum. This makes it right on average at
    each true energy and in each region: the residuals must not correlate with a few functions of those.
    An `endcap` factor that is given is held fixed."""
    energy, share = showers.energy, showers.endcap_share
    names = ["scale", "power", "offset"] + ["endcap"] * (endcap is None)
    shapes = np.column_stack([energy, energy * np.log(energy), energy / (energy + knee), energy * share])
    shapes = np.linalg.qr(shapes[:, : len(names)] / sigma[:, None])[0]
    values, *bounds = np.array([[1, 1, 0.1, 1], [0.1, 0.9, 0, 0.5], [10, 1.1, knee, 2]])[:, : len(names)]

    def response(values: np.ndarray) -> Response:
        return Response.model_validate({"knee": knee, "endcap": endcap} | dict(zip(names, values, strict=True)))

    def pulls(values: np.ndarray, core: np.ndarray) -> np.ndarray:
        return core * (response(values)(signal, share) - energy) / sigma

    core = np.ones(len(energy), bool)
    for _ in range(4):
        result = optimize.least_squares(lambda v, c: shapes.T @ pulls(v, c), values, bounds=bounds, args=(core,))
        # Below a few GeV the tails are physics (neutrons against antineutrons), not leakage.
        values, core = result.x, np.abs(response(result.x)(signal, share) - energy) < TAIL * np.maximum(sigma, knee)
    jacobian = optimize.approx_fprime(values, pulls, 1e-7, core)
    errors = uncertainties("response", jacobian, shapes, pulls(values, core))
    return response(values), {"response": dict(zip(names, errors, strict=True))}


def fit_resolution(measured: np.ndarray, energy: np.ndarray, sigma: np.ndarray) -> Resolution:
    """With which half of the showers lie within 0.674 σ, at low energies and at high ones: tails do not count."""
    halves = np.array_split(np.argsort(energy), 2)
    widths = [
        np.median(np.abs(measured - energy)[rows] / sigma[rows]) / 0.6745 * np.median(sigma[rows]) for rows in halves
    ]
    middles = np.array([np.median(energy[rows]) for rows in halves])
    squares = optimize.nnls(np.column_stack([middles, middles**2]) / np.square(widths)[:, None], np.ones(2))[0]
    return Resolution(stochastic=np.sqrt(squares[0]), constant=np.sqrt(squares[1]))


def fit_density(
    showers: Showers,
    counts: np.ndarray,
    nominal: np.ndarray,
    probe: Probe,
    start: np.ndarray,
    fixed_ecal: bool,
    endcap: float | None,
) -> tuple[Density, Record]:
    """`nominal` has a typical weight for each term. Weights that are not fitted keep their values in `start`."""
    terms = np.column_stack(
        [with_counts(showers.densities, counts).reshape(len(showers), -1), showers.nominal[:, MUON]]
    )
    values, errors, sigma = start.copy(), np.zeros(len(start)), hadron_sigma(showers.energy)
    lower = MIN_WEIGHT * np.append(np.repeat(nominal, KNOTS), 1.0)
    free = np.count_nonzero(terms, axis=0) >= PER_WEIGHT
    free[: 2 * KNOTS] &= not fixed_ecal
    target = showers.available - terms[:, ~free] @ values[~free]
    fit = fit_weights("density", terms[:, free], target, sigma, lower[free])
    values[free], errors[free] = fit.values, fit.errors

    def arranged(values: np.ndarray) -> Record:
        names = ANALOGUE_TERMS if probe.amplitudes else TERMS
        return dict(zip(names, values[:-1].reshape(-1, KNOTS).tolist(), strict=True)) | {"muon_energy": values[-1]}

    usual = sets_the_scale(showers)
    response, response_errors = fit_response((terms @ values)[usual], showers[usual], sigma[usual], HADRON_KNEE, endcap)
    density = Density.model_validate(
        {"ecal": probe.ecal, "hcal": probe.hcal, "amplitudes": probe.amplitudes, "response": response}
        | arranged(values)
    )
    resolution = fit_resolution(
        response(terms @ values, showers.endcap_share)[usual], showers.energy[usual], sigma[usual]
    )
    return density, summary(fit, arranged(errors) | response_errors) | {"resolution": resolution.model_dump()}


def fit_photons(showers: Showers, endcap: float | None) -> tuple[Photons, Record]:
    terms, sigma = np.column_stack([showers.nominal[:, ECAL], showers.ecal_hits]), photon_sigma(showers.energy)
    hcal, names = showers.nominal[:, HCAL], ("ecal_energy", "ecal_hits")
    fit = fit_weights("photon", terms, showers.energy - hcal, sigma, np.array([MIN_WEIGHT, 0]))
    response, response_errors = fit_response(terms @ fit.values + hcal, showers, sigma, PHOTON_KNEE, endcap)
    photons = Photons(response=response, **dict(zip(names, fit.values, strict=True)))
    resolution = fit_resolution(response(terms @ fit.values + hcal, showers.endcap_share), showers.energy, sigma)
    errors = dict(zip(names, fit.errors, strict=True)) | response_errors
    return photons, summary(fit, errors) | {"resolution": resolution.model_dump()}
