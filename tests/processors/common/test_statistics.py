import math

import numpy as np
import pytest
from scipy import optimize, stats

from processors.common import statistics


@pytest.mark.parametrize("size", [1, 2, 9, 10, 30, 57, 200])
def test_rms90_agrees_with_brute_force(size):
    values = np.random.default_rng(size).standard_t(3, size)
    inside = (values[(values >= low) & (values <= high)] for low in values for high in values)
    best = min((part for part in inside if 10 * len(part) >= 9 * size), key=np.ptp)
    assert statistics.mean_rms_90(values) == pytest.approx((best.mean(), best.std()))


def test_the_jet_resolution_of_a_gaussian():
    values = stats.norm(100, 3).ppf((np.arange(20_000) + 0.5) / 20_000)
    assert statistics.jet_resolution(values) == pytest.approx(math.sqrt(2) * 0.7893 * 0.03, rel=1e-3)


def test_the_two_step_fit_agrees_with_fits_to_a_histogram():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(20, 2, 40_000), 20 - rng.exponential(5, 10_000)]
    counts, edges = np.histogram(values, 800, (0, 40))
    x = (edges[1:] + edges[:-1]) / 2

    def gaussian(x, height, mean, sigma):
        return height * np.exp(-0.5 * ((x - mean) / sigma) ** 2)

    first, _ = optimize.curve_fit(gaussian, x, counts, (400, 19, 3))
    core = np.abs(x - first[1]) < 1.5 * first[2]
    second, _ = optimize.curve_fit(gaussian, x[core], counts[core], first, np.sqrt(gaussian(x[core], *first)))
    assert statistics.gaussian_cores(values[None])[:, 0] == pytest.approx(second[1:], rel=5e-3)
    assert second[2] < 0.7 * values.std()


def test_a_sample_without_a_peak_has_no_core():
    assert np.isnan(statistics.gaussian_cores(np.full((1, 50), 3.0))).all()
    assert math.isnan(statistics.error_of(np.array([1, 1.1, np.nan, np.nan, 0.9])))


@pytest.mark.parametrize("figures", [statistics.gaussian_cores, statistics.means_rms_90])
@pytest.mark.parametrize("size", [600, 5000])
def test_bootstrap_errors_are_the_scatter_of_repeated_samples(figures, size):
    rng = np.random.default_rng(1)
    samples = rng.normal(10, 1, (150, size))
    estimates = [statistics.Bootstrap(np.ones(size), 60, rng).estimate(figures, sample) for sample in samples[:6]]
    errors = np.mean([[statistics.error_of(figure) for figure in estimate] for estimate in estimates], axis=0)
    assert errors == pytest.approx(figures(samples).std(axis=1), rel=0.35)


def test_slopes_and_the_fit_of_the_resolution():
    energies, noise = (
        np.array([5.0, 10, 20, 40, 80]),
        np.c_[np.ones(5), np.random.default_rng(2).normal(1, 0.01, (5, 50))],
    )
    assert statistics.local_slopes(energies, energies[:, None] ** 0.8 * noise)[:, 0] == pytest.approx([0.8] * 5)
    resolutions = np.hypot(0.5 / np.sqrt(energies), 0.04)[:, None] * noise
    assert statistics.fit_resolution(energies, resolutions)[:, 0] == pytest.approx([0.5, 0.04])
    assert np.isnan(statistics.fit_resolution(energies[:2], resolutions[:2])).all()
