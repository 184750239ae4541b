import numpy as np
import pytest
from toys import digitised, photon, run, sizes, walk

from pipeline import InputError
from processors.flow import clusters
from processors.flow.clustering.clusterer import Clusterer
from processors.flow.clustering.grid import cube_key, gather, make_grid
from processors.flow.clustering.photons import PhotonFinder
from processors.flow.clustering.shapes import measure_shapes, nearest_fragments
from processors.tracking.selector import TrackSelector

ECAL, HCAL = "EcalBarrelCollectionRec", "HcalBarrelCollectionDigi"
LAYERS = 2080.2 + 27.125 * np.arange(48)


def column(y, layers, level=1, time=0):
    """A line of HCAL hits along x."""
    return [(LAYERS[layer], y, 0, level, time) for layer in layers]


def trail(momentum, charge=-1):
    """A track from the origin and its minimum-ionising hits in the ECAL barrel."""
    point, direction = np.zeros(3), np.array(momentum, float)
    hits, flown, last = [], 0, 0
    while point[0] < 2000:
        point, direction = walk(point, direction, charge, 6.0, steps=1)
        flown += 6
        last = flown if np.hypot(*point[:2]) < 1760 else last
        hits += [(*point, 0.007)] if point[0] > 1810 else []
    return ((0, 0, 0), momentum, charge, 16, last), hits


def test_the_grid_finds_every_point_within_its_size():
    points = np.random.default_rng(1).normal(0, 40, (400, 3)).astype("f4")
    grid, found = make_grid(points, np.arange(400), 24.0), np.empty(400, int)
    for row in range(400):
        near = found[: gather(grid, cube_key(points, row, 24.0), found)].tolist()
        assert len(set(near)) == len(near)
        assert set(np.flatnonzero(np.linalg.norm(points - points[row], axis=1) < 24)) <= set(near)


def test_shapes_and_neighbours_agree_with_brute_force():
    generator = np.random.default_rng(2)
    lines = generator.normal(size=(60, 1, 3)) * np.linspace(-30, 30, 9)[:, None] + generator.normal(0, 1, (60, 9, 3))
    points = lines + generator.uniform([2100, -700, -700], [3000, 700, 700], (60, 1, 3))
    hits = Clusterer().hits(digitised(**{HCAL: np.column_stack([points.reshape(-1, 3), np.ones(540)])}))
    shapes = measure_shapes(hits, np.array([0, 45, 60]), clusters.Members(9 * np.arange(61), np.arange(540)))
    assert shapes.centre == pytest.approx(points.mean(axis=1), abs=0.01)
    assert shapes.length == pytest.approx(
        [np.sqrt(np.linalg.eigvalsh(np.cov(p.T, ddof=0))[-1]) for p in points], rel=0.02
    )
    for one, found in enumerate(nearest_fragments(shapes, 600.0)):
        apart = shapes.centre - shapes.centre[one]
        squared = (apart**2).sum(axis=1) - 0.85 * (apart @ shapes.centre[one]) ** 2 / (shapes.centre[one] ** 2).sum()
        allowed = [i for i in np.argsort(squared) if i != one and squared[i] < 600**2 and (i < 45) == (one < 45)]
        assert found.tolist() == [*allowed, *[-1] * 8][:8]


def test_separate_lines_make_separate_trees_and_a_free_hit_is_recovered():
    hits = column(0, range(10)) + column(55, range(12)) + column(-85, [4]) + column(900, [30])
    made = run(digitised(**{HCAL: hits}), Clusterer(charged=None, fragments="Fragments", merge_gap=(1,) * 5))
    assert sizes(made.collection("Fragments")) == [11, 12, 1]


def test_a_large_tree_is_cut_into_fragments_that_merge_again():
    made = run(digitised(**{HCAL: column(0, range(30))}), Clusterer(charged=None, fragments="Fragments", max_hits=10))
    assert (sizes(made.collection("Fragments")), sizes(made.collection("Showers"))) == ([10, 10, 10], [30])


@pytest.mark.parametrize(("resolution", "expected"), [(None, [20]), (0.1, [10, 10]), (10, [20])])
def test_connectors_are_causal_only_with_timing(resolution, expected):
    hits = column(0, range(10), time=8) + column(0, range(10, 20), time=20)
    made = run(digitised(**{HCAL: hits}), Clusterer(charged=None, fragments="Fragments", time_resolution=resolution))
    assert sizes(made.collection("Fragments")) == expected


@pytest.mark.parametrize(("momentum", "expected"), [(30, [(0, 40)]), (6, [(0, 20), (-1, 20)])])
def test_a_track_takes_a_nearby_cluster_only_if_its_energy_allows(momentum, expected):
    flight, mips = trail((momentum, 0, 0))
    y = mips[-1][1]
    hits = column(y + 40, range(20), level=3) + column(y + 300, range(20), level=3)  # 7.3 GeV each
    showers = run(digitised([flight], **{ECAL: mips, HCAL: hits}), TrackSelector(), Clusterer()).collection("Showers")
    in_hcal = showers["subdetectorEnergies"].reshape(-1, 6)[:, 1] / 0.363042
    assert list(zip(clusters.shapes_of(showers)["chargedParticle"], in_hcal.round(), strict=True)) == expected


@pytest.mark.parametrize("distance", [20, 60])
def test_two_close_photons_are_told_apart(distance):
    generator = np.random.default_rng(3)
    hits = np.vstack([photon(10, 100, 200, generator), photon(4, 100, 200 + distance, generator)])
    cells, cell = np.unique(hits[:, :3].round(2), axis=0, return_inverse=True)
    events = digitised(**{ECAL: np.column_stack([cells, np.bincount(cell, hits[:, 3])])})
    found = run(events, PhotonFinder(charged=None)).collection("PhotonCandidates")
    assert sorted(found["energy"]) == pytest.approx([4, 10], rel=0.08)


@pytest.mark.parametrize(("distance", "photons"), [(0, 0), (25, 1)])
def test_a_shower_on_a_track_is_no_photon_but_one_beside_it_is(distance, photons):
    flight, mips = trail((40, 0, 0))
    shower = photon(10, mips[0][1], distance, np.random.default_rng(4))
    made = run(digitised([flight], **{ECAL: [*mips, *shower]}), TrackSelector(), PhotonFinder())
    found = made.collection("PhotonCandidates")
    assert len(found) == photons
    assert not (found["hits.index"] < len(mips)).any()


@pytest.mark.parametrize(
    ("hits", "message"),
    [
        ({HCAL: column(0, [1], level=0.0367)}, "must hold the threshold level 1, 2 or 3"),
        ({ECAL: [(1820, 0, 0, -1)]}, "negative energy"),
        ({ECAL: [(1820, np.inf, 0, 1)]}, "position.y holds the non-finite value inf"),
        ({ECAL: [(1e12, 0, 0, 1)]}, "over 100 m"),
        ({ECAL: np.ones((200_001, 4))}, "200001 calorimeter hits; the limit is 200000"),
    ],
)
def test_senseless_hits_are_refused(hits, message):
    with pytest.raises(InputError, match=message):
        run(digitised(**hits), Clusterer(charged=None))


@pytest.mark.parametrize(("level", "expected"), [(1, [28]), (3, [8, 20])])
def test_only_a_small_fragment_joins_a_larger_one_beyond_the_gap(level, expected):
    events = digitised(**{HCAL: column(0, range(20), level=3) + column(400, range(8), level=level)})
    clusterer = Clusterer(charged=None, merge_gap={"hcal": 200}, small_fragment=1)
    assert sorted(sizes(run(events, clusterer).collection("Showers"))) == expected
