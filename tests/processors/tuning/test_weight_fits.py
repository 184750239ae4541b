from dataclasses import fields, replace

import numpy as np
import pytest

from processors.energy.density import Neighbourhood, Response
from processors.tuning.calibration import weight_fits
from processors.tuning.calibration.showers import LOG_SECANTS, Probe, Showers

NEAR = Neighbourhood(radius=20, knots=(1, 2, 3, 4))
PROBE = Probe(100, 145, 60, 150, NEAR, NEAR)
SIZE = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def showers_of(energy, **columns):
    size = len(energy)
    blank = {field.name: np.zeros(size) for field in fields(Showers)}
    usual = {"energy": energy, "nominal": np.zeros((size, 5)), "from_tracker": np.ones(size, bool)}
    return Showers(**blank | usual | columns)


def test_the_exponents_and_the_weights_of_gaps_and_leakage_come_back(rng):
    energy, step = rng.uniform(10, 90, SIZE), rng.integers(7, size=SIZE)
    gap, back = rng.uniform(0, 0.4, (2, SIZE)) * (rng.random((2, SIZE)) < 0.3)
    nominal = np.zeros((SIZE, 5))
    nominal[:, 2] = back * rng.uniform(0, 0.5, SIZE) * energy  # in the muon system, which sees half
    loss = np.exp(-np.outer(LOG_SECANTS[step], [0.6, 0.3, -0.2])) / (1 + 0.8 * gap + back)[:, None]
    counts = np.outer(energy - 2 * nominal[:, 2], [17, 4.5, 1.5]) * loss * rng.lognormal(0, 0.05, (SIZE, 3))
    angles, factors = np.zeros((SIZE, 3, 3, len(LOG_SECANTS))), np.c_[np.ones(SIZE), gap, back]
    angles[np.arange(SIZE), :, :, step] = factors[:, :, None] * counts[:, None]
    showers = showers_of(energy, counts=counts, angles=angles, nominal=nominal)
    power, record = weight_fits.fit_power(showers, 1.0, PROBE)
    found = np.r_[power.exponents, power.gap_weight, power.leakage_weight]
    errors = np.hstack(list(record["errors"].values()))
    assert (np.abs(found - [0.6, 0.3, -0.2, 0.8, 1]) < 4 * errors).all()
    assert errors.max() < 0.03
    without_gaps, _ = weight_fits.fit_power(showers[gap == 0], 1.0, PROBE)
    assert without_gaps.exponents == pytest.approx([0.6, 0.3, -0.2], abs=0.02)


def test_the_ecals_scale_comes_back_whatever_its_resolution(rng):
    energy, nominal = rng.uniform(2, 50, SIZE), np.zeros((SIZE, 5))
    nominal[:, 0] = 0.6 * energy / 1.25 * rng.normal(1, 0.3, SIZE)
    scale, record = weight_fits.fit_ecal_scale("it", showers_of(energy, nominal=nominal), 0.4 * energy, energy**0.5)
    assert scale == pytest.approx(1.25, abs=3 * record["errors"])
    assert record["errors"] == pytest.approx(1.25 * 0.3 / SIZE**0.5, rel=0.25)


def test_the_response_is_right_at_each_true_energy_and_in_each_region(rng):
    energy, endcap = np.exp(rng.uniform(0, 4.6, 5 * SIZE)), rng.random(5 * SIZE) < 0.3
    known, grid = Response(scale=1.1, power=0.98, offset=0.6, knee=2), np.geomspace(0.01, 200, 500)
    signal = np.interp(energy / np.where(endcap, 0.95, 1), known(grid, 0 * grid), grid)
    signal = rng.gamma(energy / 0.2, signal * 0.2 / energy)
    showers = showers_of(energy, endcap_share=endcap.astype(float))
    response, _ = weight_fits.fit_response(signal, showers, weight_fits.hadron_sigma(energy), 2, None)
    assert response.endcap == pytest.approx(0.95, abs=0.005)
    ratio = response(signal, showers.endcap_share) / energy
    for low, high, tolerance in (1, 3, 0.015), (3, 10, 0.01), (10, 30, 0.005), (30, 100, 0.005):
        assert ratio[(energy > low) & (energy < high)].mean() == pytest.approx(1, abs=tolerance)


def test_density_weights_come_back_with_neutrons_among_the_showers(rng):
    nominal = np.array([1, 0.01, 0.04, 0.08, 0.3])
    weights = nominal[:, None] * rng.uniform(0.5, 2, (5, 4))
    sums = rng.exponential(1, (SIZE, 5, 4)) / nominal[:, None] * rng.uniform(0.1, 4, (SIZE, 1, 1))
    energies = np.zeros((SIZE, 5))
    energies[:, 2] = rng.exponential(1, SIZE)
    pdg, visible = rng.choice([130, 2112, -2112], SIZE), (sums * weights).sum(axis=(1, 2)) + 1.5 * energies[:, 2]
    energy = visible + np.select([pdg == 2112, pdg == -2112], [0.94, -0.94])
    showers = showers_of(energy, densities=sums, nominal=energies, pdg=pdg, mass=np.full(SIZE, 0.94))
    counts = sums[:, 2:].sum(axis=2)
    density, _ = weight_fits.fit_density(showers, counts, nominal, PROBE, np.full(21, 0.02), False, 1.0)
    assert density.weights == pytest.approx(weights, rel=1e-3)
    assert density.muon_energy == pytest.approx(1.5, rel=1e-3)
    held, _ = weight_fits.fit_density(showers, counts, nominal, PROBE, np.full(21, 0.02), True, 1.0)
    assert (held.weights[:2] == 0.02).all()


def test_photon_weights_come_back(rng):
    nominal, hits = np.zeros((SIZE, 5)), rng.uniform(5, 500, SIZE)
    nominal[:, 0], nominal[:, 1] = hits * rng.uniform(0.01, 0.04, SIZE), rng.exponential(0.05, SIZE)
    showers = showers_of(np.ones(SIZE), nominal=nominal, ecal_hits=hits)
    showers = replace(showers, energy=0.9 * nominal[:, 0] + 0.002 * hits + nominal[:, 1])
    photons, _ = weight_fits.fit_photons(showers, 1.0)
    assert (photons.ecal_energy, photons.ecal_hits) == pytest.approx((0.9, 0.002))
    assert photons.response(np.array([0.3, 10]), np.zeros(2)) == pytest.approx([0.3, 10], rel=1e-3)
