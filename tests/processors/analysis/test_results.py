import numpy as np
import pytest

from processors.analysis.hit_counts import hit_rows
from processors.analysis.plots import select
from processors.analysis.results import Binning, Measurement, Series
from processors.analysis.samples import DIJETS, Generated, energy_points

BINNING = Binning({"barrel": (0, 0.7), "endcap": (0.8, 0.95)}, [7, 14], [45], [0, 0.7, 0.95], 50, 50)


def events(species, energies, each=2000):
    rng, size = np.random.default_rng(3), each * len(energies)
    flags = np.zeros(size, bool), np.ones(size, bool)
    angles = rng.uniform(0, 0.95, size), rng.uniform(-np.pi, np.pi, size)
    return Generated(
        np.full(size, species), *flags, np.repeat(energies, each).astype(float), *angles, np.ones(size)
    ), rng


def measured(truth, **energies):
    series = {Series("methods", "real", name): values for name, values in energies.items()}
    return Measurement("it", truth, series, BINNING).rows(None)


def agrees(rows, expected, within, **wanted):
    (row,) = select(rows, **wanted)
    return abs(row.value - expected) < 3.5 * row.error + 1e-6 and row.error < within


def test_known_responses_and_resolutions_come_back():
    truth, rng = events(130, [5, 10, 20, 40, 80])
    spread = rng.normal(0, np.hypot(0.5 / np.sqrt(truth.energy), 0.04))
    plain = truth.energy * (1 + spread) * np.where(truth.cos_theta > 0.75, 0.95, 1.02)
    rows = measured(truth, plain=plain, sharp=truth.energy * (1 + 0.8 * spread), flat=20 * np.sqrt(plain.clip(0) / 20))
    assert agrees(rows, -6.86, 0.5, quantity="Mean90: endcap / barrel − 1", method="plain")
    rows = select(rows, region="barrel")
    assert agrees(rows, 2, 0.7, quantity="linearity", method="plain", x=20)
    assert agrees(rows, 11.87, 1, quantity="resolution", method="plain", x=20)
    assert agrees(rows, 50, 5, quantity="S of resolution", method="plain")
    assert agrees(rows, 0.789 * 4, 0.6, quantity="C of RMS90 resolution", method="plain")
    assert agrees(rows, 20, 0.5, quantity="gain in RMS90 resolution over plain", method="sharp")
    # A response that flattens halves σ/E, and gains nothing.
    assert agrees(rows, 11.87 / 2, 0.5, quantity="σ/E", method="flat", x=20)
    assert abs(select(rows, quantity="gain in RMS90 resolution over plain", method="flat")[0].value) < 2


def test_jets_by_energy_and_angle():
    truth, rng = events(DIJETS, [30, 91.2])
    rows = measured(truth, only=truth.energy * rng.normal(1, np.where(truth.cos_theta < 0.7, 0.03, 0.06)))
    assert agrees(rows, 2**0.5 * 0.789 * 3, 0.15, quantity="JER", region="barrel", x=30)
    by_angle = [row.value for row in select(rows, quantity="JER", region="91.2 GeV", axis="cos_theta")]
    assert by_angle == pytest.approx([3.35, 6.7], rel=0.1)


def test_beam_energies_that_share_a_bin_stay_apart():
    beams = np.r_[np.tile([9.9998, 10.0002], 30), np.full(60, 11.0)]
    labels = energy_points(np.r_[beams, 8, 9, 13, 15, np.full(60, 20.0)], [7, 14], 50)
    assert np.unique(labels, return_counts=True)[1].tolist() == [60, 60, 3, 61]


def test_hits_are_scaled_to_20_gev_and_phi_is_folded():
    truth, _ = events(130, [10, 20, 40])
    folded = (np.degrees(truth.phi) + 22.5) % 45 - 22.5
    counts = np.outer((truth.energy / 20) ** 0.9 * (1 + 0.1 * (folded > 0)), [210, 60, 30])
    rows = list(hit_rows("it", truth, {"none": counts}, 8, BINNING))
    assert agrees(rows, 31.5, 0.1, quantity="hits", method="N3", x=20)
    assert [row.value for row in select(rows, axis="phi")] == pytest.approx([300] * 3 + [330] * 3, rel=2e-3)
