"""Files of other versions, experiments and detectors. Values are compared with what uproot itself reads."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from pipeline import Batch, Collection, Input, MakairaError, Pipeline, Processor
from pipeline.events.model import collection_id, foreign_type
from pipeline.io.catalogue import Catalogue
from pipeline.io.ttree import TTreeStorage
from pipeline.io.writer import PodioFile

READABLE = [
    "alltypes_podio1.1",
    "alltypes_rntuple_podio1.7",
    "cld_sim_podio1.0",
    "fcc_spring2021_legacy",
    "fcc_winter2023_nometa",
    "fcc_ww_edm0.99_nometa",
    "ild_pfos_podio0.16",
]


@pytest.fixture
def public(shared):
    return lambda name: shared / "data/public" / f"{name}.root"


def raw(path, branch):
    with uproot.open(path) as file:
        return file["events"][branch].array()


@pytest.mark.parametrize("name", READABLE)
def test_public_files_are_dumped_and_copied(makaira, public, copying, contents, name):
    assert "Collection" in makaira("dump", public(name)).out
    assert "entry 1" in makaira("dump", public(name), "--event", 1).out
    makaira("dump", public(name), "--provenance")
    makaira("run", copying, "--input", public(name), "--output", "out.root")
    before, after = contents(public(name)), contents("out.root")
    assert {name for name, _ in before.keys() ^ after.keys()} <= {"GeneratorPdfInfoCollection"}
    assert all(before[key] == values for key, values in after.items())


@pytest.mark.parametrize(
    ("name", "collection", "today", "stored"),
    [
        ("ild_pfos_podio0.16", "PandoraPFOs", "PDG", "PandoraPFOs.type"),
        ("ild_pfos_podio0.16", "PandoraPFOs", "covMatrix.values", "PandoraPFOs.covMatrix[10]"),
        ("ild_pfos_podio0.16", "EventHeader", "eventNumber", "EventHeader.eventNumber"),
        ("alltypes_podio1.1", "ClusterCollection", "iPhi", "ClusterCollection.phi"),
        ("alltypes_podio1.1", "GeneratorPdfInfoCollection", "xf", "GeneratorPdfInfoCollection.xf[2]"),
        ("alltypes_podio1.1", "TrackCollection", "trackStates.D0", "_TrackCollection_trackStates.D0"),
        ("cld_sim_podio1.0", "MCParticles", "momentum.x", "MCParticles.momentum.x"),
        ("fcc_spring2021_legacy", "Particle", "momentum.x", "Particle.momentum.x"),
        ("fcc_spring2021_legacy", "Particle", "daughters.index", "Particle#1.index"),
        ("fcc_spring2021_legacy", "EFlowTrack", "trackStates.omega", "EFlowTrack_1.omega"),
        ("fcc_winter2023_nometa", "MCRecoAssociations", "to.index", "MCRecoAssociations#1.index"),
        ("fcc_winter2023_nometa", "ParticleIDs", "parameters", "ParticleIDs_0"),
        ("fcc_winter2023_nometa", "EFlowTrack_L", "value", "EFlowTrack_L"),
        ("fcc_ww_edm0.99_nometa", "EFlowTrack_dNdx", "dQdx.value", "EFlowTrack_dNdx.dQdx.value"),
    ],
)
def test_members_have_todays_names(public, read, name, collection, today, stored):
    expected = ak.to_numpy(ak.flatten(raw(public(name), stored)))
    assert len(expected)
    np.testing.assert_array_equal(read(public(name)).collection(collection)[today], expected)


@pytest.mark.parametrize("name", ["fcc_spring2021_legacy", "fcc_winter2023_nometa", "fcc_ww_edm0.99_nometa"])
def test_a_plugin_follows_old_relations_to_the_right_objects(public, name):
    class Matcher(Processor):
        links = Input("RecoMCParticleLink", "MCRecoAssociations")
        muons = Input("ReconstructedParticle", "Muon")
        pairs, masses, photons = [], [], []

        def process_event(self, event):
            self.masses += event[self.muons].mass.tolist()
            for link in event[self.links]:
                if link["from"].tracks:
                    self.pairs.append((link["from"].momentum.z, link.to.momentum.z))
                elif link.to.PDG == 22:
                    self.photons += [(link["from"].energy, cluster.energy) for cluster in link["from"].clusters]

    Pipeline().add(Matcher).run(public(name), max_events=10)
    for pairs in (Matcher.pairs, Matcher.photons):
        assert len(pairs) > 100
        assert np.median([abs(first / second - 1) for first, second in pairs]) < 0.01
    assert np.median(Matcher.masses) == pytest.approx(0.1057, abs=1e-3)


def test_old_particle_ids_point_back_to_their_particle(public, read):
    path = public("ild_pfos_podio0.16")
    begin, end = (raw(path, f"PandoraPFOs.particleIDs_{side}")[3].tolist() for side in ("begin", "end"))
    listed = raw(path, "_PandoraPFOs_particleIDs.index")[3].tolist()
    expected = {pid: pfo for pfo, span in enumerate(zip(begin, end, strict=True)) for pid in listed[slice(*span)]}
    batch = read(path)
    assert dict(enumerate(batch["PandoraPFOs_particleIDs"].particle["index"][3].tolist())) == expected
    assert batch.parameters[0]["processName"] == ["e2e2h"]


@pytest.mark.parametrize(("name", "count"), [("fcc_winter2023_nometa", 3095), ("fcc_spring2021_legacy", 3821)])
def test_copied_particle_ids_point_to_the_particles_that_listed_them(public, name, count):
    path, expected = public(name), {}
    for owner in ("ReconstructedParticles", "Jet"):
        lists = (
            raw(path, f"{owner}{leaf}").tolist() for leaf in (".particleIDs_begin", ".particleIDs_end", "#3.index")
        )
        for event, (begins, ends, listed) in enumerate(zip(*lists, strict=True)):
            for particle, (begin, end) in enumerate(zip(begins, ends, strict=True)):
                expected |= {(event, pid): (particle, collection_id(owner)) for pid in listed[begin:end]}
    Pipeline().add("EventWriter").run(path, output="out.root")
    events = enumerate(raw("out.root", "_ParticleIDs_particle").tolist())
    found = {(event, pid): (to["index"], to["collectionID"]) for event, refs in events for pid, to in enumerate(refs)}
    assert (len(found), found) == (count, expected)


@pytest.mark.parametrize(("left_out", "number"), [("EFlowPhoton", 12), ("EFlowNeutralHadron", 13), ("Particle", 8)])
def test_no_collection_stands_in_for_one_that_a_skim_left_out(public, left_out, number):
    def deduced(*unwanted):
        storage = TTreeStorage(file["events"], lambda _: None)
        storage.fields = {field: kind for field, kind in storage.fields.items() if field.split("#")[0] not in unwanted}
        return {number: name for number, name in Catalogue(storage, []).names.items() if number < 100}

    with uproot.open(public("fcc_winter2023_nometa")) as file:
        whole = deduced()
        assert whole.pop(number) == left_out
        assert deduced(left_out) == whole


@pytest.mark.parametrize(
    ("name", "key", "stored"),
    [
        ("fcc_winter2023_nometa", "EFlowTrack.radiusOfInnermostHit", "EFlowTrack.radiusOfInnermostHit"),
        ("fcc_winter2023_nometa", "EFlowTrack.dxQuantities.value", "EFlowTrack_2.value"),
        ("ild_pfos_podio0.16", "PandoraPFOs.particleIDs.index", "_PandoraPFOs_particleIDs.index"),
        ("alltypes_podio1.1", "MCParticleCollection.spin.z", "MCParticleCollection.spin.z"),
        ("alltypes_podio1.1", "GeneratorPdfInfoCollection.xf", "GeneratorPdfInfoCollection.xf[2]"),
    ],
)
def test_a_copy_keeps_what_edm4hep_has_retired(public, read, name, key, stored):
    Pipeline().add("EventWriter", collections=key.split(".")[0]).run(
        public(name), output="out.root", skip=1, max_events=2
    )
    expected = [ak.ravel(event).tolist() for event in raw(public(name), stored)[1:3]]
    assert [frame[key].tolist() for frame in read("out.root").parameters] == expected


@pytest.mark.parametrize(
    ("branch", "collection", "column"),
    [
        ("MCParticles.momentum.z", "MCParticles", "momentum.z"),
        ("_MCParticles_parents.collectionID", "MCParticles", "parents.collectionID"),
        ("EcalBarrelCollection.energy", "EcalBarrelCollection", "energy"),
    ],
)
def test_a_member_that_a_skim_left_out_does_not_read_as_zero(ddsim, read, monkeypatch, branch, collection, column):
    kind = uproot.models.TBranch.Model_TBranchElement_v10
    branches = kind.branches.fget
    monkeypatch.setattr(kind, "branches", property(lambda self: [b for b in branches(self) if b.name != branch]))
    stored = read(ddsim).stored(collection)
    assert len(stored)
    with pytest.raises(MakairaError, match=f"{collection}.{column} was left out"):
        stored[column]


@pytest.mark.parametrize(
    ("collection", "member", "column"),
    [("EcalBarrelCollection", "contributions", "offsets"), ("EcalBarrelCollectionContributions", "particle", "index")],
)
def test_a_relation_that_a_skim_left_out_does_not_read_as_empty(ddsim, read, monkeypatch, collection, member, column):
    def skimmed(self, *arguments):
        whole(self, *arguments)
        self.fields.pop(f"_{collection}_{member}", None)

    whole = TTreeStorage.__init__
    monkeypatch.setattr(TTreeStorage, "__init__", skimmed)
    stored = read(ddsim).stored(collection)
    assert stored["energy"].sum() > 0
    with pytest.raises(MakairaError, match=f"{collection}.{member} was left out"):
        stored[f"{member}.{column}"]


def test_an_old_vertex_keeps_its_meaning_and_its_members(save, read):
    members = {"primary": "int32_t", "probability": "float", "stamp": "uint64_t"}
    parts = {"members": members, "vectors": {"pulls": "float"}, "one": {"associatedParticle": "any"}}
    kind = foreign_type("old::Vertex", "edm4hep::VertexCollection", "edm4hep::VertexData", 1, **parts)
    particles = Collection.of("ReconstructedParticle", np.array([0, 2, 3]), {}).named("PFOs")
    columns = {"primary": [1, 0, 0], "probability": [0, 0.5, 0], "stamp": np.uint64([0, 0, 2**64 - 1])}
    columns |= {"pulls.offsets": [0, 0, 2, 2], "pulls": [0, 3], "associatedParticle": particles.own_refs()}
    columns["associatedParticle.index"] = [1, -2, -2]
    vertices = Collection(kind, particles.offsets, lambda _: None).replace(columns)
    batch = read(save("in.root", Batch.of({"V": vertices, "PFOs": particles})))
    assert batch.stored("V")["type"].tolist() == [2, 0, 0]  # EDM4hep's bit 1
    first, second = ({key: list(values) for key, values in frame.items()} for frame in batch.parameters)
    assert second == {"V.stamp": [str(2**64 - 1)]}
    assert first == {"V.primary": [1, 0], "V.probability": [0, 0.5], "V.pulls": [0, 3], "V.pulls.counts": [0, 2]} | {
        "V.associatedParticle.index": [1, -2],
        "V.associatedParticle.collection": ["PFOs", "PFOs"],
    }


def test_the_one_format_that_uproot_cannot_read(makaira, public):
    err = makaira("dump", public("alltypes_rntuple_prerelease"), code=1).err
    assert "before ROOT 6.34" in err
    assert "podio-ttree-to-rntuple -r" in err


def test_an_encoding_can_come_from_the_steering(toy):
    class Layers(Processor):
        hits = Input("CalorimeterHit", "Hits")

        def process(self, batch):
            self.layers = batch.decode(self.hits, "layer").tolist()

    with pytest.raises(MakairaError, match="give it under `encodings`"):
        Pipeline().add(Layers).run(toy(events=3, encoding=None))
    outcome = Pipeline({"encodings": {"Hits": "layer:8"}}).add(Layers).run("in.root")
    assert outcome.processors["Layers"].layers == [[], [0], [0, 1]]


def test_another_experiments_types_are_read_and_copied(read, contents):
    parts = {
        "members": {"at": "eic::Point", "good": "bool", "cov": "float*2"},
        "vectors": {"path": "eic::Point"},
        "many": {"hits": "any"},
        "components": {"eic::Point": {"r": "double", "n": "int16_t"}},
    }
    kind = foreign_type("eic::Ring", "eic::RingCollection", "eic::RingData", 4, **parts)
    hits = Collection.of("CalorimeterHit", np.array([0, 2]), {"energy": [5, 6]}).named("Hits")
    columns = {"at.r": [1.5], "good": [True], "cov": [[1, 2]], "path.offsets": [0, 2], "path.n": [3, 4]}
    columns |= {"hits.offsets": [0, 2], "hits": hits.own_refs()}
    rings = Collection(kind, np.array([0, 1]), lambda _: None).replace(columns)
    file = PodioFile(Path("in.root"))
    file.append({"Rings": rings, "Hits": hits}, [{}])
    file.close({}, {"eic": '{"schema_version": 4}'})

    class Reader(Processor):
        rings = Input("eic::Ring", "Rings")

        def process_event(self, event):
            (ring,) = event[self.rings]
            self.seen = ring.at.r, ring.good, ring.path.n.tolist(), [hit.energy for hit in ring.hits]

    outcome = Pipeline().add(Reader).add("EventWriter", collections="Rings").run("in.root", output="out.root")
    assert outcome.processors["Reader"].seen == (1.5, True, [3, 4], [5, 6])
    assert contents("out.root") == contents("in.root")
    assert read("out.root").origin.models == {"eic": '{"schema_version": 4}'}
    with uproot.open("out.root") as written:
        assert "eic::Point" in {record.type_name for record in written["events"].field_records}
        assert written["podio_metadata"]["events___CollectionTypeInfo"].array()[0].schemaVersion.tolist() == [6, 4]


def test_a_ttree_gives_what_uproot_gives(ddsim, read):
    part = read(ddsim).take(np.arange(3, 9))
    assert ak.array_equal(part["EcalBarrelCollection"].cellID, raw(ddsim, "EcalBarrelCollection.cellID")[3:9])
    steps = part.related("EcalBarrelCollection", "contributions")
    np.testing.assert_allclose(
        ak.ravel(ak.sum(steps.energy, axis=2)), ak.ravel(part["EcalBarrelCollection"].energy), rtol=1e-4
    )


def test_cld_by_yaml_alone(public):
    outcome = Pipeline("cld").run(public("cld_sim_podio1.0"), collect=["PFOs", "MCParticles"])
    stable = outcome["MCParticles"][outcome["MCParticles"].generatorStatus == 1]
    true = ak.sum(np.sqrt(stable.mass**2 + sum(stable.momentum[axis] ** 2 for axis in "xyz")), axis=1)
    np.testing.assert_allclose(ak.sum(outcome["PFOs"].energy, axis=1), true, rtol=0.15)


HCAL = ["HcalBarrelCollectionDigi", "HcalEndcapsCollectionDigi", "HcalEndcapRingCollectionDigi"]


@pytest.fixture
def test_beam(ddsim, save):
    """SDHCAL hits and nothing else: no header, no metadata."""
    hits = Pipeline("ild-digitize").run(ddsim, collect=HCAL).events
    return save("beam.root", Batch.of({name: hits.stored(name) for name in HCAL}))


def test_hits_without_truth_or_tracks_get_an_energy(test_beam, read):
    outcome = Pipeline("hits-only", {"calorimeters": "hcal"}).run(test_beam, collect="PFOs", output="out.root")
    levels = np.concatenate([read(test_beam).collection(name)["energy"] for name in HCAL]).astype(int)
    linear = np.array([0, 0.0367, 0.0745, 0.363])[levels].sum()  # the SDHCAL paper's weights
    assert ak.sum(outcome["PFOs"].energy) == pytest.approx(linear, rel=0.3)
    assert len(read("out.root")) == 12


def test_dead_channels_are_masked(toy, write):
    Path("dead.txt").write_bytes(b"\xef\xbb\xbf# noisy\r\n0x301\r\n\r\n512  # open\r\n")
    mask = {"hits": "Hits", "cells": [256], "file": "dead.txt", "regions": [{"layer": 2, "x": [5, 7]}]}
    outcome = Pipeline().add("ChannelMask", **mask).run(toy(), collect=["Hits", "HitsUnmasked", "Clusters"])
    assert outcome.events.decode("Hits", "layer").tolist() == [[], [], [1], [0, 2], [], [0], [0, 1], [0, 1]]
    assert outcome.events.related("Clusters", "hits").energy[3].tolist() == [[1, 2, 3]]
    with pytest.raises(MakairaError, match=r"dead.txt:2: expected one 64-bit cell ID"):
        Pipeline().add("ChannelMask", hits="Hits", file=write("dead.txt", "1\n1.8e19")).run("in.root")


def test_masked_channels_are_in_no_cluster(ddsim):
    def layers(pipeline):
        events = pipeline.run(ddsim, collect=["Clusters", *HCAL]).events
        return set(np.concatenate([events.collection(name).decode("layer") for name in HCAL]).tolist())

    steering = {"include": ["chains/digitization", "hits-only"], "constants": {"calorimeters": "hcal"}}
    steering["execute"] = ["HcalDigi", "Clustering", "Angles", "Energy"]
    masked = Pipeline(steering).add("ChannelMask", hits=HCAL, regions=[{"layer": [2, 4]}], before="Clustering")
    assert layers(Pipeline(steering)) - layers(masked) == {2, 3, 4}
