"""Loading plug-ins, what they can read and make, their errors, and the Python API."""

import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from pipeline import Accumulator, Input, MakairaError, Output, Parameter, Pipeline, Processor, SteeringError
from pipeline.testing import make_events, run_processors

PLUGIN = """
    from pipeline import Input, Processor

    def ratio(hits):
        return 1 / (3 - hits)

    class Mine(Processor):
        hits = Input("CalorimeterHit", "Hits")

        def process_event(self, event):
            ratio(len(event[self.hits]))

    class Whole(Mine):
        def process(self, batch):
            [ratio(int(count)) for count in batch.collection(self.hits).counts]
"""


def using(kind, head=""):
    return f"{head}\nexecute: [P, W]\nprocessors: {{P: {{type: '{kind}'}}, W: {{type: EventWriter}}}}"


def test_from_a_file_a_module_or_an_import_path(makaira, write, toy, monkeypatch):
    toy(events=3)
    write("lib/my_plugins.py", PLUGIN)
    monkeypatch.syspath_prepend("lib")
    job = "--input", "in.root", "--overwrite"
    makaira("run", write("a.yaml", using("Mine")), "--plugin", "lib/my_plugins.py", *job)
    makaira("run", write("lib/b.yaml", using("Mine", "plugins: my_plugins.py")), *job)
    makaira("run", write("c.yaml", using("Mine")), "--plugin", "my_plugins", *job)
    assert "3 events" in makaira("run", write("d.yaml", using("my_plugins:Mine")), *job).out


def test_a_name_clash_names_both_sources(makaira, write):
    err = makaira("list", "--plugin", write("a.py", PLUGIN), "--plugin", write("b.py", PLUGIN), code=2).err
    assert f"called Mine: {Path('a.py').resolve()} and {Path('b.py').resolve()}" in err
    err = makaira("list", "--plugin", write("c.py", PLUGIN.replace("Whole", "EventWriter")), code=2).err
    assert f"pipeline.io.event_writer:EventWriter and {Path('c.py').resolve()}" in err


@pytest.mark.parametrize(
    ("text", "expected"),
    [("x = (", "SyntaxError"), ("\nimport not_there", 'a.py", line 1'), ("x = 1", "defines no subclass")],
)
def test_a_plugin_that_does_not_load(makaira, write, text, expected):
    assert expected in makaira("list", "--plugin", write("a.py", text), code=2).err


@pytest.mark.parametrize("name", ["lost.py", "lost.module"])
def test_a_plugin_that_is_not_there(makaira, name):
    assert "Traceback" not in makaira("list", "--plugin", name, code=2).err


@pytest.mark.parametrize("kind", ["Mine", "Whole"])
def test_an_exception_names_its_event_and_shows_the_plugins_traceback(makaira, write, toy, kind):
    job = write("job.yaml", using(kind, "plugins: mine.py")), "--input", toy(first=100)
    write("mine.py", PLUGIN)
    err = makaira("run", *job, code=1).err
    assert "in.root, entry 3 (run 1, event 103): P failed:" in err
    assert 'mine.py", line 4, in ratio' in err
    assert err.rstrip().endswith("ZeroDivisionError: division by zero")
    assert "pipeline/" not in err
    assert sorted(path.name for path in Path().iterdir()) == ["in.root", "job.yaml", "mine.py"]


HITS = [{"energy": 1, "cellID": 0x102, "position": (1, 2, 3)}, {"energy": 4, "cellID": 0xFF03}]


@pytest.fixture
def events():
    types = {"Hits": "CalorimeterHit", "Truth": "MCParticle"}
    return make_events(types, [{"Hits": HITS, "Truth": [{"PDG": 22}]}, {}], {"Hits": "layer:8,x:-8"})


class Builder(Processor):
    hits = Input("CalorimeterHit", "Hits")
    truth = Input("MCParticle", "Truth")
    clusters = Output("Cluster", "Clusters")
    pfos = Output("ReconstructedParticle", "PFOs")
    tracks = Output("Track", "Tracks")
    links = Output("RecoMCParticleLink", "Links")

    def process_event(self, event):
        if not (hits := event[self.hits]):
            return None
        cluster = {"energy": hits.energy.sum(), "hits": hits[::-1], "position": hits[0].position}
        track = {"trackStates": [{"D0": 1, "covMatrix": np.arange(21)}, {"referencePoint": {"z": 5}}]}
        pfo = {"clusters": [cluster], "tracks": [track]}
        links = [{"from": pfo, "to": event[self.truth][0]}, {"weight": 2}]
        return {self.clusters: [cluster], self.pfos: [pfo], self.tracks: [track], self.links: links}


def test_objects_with_relations_are_made_per_event(events):
    made = run_processors(events, Builder()).events
    assert made.related("PFOs", "clusters", "hits").energy.tolist() == [[[[4, 1]]], []]
    assert made.related("Links", "to").PDG.tolist() == [[22, None], []]
    assert made.related("Links", "from", "clusters").position.y.tolist() == [[[2], None], []]
    states = made["Tracks"].trackStates[0, 0]
    assert (states.referencePoint.z.tolist(), states.covMatrix["values"][0, 20]) == ([0, 5], 20)


def test_relations_are_followed_per_event(events):
    seen = []

    class Walker(Processor):
        links = Input("RecoMCParticleLink", "Links")

        def process_event(self, event):
            for link in event[self.links][:1]:
                (cluster,), (track,) = link["from"].clusters, link["from"].tracks
                seen.extend([link.to.PDG, [hit.energy for hit in cluster.hits], tuple(cluster.position)])
                seen.extend([track.trackStates.D0.tolist(), link["from"].decayVertex, link.to == link.to])

    run_processors(events, Builder(), Walker())
    assert seen == [22, [4, 1], (1, 2, 3), [1, 0], None, True]


class Picker(Processor):
    hits = Input("CalorimeterHit", "Hits")
    copies = Output("CalorimeterHit", "Copies")
    subset = Output("CalorimeterHit", "Subset", subset=True)

    def process_event(self, event):
        hits = event[self.hits]
        return dict.fromkeys([self.copies, self.subset], hits[hits.decode("x") < 0])


class BatchPicker(Picker):
    def process(self, batch):
        chosen = batch.decode(self.hits, "x") < 0
        return {self.copies: batch[self.hits][chosen], self.subset: batch.ids(self.hits)[chosen]}


@pytest.mark.parametrize("picker", [Picker, BatchPicker])
def test_copies_and_subsets_keep_their_encoding(events, picker):
    made = run_processors(events, picker()).events
    for name in ("Copies", "Subset"):
        assert (made[name].energy.tolist(), made.decode(name, "layer").tolist()) == ([[4], []], [[3], []])


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (lambda event: event["Truth"], "'Truth' is not a declared input"),
        (lambda event: event["Hits"].enrgy, "CalorimeterHit has no member 'enrgy'; did you mean 'energy'?"),
        (lambda event: event["Hits"].energy.fill(0), "read-only"),
        (lambda event: {"Out": [{"enrgy": 1}]}, "Cluster has no 'enrgy'; did you mean 'energy'?"),
        (lambda event: {"Out": [{"energy": "high"}]}, "energy takes one number"),
        (lambda event: {"Out": [{"position": (1, 2)}]}, "position takes the 3 values x, y, z"),
        (lambda event: {"Out": [{"hits": [{"energy": 1}]}]}, "which is in no collection of this event"),
        (lambda event: {"Out": event["Hits"]}, "an object is a dictionary of the members of Cluster"),
        (lambda event: {"Out": {"energy": 1}}, "'Out' must be a list of objects"),
        (lambda event: {"Uot": []}, "'Uot' is no output or flag"),
        (lambda event: exit(0), "SystemExit"),
    ],
)
def test_a_plugins_mistakes_are_explained(events, work, expected):
    class Careless(Processor):
        hits = Input("CalorimeterHit", "Hits")
        out = Output("Cluster", "Out")

        def process_event(self, event):
            return work(event)

    with pytest.raises(MakairaError) as failed:
        run_processors(events, Careless())
    assert expected in str(failed.value)
    assert "entry 0 (run 0, event 0): Careless" in str(failed.value)


class Scale(Processor):
    hits = Input("CalorimeterHit", "Hits")
    sums = Output("float", "Sums")
    factor = Parameter(1.0)

    def process(self, batch):
        return {self.sums: self.factor * ak.sum(batch[self.hits].energy, axis=1, keepdims=True)}


def test_lazy_arrays_outlive_their_file(toy):
    class Keeper(Accumulator):
        hits = Input("CalorimeterHit", "Hits")

        def collect(self, batch):
            return {"energies": [batch[self.hits].energy]}

        def end(self):
            return {"sum": ak.sum(ak.concatenate(self.total["energies"]))}

    assert Pipeline().add(Keeper).run([toy("a.root", 4), toy("b.root", 3)]).report.results["Keeper"] == {"sum": 14}


def test_a_declaration_cannot_hide_the_frameworks_names():
    with pytest.raises(TypeError, match=r"Mine\.inputs: the framework uses this name"):
        type("Mine", (Processor,), {"inputs": Input("Track", ["Tracks"])})


def test_two_pipelines_share_a_process(toy):
    toy(events=4)
    inner = Pipeline().add(Scale, factor=10)

    class Nested(Processor):
        def process(self, batch):
            self.sums = inner.run("in.root", collect="Sums")["Sums"].tolist()

    outcome = Pipeline().add(Nested).add(Scale, factor=2).run("in.root", collect="Sums")
    assert outcome["Sums"].tolist() == [[0], [2], [6], [12]]
    assert outcome.processors["Nested"].sums == [[0], [10], [30], [60]]
    assert inner.run("in.root", collect="Sums", jobs=2)["Sums"].tolist() == [[0], [10], [30], [60]]


def test_the_api_runs_the_same_chain_as_the_command(makaira, ddsim, read):
    name = "HcalBarrelCollectionDigi"
    makaira("run", "ild-digitize", "--input", ddsim, "--set", "HcalDigi.efficiency=0.5", "--output", "out.root")
    outcome = Pipeline("ild-digitize", {"HcalDigi.efficiency": 0.5}).run(ddsim, collect=[name])
    assert ak.array_equal(outcome[name], read("out.root")[name])
    assert ak.count(outcome[name].energy) > 100
    assert [path.name for path in Path().iterdir()] == ["out.root"]


def test_the_api_refuses_what_the_command_refuses(toy):
    with pytest.raises(SteeringError, match="no parameter 'fator'"):
        Pipeline().add(Scale, fator=2).check(toy())
    with pytest.raises(SteeringError, match="no collection 'Summs'; did you mean 'Sums'"):
        Pipeline().add(Scale).run("in.root", collect="Summs")


def test_the_api_in_a_folder_with_processors_of_its_own(write, save):
    """Its module `flow` has the name of one of ours, which an editable install would otherwise find all the same."""
    for name, energy in (("a.root", 2), ("b.root", 4)):
        save(name, make_events({"PFOs": "ReconstructedParticle"}, [{"PFOs": [{"energy": energy, "PDG": 22}]}]))
    write("processors/__init__.py", ""), write("processors/common.py", "PHOTON = 'mine'")
    write("processors/flow.py", "from pipeline import Processor\nclass Mine(Processor): pass")
    write("plugin.py", "from processors.flow.summary import PFOSummary\nclass Derived(PFOSummary): pass")
    script = """
        from pipeline import Pipeline
        from processors.flow import Mine
        pipeline = Pipeline(plugins="plugin.py").add("PFOSummary").add("Derived").add(Mine)
        results = pipeline.run(["a.root", "b.root"], jobs=2).report.results
        from processors.common import PHOTON
        print(PHOTON, *(each["photons: GeV per event"] for each in results.values()))
    """
    write("script.py", script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("mine 3.0 3.0\n", "")
