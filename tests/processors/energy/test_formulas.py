import numpy as np
import pytest

from processors.energy.estimator import EnergyEstimator

METHODS = "linear", "quadratic", "split", "polynomial"
# Every mix of thresholds in steps of 2 %, the pure ones included.
MIXES = np.array([(50 - a - b, a, b) for a in range(51) for b in range(51 - a)]) / 50
SIZES = np.r_[1, 2, 5, 10:350:40, 350:460:5, 460:1700:40, 2000, 3000, 5000, 20_000]


def formulas(name):
    return EnergyEstimator(calibration=name).constants.formulas


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("linear", [0.631, 6.309, 63.09]),
        ("quadratic", [0.553, 5.549, 57.12]),
        ("split", [0.569, 5.702, 59.12]),
        ("polynomial", [0.579, 5.787, 57.91]),
    ],
)
def test_the_papers_tables_give_the_values_worked_by_hand(method, expected):
    counts = np.outer([10, 100, 1000], [0.76, 0.18, 0.06])
    assert formulas("paper").energy(method, counts) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_the_published_value_holds_for_typical_showers(method):
    counts = np.array([n * np.array(mix) / 100 for n in (30, 340, 460, 1200) for mix in ((85, 13, 2), (70, 20, 10))])
    paper = formulas("paper")
    assert paper.energy(method, counts) == pytest.approx(paper.formula(method)(counts), rel=1e-12)


@pytest.mark.parametrize("calibration", ["paper", "ild"])
@pytest.mark.parametrize("method", METHODS[1:])
def test_for_any_mix_the_energy_rises_without_jumps_and_stays_near_the_linear_one(calibration, method):
    fitted, counts = formulas(calibration), (MIXES[:, None] * SIZES[:, None]).reshape(-1, 3)
    energy, linear = (fitted.energy(name, counts).reshape(len(MIXES), -1) for name in (method, "linear"))
    slope = np.diff(energy) / np.diff(linear)
    assert slope.min() > 0
    assert slope.max() < 4.5
    assert 0.399 < (energy / linear).min() < (energy / linear).max() < 1.701
    usual = np.abs(MIXES - [0.73, 0.2, 0.07]).max(axis=1) < 0.015
    assert np.abs(energy / linear - 1)[usual].max() < 0.25


def test_where_the_published_forms_fail_ours_do_not():
    paper, second_only, huge = formulas("paper"), np.array([[0, 250.0, 0]]), np.array([[3800, 900, 300.0]])
    assert paper.formula("polynomial")(second_only) < 0 < paper.energy("polynomial", second_only)
    assert paper.formula("split")(huge) == pytest.approx(-392, abs=1)
    assert paper.energy("split", huge) == pytest.approx(84.99 * 5000 / 1500, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_no_hits_are_no_energy(method):
    assert formulas("paper").energy(method, np.zeros((2, 3))).tolist() == [0, 0]
    assert formulas("paper").energy(method, np.zeros((0, 3))).shape == (0,)
