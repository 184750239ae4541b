"""Each input of the network, against a slow calculation from the hits and from tracks followed in small steps."""

import numpy as np
import pytest
from numpy.linalg import norm
from toys import GEV_MM, digitised, photon, run, walk

from processors.flow.clustering.clusterer import Clusterer
from processors.flow.clustering.photons import PhotonFinder
from processors.flow.clusters import shapes_of
from processors.flow.reclustering.candidates import CANDIDATE, TRACK
from processors.flow.reclustering.features import Features, Units
from processors.flow.reclustering.fragments import FRAGMENT, PAIR
from processors.flow.reclustering.reclusterer import Reclusterer
from processors.flow.reclustering.species import SHOWER, describe_showers
from processors.tracking.selector import TrackSelector

CELL, MIP = 5.09, 1.525e-4 * 41.65309
START = (0, 0, 0), (8, 0, 2), 1
FLIGHT, FACE_PATH = (*START, 16, 1820), 1878.0


def events_with(flights, **hits):
    return run(digitised(flights, **hits), TrackSelector(), PhotonFinder(), Clusterer(fragments="Fragments"))


@pytest.fixture(scope="module")
def scene():
    """A pion that showers in the HCAL, with some hits in the muon system, and a photon beside it."""
    generator = np.random.default_rng(2)
    trail = [(*walk(*START, FACE_PATH + path)[0], 0.007) for path in np.arange(6, 180, 7)]
    core = walk(*START, FACE_PATH + 450)[0]
    places = core + generator.normal(size=(90, 3)) * [60, 20, 20]
    times = norm(places, axis=1) / 299.792458 + generator.exponential(3, 90)
    hcal = np.column_stack([places, generator.integers(1, 4, 90), times])
    ecal = np.vstack([trail, photon(3, -120, 430, generator)])
    muon = [(4600 + 140 * i, -1200, 1200, 0.05) for i in range(5)]
    events = events_with([FLIGHT], EcalBarrelCollectionRec=ecal, HcalBarrelCollectionDigi=hcal, MuonBarrelHits=muon)
    reclusterer = Reclusterer(time_resolution=0.4, max_distance=5000)
    return reclusterer, events, reclusterer.measure(events)


def check(features, record, expected, **tolerance):
    assert list(expected) == list(features.steps)
    found = dict(zip(features.steps, record.tolist(), strict=True))
    assert found == pytest.approx({key: float(value) for key, value in expected.items()}, **tolerance)


def off(vector, direction):
    return norm(np.cross(vector, direction)) / norm(direction)


def cosine(one, other):
    return one @ other / norm(one) / norm(other)


class Fragment:
    def __init__(self, scene, i):
        reclusterer, events, measured = scene
        members, hits = measured.shapes.members, reclusterer.hits(events)
        self.rows = rows = members.hits[members.offsets[i] : members.offsets[i + 1]]
        self.places, self.energies, self.depths = (
            t[rows].astype(float) for t in (hits.position, hits.energy, hits.depth)
        )
        self.energy, self.centre, self.axis = self.energies.sum(), self.mean(self.places), measured.shapes.axis[i]
        self.start, self.end = self.places[self.depths.argmin()], self.places[::-1][self.depths[::-1].argmax()]
        self.calorimeter, self.levels = hits.calorimeter[rows[0]], hits.level[rows]
        delays = (hits.time[rows] - norm(self.places, axis=1) / 299.792458)[: None if self.calorimeter == 1 else 0]
        self.delay = (delays[delays <= 5].mean() if (delays <= 5).any() else 5) if len(delays) else 0
        self.late_share, self.on_trail = np.sum(delays > 5) / len(rows), np.sum(reclusterer.trails(events)[rows] >= 0)

    def mean(self, values):
        return np.average(values, axis=0, weights=self.energies)

    def rms(self, values):
        return np.sqrt(self.mean(np.square(values)))


def test_inputs_are_signed_logarithms_in_the_detectors_own_units():
    features = Features(length=(2, "cell"), energy=(3, "MIP"), delay=(0.1, "ns"))
    records = features.of(length=np.array([10, 1000]), energy=np.array([-0.09, 0.015]), delay=np.array([102.3, 0]))
    first, second = features.as_inputs(records, Units(cell=5, mip=0.01))
    assert first == pytest.approx([1, -2, 10], abs=1e-5)
    assert second == pytest.approx(np.log2([101, 1.5, 1]), abs=0.09)


def test_fragments(scene):
    _, events, measured = scene
    assert set(measured.shapes.calorimeter) == {0, 1, 2}
    for i, record in enumerate(measured.fragments):
        f = Fragment(scene, i)
        mips, count, timed = (f.calorimeter == 0) * f.energies / MIP, len(f.rows), f.calorimeter == 1
        length, cos_theta = f.rms((f.places - f.centre) @ f.axis), abs(f.centre[2]) / norm(f.centre)
        expected = {
            "in_ecal": f.calorimeter == 0,
            "in_hcal": f.calorimeter == 1,
            "in_muon_system": f.calorimeter == 2,
            "is_photon": events.collection("Fragments")["type"][i] == 22,
            "energy": f.energy,
            "large_energy": f.energy,
            "hits": count,
            "hit_energy": f.energy / count,
            "medium_share": np.mean((f.levels == 2) | (mips > 4)),
            "dense_share": np.mean((f.levels == 3) | (mips > 14)),
            "trail_hits": f.on_trail,
            "largest_share": f.energies.max() / f.energy,
            "start_depth": f.depths.min(),
            "end_depth": f.depths.max(),
            "depth": f.mean(f.depths),
            "depth_spread": f.rms(f.depths - f.mean(f.depths)),
            "length": length,
            "width": f.rms([off(place - f.centre, f.axis) for place in f.places]),
            "flight_width": f.rms([off(place, f.centre) for place in f.places]),
            "axis_sine": off(f.axis, f.centre),
            "start_offset": off(f.start, f.centre),
            "cos_theta": cos_theta,
            "forwardness": 1 / (1.001 - cos_theta),
            "hit_density": count / (length / (2 * CELL) + 1),
            "delay": f.delay,
            "late_share": f.late_share,
            "is_timed": timed,
            "time_precision": timed / 0.5,
        }
        # The spread is a difference of large squares in single precision.
        assert record["depth_spread"] == pytest.approx(expected["depth_spread"], abs=1)
        check(FRAGMENT, record, expected | {"depth_spread": record["depth_spread"]}, rel=2e-3, abs=2e-3)


def test_pairs(scene):
    _, events, measured = scene
    trees, samples = shapes_of(events.collection("Fragments"))["tree"], measured.shapes.samples
    for i, k in np.argwhere(measured.neighbours >= 0):
        j = measured.neighbours[i, k]
        own, other = Fragment(scene, i), Fragment(scene, j)
        way = other.centre - own.centre
        expected = {
            "gap": min(norm(a - b) for a in samples[i].T for b in samples[j].T),
            "distance": norm(way),
            "outward": norm(way) * cosine(way, own.centre),
            "off_flight": off(way, own.centre),
            "off_own_axis": off(way, own.axis),
            "off_other_axis": off(way, other.axis),
            "own_cosine": cosine(way, own.axis),
            "other_cosine": cosine(way, other.axis),
            "axes_cosine": cosine(own.axis, other.axis),
            "start_to_end": norm(own.start - other.end),
            "end_to_start": norm(own.end - other.start),
            "start_to_start": norm(own.start - other.start),
            "same_tree": trees[i] == trees[j],
            "energy_ratio": other.energy / (own.energy + 3 * MIP),
            "pull": other.energy / (way @ way + 16 * CELL**2),
            "delay": (own.calorimeter == other.calorimeter == 1) * (other.delay - own.delay),
        }
        assert measured.pairs[i, k]["pull"] == pytest.approx(expected["pull"], rel=1e-3)
        check(PAIR, measured.pairs[i, k], expected, rel=5e-3, abs=2e-3)


def test_candidates(scene):
    reclusterer, events, measured = scene
    paths, marks = np.arange(-200.0, 900), shapes_of(events.collection("Fragments"))
    line = np.array([walk(*START, FACE_PATH + path, steps=40)[0] for path in paths])
    (entry, momentum), launch = walk(*START, FACE_PATH), walk(*START, 16)[1]
    centre = np.array([0, -8 / GEV_MM])

    def beside(point):
        distances = norm(line - point, axis=1)
        return paths[distances.argmin()], distances.min()

    for i in np.flatnonzero(measured.shapes.calorimeter < 2):
        f, record = Fragment(scene, i), measured.candidate_features[i, 0]
        way = f.centre - entry
        lengths = dict(zip(("path", "offset"), beside(f.centre), strict=True)) | {
            "line_offset": np.sqrt(way @ way - 0.98 * max(way @ momentum / norm(momentum), 0) ** 2),
            **dict(zip(("start_path", "start_offset"), beside(f.start), strict=True)),
            **dict(zip(("end_path", "end_offset"), beside(f.end), strict=True)),
            "start_distance": norm(f.start - entry),
            "distance": norm(way),
            "off_axis": off(way, f.axis),
            "outside": norm(f.centre[:2] - centre) - 8 / GEV_MM,
            "launch_offset": off(f.centre, launch),
        }
        numbers = {
            "axis_cosine": cosine(way, f.axis),
            "axis_sine": off(f.axis, momentum),
            "line_cosine": cosine(way, momentum),
            "holds_trail": marks["trail"][i] == 0,
            "tree_holds_trail": reclusterer.trails(events)[int(marks["tree"][i])] == 0,
            "energy_share": f.energy / np.sqrt(68 + 0.14**2),
            "rank": 0,
            "launch_tilt": abs(f.centre[2] / norm(f.centre) - 2 / np.sqrt(68)),
        }
        assert {*lengths, *numbers} == set(CANDIDATE.steps)
        for expected, tolerance in ((lengths, 1.5), (numbers, 0.004)):
            assert [record[key] for key in expected] == pytest.approx(
                list(map(float, expected.values())), abs=tolerance
            )


def test_a_track_that_reaches_the_calorimeter(scene):
    entry, last = walk(*START, FACE_PATH), walk(*START, 1820)[0]
    expected = {
        "energy": 8.247,
        "large_energy": 8.247,
        "momentum": 8.246,
        "radiated": 0,
        "direction_cosine": 2 / 8.246,
        "entry_cosine": entry[0][2] / norm(entry[0]),
        "pointing": cosine(*entry),
        "ends_early": False,
        "last_to_entry": norm(entry[0] - last),
        "first_hit": 16,
        "has_relatives": False,
        "is_follower": False,
        "origin": 0,
        "charge": 1,
        "trail_hits": np.sum(scene[0].trails(scene[1]) == 0),
        "trail_energy": scene[0].hits(scene[1]).energy[scene[0].trails(scene[1]) == 0].sum(),
        "error": 0,
        "chi2": 0,
        "is_short": False,
        "impact": 0,
        "curls": False,
        "turns": 0,
        "is_neutral": False,
    }
    assert expected["trail_hits"] >= 25
    check(TRACK, scene[2].tracks[0], expected, rel=5e-3, abs=2e-3)


def test_tracks_of_a_conversion_and_a_poor_looper():
    legs = [((300, 0, 0), (2, 0, 0), charge, 20, path) for charge, path in ((1, 1460), (-1, 500))]
    events = digitised([*legs, ((0, 0, 0), (0, 0.3, 0.1), -1, 16, 940)])
    tracks, covariance = events.collection("Tracks"), np.zeros((6, 21))
    covariance[4, 5] = (0.02 * GEV_MM / 0.3) ** 2
    changes = {"trackStates.omega": tracks["trackStates.omega"] * [1, 1.25, 1, 1, 1, 1], "chi2": [0, 0, 33]}
    events.store["Tracks"] = tracks.replace(changes | {"ndf": [0, 0, 11], "trackStates.covMatrix.values": covariance})
    records = Reclusterer().measure(run(events, TrackSelector(), Clusterer(fragments="Fragments"))).tracks
    expected = {
        "radiated": [0.18, 0, 0],
        "ends_early": [0, 1, 0],
        "has_relatives": [1, 1, 0],
        "is_follower": [0, 1, 0],
        "origin": [1, 1, 0],
        "is_neutral": [1, 1, 0],
        "charge": [1, -1, -1],
        "error": [0, 0, 0.02],
        "chi2": [0, 0, 2],
        "is_short": [0, 0, 1],
        "impact": [np.hypot(300, 2 / GEV_MM) - 2 / GEV_MM] * 2 + [0],
        "curls": [0, 0, 1],
        "turns": [0, 0, (2411.8 - 940 / np.sqrt(10)) / (2 * np.pi * 0.1 / GEV_MM)],
    }
    for name, values in expected.items():
        assert records[name] == pytest.approx(values, abs=2e-3), name


def test_showers(scene):
    reclusterer, events, measured = scene
    graph, parts = reclusterer.graph(events)[0], measured.fragments
    chances = np.random.default_rng(1).random((len(parts), 7)).astype("f4")
    chance, offset = chances[:, 0] * (graph.candidates[:, 0] == 0), measured.candidate_features["offset"][:, 0]
    energy, hits = (
        [chance * parts[where] * parts[key] for where in ("in_ecal", "in_hcal")] for key in ("energy", "hits")
    )

    def spread(weights):
        mean = np.average(parts["depth"], weights=weights)
        return np.sqrt(np.average((parts["depth"] - mean) ** 2 + parts["depth_spread"] ** 2, weights=weights))

    expected = {
        "ecal_energy": energy[0].sum(),
        "ecal_hits": hits[0].sum(),
        "hcal_energy": energy[1].sum(),
        "hcal_hits": hits[1].sum(),
        "muon_hits": np.sum(chance * parts["in_muon_system"] * parts["hits"]),
        "ecal_match": energy[0].sum() / 8.247,
        "hcal_match": energy[1].sum() / 8.247,
        "ecal_hit_energy": energy[0].sum() / hits[0].sum(),
        "ecal_depth": np.average(parts["depth"], weights=energy[0]),
        "ecal_depth_spread": spread(energy[0]),
        "ecal_start": np.average(parts["start_depth"], weights=energy[0]),
        "ecal_width": np.average(parts["width"], weights=energy[0]),
        "ecal_offset": np.average(offset, weights=energy[0]),
        "ecal_largest_share": np.average(parts["largest_share"], weights=energy[0]),
        "hcal_hit_energy": energy[1].sum() / hits[1].sum(),
        "hcal_depth": np.average(parts["depth"], weights=hits[1]),
        "hcal_depth_spread": spread(hits[1]),
        "hcal_width": np.average(parts["width"], weights=hits[1]),
        "hcal_offset": np.average(offset, weights=hits[1]),
        "hcal_density": np.average(parts["hit_density"], weights=hits[1]),
    }
    assert expected["muon_hits"] > 0
    check(SHOWER, describe_showers(graph, chances)[0], expected, rel=0.01)


def test_a_track_and_its_mirror_image_along_the_beam_look_alike():
    events = digitised([((0, 0, 0), (3, 0, pz), 1, 16, 1820) for pz in (1, -1)])
    records = Reclusterer().measure(run(events, TrackSelector(), Clusterer(fragments="Fragments"))).tracks
    assert records[0].tolist() == pytest.approx(records[1].tolist(), abs=1e-4)
