import numpy as np
import pytest
from scipy import stats

from processors.digitization.sipm import fired_pixels, light_behind


@pytest.mark.parametrize("light", [0.3, 15.0, 49.0, 51.0, 3000.0])
def test_fired_pixels_are_binomial(light):
    stream, true = np.array([1], np.uint64), stats.binom(2000, 1 - np.exp(-light / 2000))
    counts = np.array([fired_pixels(stream, light, 2000) for _ in range(20_000)])
    assert counts.mean() == pytest.approx(true.mean(), abs=4 * true.std() / np.sqrt(len(counts)))
    assert counts.std() == pytest.approx(true.std(), rel=0.03)


def test_the_saturation_is_undone_and_goes_on_straight_near_the_end():
    assert light_behind(1000.0, 2000) == pytest.approx(2000 * np.log(2))
    assert light_behind(2000.0, 2000) == pytest.approx(2000 * np.log(20) + 100 / 0.05)
