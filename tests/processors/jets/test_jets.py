from itertools import combinations, product

import awkward as ak
import numpy as np
import pyarrow.parquet
import pytest
import uproot

from pipeline import Batch, Collection, Pipeline, SteeringError
from pipeline.testing import run_processors
from processors.jets.clustering import JetClusterer
from processors.jets.thrust import thrust_of

pytest.importorskip("fastjet")


def particles(counts, seed=0, **columns):
    momentum = np.random.default_rng(seed).normal(0, 5, (sum(counts), 3)).astype("f4")
    columns = {"momentum": momentum, "energy": np.hypot(np.linalg.norm(momentum, axis=1), 0.14)} | columns
    return Batch.of({"PFOs": Collection.of("ReconstructedParticle", np.cumsum([0, *counts]), columns)})


def slow_durham(pfos, count=1, y_cut=np.inf):
    """The members of each jet, and each y at which jets were joined, by the number that was left."""
    jets = {
        (i,): np.array([p["momentum"]["x"], p["momentum"]["y"], p["momentum"]["z"], p["energy"]])
        for i, p in enumerate(pfos)
    }
    square, joined = sum(p["energy"] for p in pfos) ** 2, {}

    def distance(pair):
        one, other = (jets[key] for key in pair)
        cos = one[:3] @ other[:3] / np.linalg.norm(one[:3]) / np.linalg.norm(other[:3])
        return 2 * min(one[3], other[3]) ** 2 * (1 - cos) / square

    while len(jets) > count and distance(pair := min(combinations(jets, 2), key=distance)) < y_cut:
        joined[len(jets) - 1] = distance(pair)
        jets[pair[0] + pair[1]] = jets.pop(pair[0]) + jets.pop(pair[1])
    return [sorted(key) for key in sorted(jets, key=lambda key: -jets[key][3])], joined


@pytest.mark.parametrize("end", [{"count": 2}, {"count": 4}, {"y_cut": 0.01}])
def test_durham_jets_are_those_of_a_slow_version(end):
    made = run_processors(particles([12, 0, 3, 1, 20, 9]), JetClusterer(**end))
    for pfos, jets, ids in zip(*(made[name].tolist() for name in ("PFOs", "Jets", "Jets_y")), strict=True):
        assert [[part["index"] for part in jet["particles"]] for jet in jets] == slow_durham(pfos, **end)[0]
        assert sum(jet["energy"] for jet in jets) == pytest.approx(sum(pfo["energy"] for pfo in pfos), 1e-5)
        for own in ids:
            assert own["parameters"] == pytest.approx([slow_durham(pfos)[1].get(n, 0) for n in range(1, 7)], 1e-4)


def test_durham_jets_are_those_that_a_public_dst_holds(shared):
    chain = Pipeline().add("JetClusterer", count=6)
    made = chain.run(shared / "data/public/ild_dst_lcio1.11.slcio", collect=["Jets", "Durham_6Jets"])
    assert ak.flatten(made["Jets"].energy).to_numpy() == pytest.approx(
        ak.flatten(ak.sort(made["Durham_6Jets"].energy, ascending=False)).to_numpy(), 1e-4
    )


def fan(*rows):
    """Massless particles in the plane of x and y, from their species, energy and azimuth."""
    pdg, energy, phi = np.array(rows).T
    return particles(
        [len(rows)],
        PDG=pdg,
        energy=energy,
        momentum=np.column_stack([np.cos(phi), np.sin(phi), 0 * phi]) * energy[:, None],
    )


@pytest.mark.parametrize("algorithm", [{"algorithm": "antikt"}, {"algorithm": "ee_genkt", "power": -1}])
def test_inclusive_jets_take_what_lies_within_their_radius(algorithm):
    events = fan((211, 10, 0), (22, 1, 0.45), (22, 2, 0.7), (211, 20, 3), (22, 0.5, -2))
    assert run_processors(events, JetClusterer(radius=0.5, min_energy=1, **algorithm))["Jets"].energy.tolist() == [
        [20, 11, 2]
    ]
    assert run_processors(events, JetClusterer(radius=0.2, min_energy=1.5, **algorithm))["Jets"].energy.tolist() == [
        [20, 10, 2]
    ]


def test_only_isolated_hard_particles_of_the_named_species_are_taken_out():
    events = fan((13, 20, 0), (22, 1, 0.1), (-11, 20, 1), (211, 3, 1.1), (22, 30, 2), (11, 4, 3), (211, 9, -2))
    made = run_processors(events, JetClusterer(count=2, isolate=["electrons", "muons"]))
    assert (made["Jets_isolated"].PDG.tolist(), ak.sum(made["Jets"].energy)) == ([[13]], 67)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "either `count` or `y_cut`"),
        ({"count": 2, "radius": 1}, "radius has no effect"),
        ({"algorithm": "antikt"}, "needs `radius`"),
    ],
)
def test_settings_that_do_not_go_together(settings, expected):
    with pytest.raises(SteeringError, match=expected):
        run_processors(particles([3]), JetClusterer(**settings))


def test_thrust_is_the_best_of_all_ways_to_part_the_particles():
    momenta = np.random.default_rng(1).normal(size=(100, 10, 3))
    signs = np.array(list(product([1, -1], repeat=10)))
    expected = np.linalg.norm(signs @ momenta, axis=2).max(axis=1) / np.linalg.norm(momenta, axis=2).sum(axis=1)
    assert thrust_of(momenta.reshape(-1, 3), np.repeat(np.arange(100), 10), 100)[0] == pytest.approx(expected, 2e-3)


def test_the_ntuple_of_a_dst_as_a_tree_and_as_parquet(shared, tmp_path):
    dst = shared / "data/public/ild_dst_lcio2.15.slcio"
    for name in ("a.root", "a.parquet"):
        Pipeline("jets", {"jets": 3, "sqrt_s": 250, "crossing_angle": 0.014}).run(dst, output=tmp_path / name)
    pfos, tree = (
        Pipeline("convert").run(dst, collect="PandoraPFOs")["PandoraPFOs"],
        uproot.open(tmp_path / "a.root")["events"],
    )
    rows = tree.arrays()
    assert (tree.classname, ak.num(rows.jet_px).tolist()) == ("TTree", [3] * 5)
    assert ak.sum(rows.jet_energy, axis=1).to_numpy() == pytest.approx(ak.sum(pfos.energy, axis=1).to_numpy(), 1e-5)
    assert rows.missing_px.to_numpy() == pytest.approx(1.75 - ak.sum(pfos.momentum.x, axis=1).to_numpy(), abs=1e-3)
    table = pyarrow.parquet.read_table(tmp_path / "a.parquet")
    assert all(
        table[name].to_pylist() == rows[name].tolist() for name in ("run", "event", "weight", "jet_pz", "thrust")
    )


def test_true_jets_have_the_visible_particles():
    made = (
        Pipeline("example")
        .add("JetClusterer", particles="MCParticles", count=2)
        .run(collect=["Jets", "Jets_particles", "MCParticles"], max_events=3)
    )
    assert ak.sum(made["Jets"].energy, axis=1).to_numpy() == pytest.approx(91.2, abs=0.5)
    assert ak.all(made.events.related("Jets_particles", "to").generatorStatus == 1)
