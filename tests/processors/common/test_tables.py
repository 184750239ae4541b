import numpy as np
import pytest
from scipy import stats

from pipeline.events import random
from processors.common.tables import group, number_keys, stable_order


@pytest.mark.parametrize("size", [0, 1, 2, 7, 300])
def test_sorting_grouping_and_numbering_agree_with_numpy(size):
    keys = np.random.default_rng(size).integers(-1, 20, size)
    assert stable_order(keys.astype(float)).tolist() == np.argsort(keys, kind="stable").tolist()
    offsets, members = group(keys, 20)
    assert [part.tolist() for part in np.split(members, offsets[1:-1])] == [
        np.flatnonzero(keys == k).tolist() for k in range(20)
    ]
    numbers, _, count = number_keys(keys << 40)
    first_seen = list(dict.fromkeys(keys.tolist()))
    assert (numbers.tolist(), count) == ([first_seen.index(key) for key in keys], len(first_seen))


@pytest.mark.parametrize(
    ("draw", "arguments", "law"),
    [
        (random.uniform, (), stats.uniform),
        (random.normal, (), stats.norm),
        (random.gamma, (2.3,), stats.gamma(2.3)),
        (random.gamma, (0.4,), stats.gamma(0.4)),
    ],
)
def test_random_streams_follow_their_laws(draw, arguments, law):
    stream = np.array([1], np.uint64)
    assert stats.kstest([draw(stream, *arguments) for _ in range(20_000)], law.cdf).pvalue > 0.01
