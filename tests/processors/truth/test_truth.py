import awkward as ak
import numpy as np
import pytest
from toys import EXAMPLE, ILD, digitised, read, run

from pipeline import Batch, Collection, Pipeline
from processors.flow.clusters import shapes_of
from processors.tracking.selector import TrackSelector
from processors.truth.ancestry import find_owners
from processors.truth.perfect import PerfectClusterer


def test_owners_by_hand():
    # A tracked pion (0) makes a photon (1) and a tracked proton (2) that makes a neutron (3). A K0S (4) decays to a
    # photon (5), whose shower scatters an electron (6) back, which radiates (7).
    parents = np.array([-1, 0, 0, 2, -1, 4, 5, 6])
    has_track, left_tracker = np.isin(np.arange(8), [0, 2]), np.isin(np.arange(8), [1, 2, 3, 5, 7])
    assert find_owners(parents, has_track, left_tracker).tolist() == [0, 0, 2, 2, 4, 5, 5, 5]


def test_hit_links_agree_with_a_loop_over_contributions():
    names = ["EcalBarrelCollection", "EcalBarrelCollectionContributions", "EcalBarrelCollectionRec"]
    made = Pipeline("ild-label").run(EXAMPLE, collect=[*names, "HitMCLinks"], max_events=1)
    sim, steps, hits = (made[name][0].tolist() for name in names)
    by_cell = {}
    for hit in sim:
        sums = {}
        for step in (steps[ref["index"]] for ref in hit["contributions"]):
            sums[step["particle"]["index"]] = sums.get(step["particle"]["index"], 0) + step["energy"]
        by_cell[hit["cellID"]] = max(sums, key=sums.get)
    assert made["HitMCLinks"][0, : len(hits), "to", "index"].tolist() == [by_cell[hit["cellID"]] for hit in hits]


def test_perfect_pfos_each_link_to_one_particle_of_about_their_energy():
    made = Pipeline("ild-perfect").run(EXAMPLE, collect=["PFOs", "PFOMCLinks", "MCParticles"])
    pfos, links = made["PFOs"], made["PFOMCLinks"]
    assert links["from"].index.tolist() == ak.local_index(pfos.energy).tolist()
    assert ak.all(links.weight == 1)
    true = made["MCParticles"][links.to.index]
    energy = np.sqrt(true.mass**2 + sum(true.momentum[axis] ** 2 for axis in "xyz"))
    hard_photons = (true.PDG == 22) & (energy > 2)
    assert ak.all(pfos.PDG[hard_photons] == 22)
    assert ak.mean((pfos.energy / energy)[hard_photons]) == pytest.approx(1, abs=0.04)
    assert ak.all(pfos.charge[pfos.charge != 0] == true.charge[pfos.charge != 0])


def test_confusion_vanishes_only_for_perfect_particle_flow(labelled):
    def judge(**settings):
        named = {f"Confusion.{key}": value for key, value in settings.items()}
        return Pipeline("ild-confusion", named).run(labelled, collect="PFOs").report.results["Confusion"]

    real, perfect = judge(), judge(pfos="PerfectPFOs", clusters="PerfectClusters")
    assert perfect["confusion (%)"] == 0 < real["confusion (%)"]
    assert perfect["jet energy resolution (%)"] == real["intrinsic (%)"]
    assert perfect["charged: hit purity"] == 1 > real["charged: hit purity"] > 0.9
    assert sum(real[f"{kind}: true GeV"] for kind in ("charged", "photons", "neutral hadrons")) == pytest.approx(
        91.2, rel=0.03
    )


def test_overlay_adds_a_whole_event_on_the_detectors_cells(labelled, tmp_path):
    settings = {"overlay": str(labelled), "Overlay.thin": False, "Overlay.distance": 500, "Overlay.tolerance": 300}
    Pipeline("ild-overlay", settings).run(labelled, output=tmp_path / "mixed.root")
    single, mixed = read(labelled), read(tmp_path / "mixed.root")
    assert np.abs(mixed.collection("OverlayDistance")["value"] - 500).mean() < 300
    marks = [ak.sum(abs(events["MCParticles"].momentum.z), axis=1).to_numpy() for events in (single, mixed)]
    partners = np.abs((marks[1] - marks[0])[:, None] - marks[0]).argmin(axis=1)
    for name, amount in (
        ("Tracks", lambda c: ak.num(c)),
        ("EcalBarrelCollectionRec", lambda c: ak.sum(c.energy, axis=1)),
    ):
        own = amount(single[name]).to_numpy()
        assert amount(mixed[name]).to_numpy() == pytest.approx(own + own[partners], rel=1e-4)
    part = ILD.calorimeters["hcal"].parts[0]
    hits = mixed.collection(part.hits)
    normal = np.radians(135 + 45 * part.decode(hits, "stave"))
    depth = np.cos(normal) * hits["position.x"] + np.sin(normal) * hits["position.y"]
    assert depth == pytest.approx(2080.2 + 27.125 * (part.decode(hits, "layer") - 1), abs=0.01)
    # Tracks, hits and truth have all moved together.
    result = Pipeline("ild-confusion").run(tmp_path / "mixed.root", collect="PFOs").report.results["Confusion"]
    assert result["Mean90 / generated energy"] == pytest.approx(1, abs=0.04)
    assert result["charged: hit efficiency"] > 0.85


@pytest.mark.parametrize(("measured", "owners"), [(3.5, [0]), (2, [-1])])
def test_a_radiated_photon_is_its_own_particle_only_if_the_track_lacks_it(measured, owners):
    """An electron of 3.5 GeV radiates 1.5 GeV, which make the event's one hit."""
    events = digitised([((0, 0, 0), (measured, 0, 0), -1, 16, 1760)], EcalBarrelCollectionRec=[(1820, 0, 0, 1.5)])
    columns = {"PDG": [11, 22], "simulatorStatus": [1, 1], "momentum": np.array([[3.5, 0, 0], [1.5, 0, 0]])}
    columns |= {"endpoint": np.full((2, 3), 1900), "parents.offsets": [0, 0, 1]}
    particles = Collection.of("MCParticle", [0, 2], {}).named("MCParticles")
    first, second = (particles.own_refs()._replace(indices=[i], ids=particles.own_refs().ids[:1]) for i in (0, 1))
    made = {name: events.collection(name) for name in events.store.types}
    made["MCParticles"] = particles.replace(columns | {"parents": first})
    for name, kind, source, target in (
        ("TrackMCLinks", "TrackMCParticleLink", "Tracks", first),
        ("HitMCLinks", "CaloHitMCParticleLink", "EcalBarrelCollectionRec", second),
    ):
        made[name] = Collection.of(kind, [0, 1], {"from": made[source].own_refs(), "to": target, "weight": [1]})
    showers = run(Batch.of(made), TrackSelector(), PerfectClusterer()).collection("Showers")
    assert shapes_of(showers)["chargedParticle"].tolist() == owners
