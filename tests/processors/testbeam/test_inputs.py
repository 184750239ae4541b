"""Features, edges and targets, none of which needs torch."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from toys import DHCAL, read, run, stack_hits

from processors.detector.hits import HitProcessor
from processors.flow.clusters import whole_events
from processors.testbeam.neural import features, graphs
from processors.testbeam.neural.spool import Spool
from processors.testbeam.neural.targets import Examples, linearise
from processors.testbeam.nodes import showers_of
from processors.testbeam.readout import DigitalReadout


def clouds_of(events):
    processor = HitProcessor(detector="RPWELL_DHCAL")
    grid, showers = showers_of(processor, events, whole_events(processor.hits(events)))
    return features.clouds_of(showers, grid, np.arange(len(events)))


@pytest.fixture(scope="module")
def real():
    return clouds_of(run(read(DHCAL).take(np.arange(10)), DigitalReadout()))


def test_a_small_shower_by_hand():
    clouds = clouds_of(stack_hits([], [(0, 0, 2), (0, 0, 3), (1, 0, 3), (3, 0, 3), (0, 0, 5)]))
    assert clouds.offsets.tolist() == [0, 0, 4]
    counts = np.expm1(clouds.nodes).round(4)
    assert counts[:, features.PADS].tolist() == [1, 2, 1, 1]
    assert counts[:, features.BESIDE].tolist() == [0, 1, 0, 0]
    assert counts[:, features.AROUND].tolist() == [0, 2, 2, 0]
    assert counts[:, features.BEFORE].tolist() == [0, 1, 0, 0]
    assert counts[:, features.BEHIND].tolist() == [2, 0, 0, 0]
    assert counts[:, features.VOLUME].tolist() == [3, 4.5, 2, 3]
    whole = np.expm1(clouds.showers[1]).round(4)
    assert whole[[features.PAD_COUNT, features.NODE_COUNT, features.FIRST_LAYER]].tolist() == [5, 4, 2]
    assert whole[features.CLASSES : features.CLASSES + 3].tolist() == [2, 0, 3]


def test_a_symmetry_of_the_stack_changes_only_the_two_coordinates():
    cells = np.unique(
        np.random.default_rng(2).normal([3, -2, 12], [3, 3, 4], (300, 3)).round().clip([-50, -50, 1]), axis=0
    )
    turned = np.column_stack([cells[:, 1], -1 - cells[:, 0], cells[:, 2]])
    one, other = clouds_of(stack_hits(cells)), clouds_of(stack_hits(turned))
    back = other.nodes.copy()
    back[:, 0], back[:, 1] = -other.nodes[:, 1], other.nodes[:, 0]
    assert KDTree(back).query(one.nodes)[0].max() < 1e-4
    assert other.showers == pytest.approx(one.showers, abs=1e-5)


def test_box_edges_are_all_pairs_within_the_box(real):
    expected = set()
    for first, stop in zip(real.offsets, real.offsets[1:], strict=False):
        apart = np.abs(real.nodes[first:stop, None, :3] - real.nodes[first:stop, :3])
        expected |= {*map(tuple, first + np.argwhere((apart <= 1.03 * np.array([0.5, 0.5, 1.4])).all(axis=2)))}
    edges = graphs.box_edges(real, 50, 140)
    assert edges.shape[1] == len(expected)
    assert {*map(tuple, edges.T)} == expected


def test_nearest_edges_are_those_of_a_tree_search(real):
    source, target = graphs.nearest_edges(real, 5)
    lengths = np.linalg.norm(real.nodes[source, :3] - real.nodes[target, :3], axis=1)
    showers = np.split(real.nodes[:, :3], real.offsets[1:-1])
    expected = np.concatenate([KDTree(points).query(points, 6)[0].ravel() for points in showers])
    assert lengths == pytest.approx(expected[np.isfinite(expected)], abs=1e-5)


def test_the_spool_gives_back_any_showers(real, tmp_path):
    spool = Spool(tmp_path)
    spool.add(real)
    spool.add(real)
    spool.finish()
    taken = spool.take(np.array([13, 0]))
    spool.close()
    rows = np.r_[real.offsets[3] : real.offsets[4], : real.offsets[1]]
    assert taken.nodes == pytest.approx(real.nodes[rows], rel=1e-3, abs=1e-4)
    assert taken.showers.tolist() == real.showers[[3, 0]].tolist()


def test_a_bent_response_is_made_linear():
    random = np.random.default_rng(3)
    true = np.exp(random.uniform(np.log(0.5), np.log(72), 40_000))
    linearisation = linearise(1.3 * true**0.92 * random.normal(1, 0.05, len(true)), true)
    energies = np.array([3, 10, 45])
    assert linearisation(1.3 * energies**0.92) == pytest.approx(energies, rel=0.004)


def test_balanced_species_weigh_the_same_at_each_energy():
    random = np.random.default_rng(4)
    energy = random.uniform(1, 61, 24_000)
    species = (random.random(len(energy)) < 0.2 + energy / 100).astype(int)
    weights = Examples(energy, species, None, None).balance()
    for chosen in (energy < 21, energy > 41):
        assert np.average(species[chosen], weights=weights[chosen]) == pytest.approx(0.5, abs=0.01)
