"""The shipped steering files, end to end."""

import awkward as ak
import numpy as np
import pytest
from toys import DDSIM, EXAMPLE, read

from pipeline import Pipeline
from pipeline.events.collection import Refs
from pipeline.execution.job import run_job
from pipeline.io.writer import PodioFile
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan


def pfos_of(steering, inputs, settings=None, **options):
    return Pipeline(steering, settings).run(inputs, collect="PFOs", **options)["PFOs"]


def rewritten(path, collections, events):
    file = PodioFile(path, 1)
    file.append(collections, [{}] * events)
    file.close({}, {})
    return path


@pytest.fixture(scope="module")
def pfos():
    return pfos_of("example", ())


def test_the_example_has_the_energy_of_its_collisions(pfos):
    assert ak.sum(pfos.energy, axis=1).to_numpy() == pytest.approx(91.2, rel=0.1)
    assert ak.sum(pfos.energy) / 12 == pytest.approx(91.2, rel=0.025)


def test_the_output_has_all_that_pfos_point_to_and_uses_nothing_twice(tmp_path):
    Pipeline("example").run(output=tmp_path / "pfos.root")
    events = read(tmp_path / "pfos.root")
    hits = [name for name, kind in events.store.types.items() if kind.name == "CalorimeterHit"]
    assert {"HcalBarrelCollectionDigi", "HcalEndcapsCollectionDigi", "HcalEndcapRingCollectionDigi"} < set(hits)
    hits = [name for name in hits if not (name.startswith("Hcal") and name.endswith("Digi"))]  # twins of those in GeV
    clustered, tracked = events.follow("Clusters", "hits", *hits), events.follow("PFOs", "tracks", "Tracks")
    assert len(set(clustered.tolist())) == len(clustered) == len(events.pool(*hits))
    assert len(set(tracked.tolist())) == len(tracked)
    # These tracks are all real. Strays pass far from the beam line, and a rare clone is one flight cut in two.
    impacts = events.collection("Tracks")["trackStates.D0"][::4]
    assert np.sum(np.abs(np.delete(impacts, tracked)) < 60) < 0.005 * len(impacts)
    listed = events.follow("PFOs", "clusters", "Clusters")
    assert len(set(listed.tolist())) == len(listed)


def test_a_plain_ddsim_file_gives_its_pions():
    pfos, particles = pfos_of("ild", DDSIM), read(DDSIM)["MCParticles"][:, 0]
    energy = np.sqrt(particles.mass**2 + sum(particles.momentum[axis] ** 2 for axis in "xyz")).to_numpy()
    assert pfos.energy[:, 0].to_numpy() == pytest.approx(energy, rel=0.01)
    assert np.median(ak.sum(pfos.energy, axis=1).to_numpy() / energy) == pytest.approx(1, abs=0.01)


def test_the_two_halves_give_the_whole_and_the_second_needs_no_truth(pfos, tmp_path):
    without_truth = {
        "Writer.rules": ["drop type MCParticle", "drop type SimCalorimeterHit", "drop *Contributions", "drop *Links"]
    }
    Pipeline("ild-digitize", without_truth).run(EXAMPLE, output=tmp_path / "hits.root")
    assert pfos_of("ild-reconstruct", tmp_path / "hits.root").tolist() == pfos.tolist()


def test_scrambled_truth_changes_no_pfo(pfos, tmp_path):
    events, generator = read(EXAMPLE), np.random.default_rng(1)
    collections = {name: events.stored(name) for name in events.store.types}
    particles = collections["MCParticles"]
    for name, collection in collections.items():
        for relation in (r for r, to in collection.type.one.items() if to == "MCParticle"):
            _, ids, targets = collection.refs(relation)
            indices = generator.integers(particles.counts[collection.events])
            collections[name] = collection.replace({relation: Refs(indices, ids, targets)})
    members = (path for path, column in particles.type.columns.items() if not column.owner)
    collections["MCParticles"] = particles.replace({path: generator.permutation(particles[path]) for path in members})
    assert pfos_of("ild-tracks", rewritten(tmp_path / "scrambled.root", collections, 12)).tolist() == pfos.tolist()


def test_batch_size_and_skipping_change_no_bit(pfos, tmp_path):
    run_job(make_plan("example", Options(output=tmp_path / "single.root")), batch_bytes=1)
    assert read(tmp_path / "single.root")["PFOs"].tolist() == pfos.tolist()
    assert pfos_of("example", (), skip=5, max_events=4).tolist() == pfos[5:9].tolist()


@pytest.mark.parametrize("steering", ["ild", "ild-tracks", "ild-perfect", "ild-digitize"])
@pytest.mark.parametrize("count", [0, 3])
def test_empty_events_and_empty_files_are_ordinary(steering, count, tmp_path):
    events = read(DDSIM if steering == "ild" else EXAMPLE)
    nothing = np.zeros(0, int), np.zeros(count + 1, int)
    collections = {name: events.stored(name).take(*nothing) for name in events.store.types}
    collections["EventHeader"] = events.stored("EventHeader").take_events(np.arange(count))
    outcome = Pipeline(steering).run(
        rewritten(tmp_path / "empty.root", collections, count), output=tmp_path / "out.root"
    )
    assert outcome.report.events == count
    name = "HcalBarrelCollectionDigi" if steering == "ild-digitize" else "PFOs"
    assert name in (written := read(tmp_path / "out.root"))
    assert count == 0 or written[name].tolist() == [[]] * count


@pytest.mark.parametrize(
    "settings",
    [
        {"Photons.if": False, "Clustering.photons": None},
        {"Reclustering.if": False, "Clustering.clusters": "Showers"},
        {"Leptons.if": False, "Particles.charged": "ChargedParticles"},
        {"Angles.if": False, "Energy.input": "Showers", "miscalibrated": True},
        {"time_resolution": 0.1},
    ],
)
def test_each_stage_can_be_dropped_or_timed(pfos, settings):
    changed = pfos_of("example", (), settings)
    assert changed.tolist() != pfos.tolist()
    assert ak.sum(changed.energy) / 12 == pytest.approx(91.2, rel=0.06)
