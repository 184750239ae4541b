import numpy as np
import pytest
from toys import digitised, photon, run

from pipeline import Collection
from processors.flow.builder import PFOBuilder
from processors.flow.clustering.clusterer import Clusterer
from processors.flow.clusters import with_shapes
from processors.flow.leptons import LeptonIdentifier
from processors.tracking.selector import TrackSelector

FLIGHT = ((0, 0, 0), (20, 0, 0), -1, 16, 1760)
ENTRY_Y = 85.6  # 1805² / (2 × 19 061)
THROUGH_HCAL = [(x, x * x / 38122, 0, 1) for x in 2080.2 + 27.125 * np.arange(48)]
THROUGH_YOKE = [(x, 500, 0, 0.05) for x in 4600 + 140 * np.arange(10)]


def test_pfos_by_hand():
    events = digitised([FLIGHT], HcalBarrelCollectionDigi=THROUGH_HCAL)
    columns = {
        "type": [0, 22, 0, 0, 0],
        "energy": [18, 5, 10, 0.1, 1],
        "position": np.array([[2200, 0, 0], [0, 1500, 2000], [-2500, 0, 0], [0, 2500, 0], [2300, 0, 0]]),
    }
    marks = {"chargedParticle": [0, -1, -1, -1, 0], "share": [1, 1, 0.8, 1, 1]}
    events.store["Clusters"] = with_shapes(Collection.of("Cluster", [0, 5], columns), marks)
    pion, gamma, hadron = run(events, TrackSelector(), PFOBuilder())["PFOs"][0].tolist()
    assert [(p["PDG"], p["charge"], [c["index"] for c in p["clusters"]]) for p in (pion, gamma, hadron)] == [
        (-211, -1, [0, 4]),
        (22, 0, [1]),
        (2112, 0, [2]),
    ]
    assert [p["energy"] for p in (pion, gamma, hadron)] == pytest.approx([np.hypot(20, 0.13957), 5, 8])
    assert list(gamma["momentum"].values()) == pytest.approx([0, 3, 4])


def electron_shower(shift=0):
    hits = photon(20, ENTRY_Y, 0, np.random.default_rng(1), width=8)
    return hits + np.array([shift, 0, 0, 0])


@pytest.mark.parametrize(
    ("hits", "code", "mass"),
    [
        ({"EcalBarrelCollectionRec": electron_shower()}, 11, 0.000511),
        ({"EcalBarrelCollectionRec": electron_shower(shift=70)}, -211, 0.13957),
        ({"HcalBarrelCollectionDigi": THROUGH_HCAL, "MuonBarrelHits": THROUGH_YOKE}, 13, 0.105658),
        ({"HcalBarrelCollectionDigi": THROUGH_HCAL}, -211, 0.13957),
        (
            {"HcalBarrelCollectionDigi": [(*hit[:3], 3) for hit in THROUGH_HCAL], "MuonBarrelHits": THROUGH_YOKE},
            -211,
            0.13957,
        ),
    ],
)
def test_leptons(hits, code, mass):
    chain = TrackSelector(), Clusterer(track_cone=2000), LeptonIdentifier()
    [[particle]] = run(digitised([FLIGHT], **hits), *chain)["IdentifiedParticles"].tolist()
    assert (particle["PDG"], particle["mass"]) == (code, pytest.approx(mass))


def with_clusters(flights, types, energies, positions, **marks):
    events = digitised(flights, HcalBarrelCollectionDigi=THROUGH_HCAL)
    columns = {"type": types, "energy": energies, "position": np.array(positions, float)}
    events.store["Clusters"] = with_shapes(Collection.of("Cluster", [0, len(types)], columns), marks)
    return events


@pytest.mark.parametrize(
    ("electron_chance", "codes", "energies"),
    [(0.9, [11, 22, 22], [25, 2, 3]), (0.1, [-211, 22, 22, 22], [20, 5, 2, 3])],
)
def test_bremsstrahlung_joins_its_electron_and_other_photons_do_not(electron_chance, codes, energies):
    # One photon lies on the arc that the electron's tangent sweeps, one beside it and one before its start.
    positions = [(1850, 90, 0), (1850, 30, 3), (1850, 30, 25), (1850, -25, 0)]
    marks = {"chargedParticle": [0, -1, -1, -1], "electronChance": [electron_chance, 0, 0, 0], "muonChance": [0] * 4}
    events = with_clusters([FLIGHT], [0, 22, 22, 22], [20, 5, 2, 3], positions, **marks)
    chain = TrackSelector(), LeptonIdentifier(clusters="Clusters"), PFOBuilder(charged="IdentifiedParticles")
    pfos = run(events, *chain)["PFOs"][0]
    assert pfos.PDG.tolist() == codes
    assert pfos.energy.tolist() == pytest.approx(energies, abs=1e-3)
    assert pfos.momentum.x[0] == pytest.approx(energies[0])
    assert sum(len(pfo["clusters"]) for pfo in pfos.tolist()) == 4


def test_a_lone_electron_that_starts_in_the_tracker_stands_for_its_photon():
    marks = {"chargedParticle": [0], "electronChance": [0.9], "muonChance": [0]}
    events = with_clusters([((320, 0, 0), (3, 0, 0), -1, 60, 1400)], [0], [3], [(1850, 400, 0)], **marks)
    [[particle]] = run(events, TrackSelector(), LeptonIdentifier(clusters="Clusters"))["IdentifiedParticles"].tolist()
    assert (particle["PDG"], particle["charge"], particle["energy"]) == (22, 0, pytest.approx(3))


@pytest.mark.parametrize(("settings", "code"), [({}, 13), ({"min_chance": None}, -211), ({"muon_hits": 9}, -211)])
def test_a_steering_that_sets_a_cut_gets_the_cuts(settings, code):
    marks = {"chargedParticle": [0], "electronChance": [0], "muonChance": [1]}
    events = with_clusters([FLIGHT], [0], [3], [(1850, 90, 0)], **marks)
    named = run(events, TrackSelector(), LeptonIdentifier(clusters="Clusters", **settings))["IdentifiedParticles"]
    assert named.PDG.tolist() == [[code]]
