"""Writers, and what stands in the files that they write."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import uproot

from pipeline import Input, MakairaError, Output, Pipeline, Processor
from pipeline.events.model import collection_id, types_by_podio_name
from pipeline.execution.job import run_job
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from pipeline.testing import make_events


def writing(**parameters):
    return Pipeline().add("EventWriter", **parameters)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, {"Hits", "Clusters", "Hot"}),
        ({"rules": ["drop *", "keep H*", "drop Ho?"]}, {"Hits"}),
        ({"rules": ["keep Hits", "drop H*"]}, {"Clusters"}),
        ({"rules": ["drop type edm4hep::CalorimeterHitCollection", "keep Hits"]}, {"Hits", "Clusters"}),
        ({"rules": ["drop *", "KEEP type Cluster"]}, {"Clusters"}),
        ({"collections": ["Clusters"]}, {"Hits", "Clusters"}),
        ({"collections": ["Hits"], "rules": ["keep Hot"]}, {"Hits", "Hot"}),
    ],
)
def test_the_last_rule_that_matches_decides(toy, read, parameters, expected):
    writing(**parameters).run(toy(), output="out.root")
    assert set(read("out.root").store.types) == {"EventHeader", *expected}


def test_a_drop_leaves_no_dangling_relation_and_says_so(toy, read, caplog):
    writing(rules=["drop Hits", "drop Trakcs"]).run(toy(events=4), output="out.root")
    written = read("out.root")
    assert (written["Clusters"].hits.tolist(), len(written.stored("Hot"))) == ([[[]]] * 4, 0)
    assert "Clusters.hits lost 6 references" in caplog.text
    assert "Hot lost 3 references" in caplog.text
    assert "the rule 'drop Trakcs' matches nothing" in caplog.text


def test_a_full_subset_needs_no_owner(toy, read):
    writing(collections="Hot", full_subsets="Hot").run(toy(events=4), output="out.root")
    assert "Hits" not in (written := read("out.root"))
    assert written.decode("Hot", "layer").tolist() == [[], [], [1], [1, 2]]


def test_several_writers_each_have_their_own_rules_and_events(toy, read, contents):
    pipeline = Pipeline().add("CountFilter", "Busy", collections="Hits", min_count=3, skip=False)
    pipeline.add("EventWriter", "Slim", when="Busy", file="slim.root", rules=["drop Hits", "drop Hot"])
    pipeline.add("EventWriter", "Full", file="full.root").run(toy())
    assert read("slim.root").event_numbers.tolist() == [3, 7]
    assert contents("full.root") == contents("in.root")


@pytest.mark.parametrize("batch_bytes", [1, 2500, 10**6])
@pytest.mark.parametrize(("events", "sizes"), [(8, [3, 3, 2]), (6, [3, 3]), (0, [0])])
def test_splitting_gives_whole_files(toy, read, copying, events, sizes, batch_bytes):
    toy(events=events, frames={"runs": [{"note": ["hello"]}]})
    options = Options(["in.root"], "out.edm4hep.root", assignments=["Writer.events_per_file=3"])
    run_job(make_plan(copying, options), batch_bytes=batch_bytes)
    assert [path.name for path in sorted(Path().glob("out*"))] == [f"out_00{i}.edm4hep.root" for i in range(len(sizes))]
    pieces = [read(path) for path in sorted(Path().glob("out*"))]
    assert [len(piece) for piece in pieces] == sizes
    assert [n for piece in pieces if len(piece) for n in piece.event_numbers] == list(range(events))
    for piece in pieces:
        assert piece.origin.runs == ({"note": ["hello"]},)
        assert piece.origin.metadata == {"Hits__CellIDEncoding": ["layer:8,x:-8"]}


def test_pieces_that_exist_are_kept_or_replaced_as_a_whole(makaira, toy, copying, read):
    job = "run", copying, "--input", toy(events=12), "--output", "out.root", "--set"
    makaira(*job, "Writer.events_per_file=2")
    assert "out_000.root exists" in makaira(*job, "Writer.events_per_file=6", code=2).err
    Path("out_003.root").rename("out_1000.root")
    toy("out_007.root")
    assert "out_007.root has the name of a piece" in makaira(*job, "Writer.events_per_file=6", "--overwrite").err
    found = {path.name: len(read(path)) for path in Path().glob("out*")}
    assert found == {"out_000.root": 6, "out_001.root": 6, "out_007.root": 8}


def test_frame_parameters_and_other_categories_pass_through(toy, read):
    def plain(frames):
        return [{key: (getattr(v, "dtype", None), list(v)) for key, v in frame.items()} for frame in frames]

    parameters = [{"n": np.int32([i, 2]), "w": np.float64([0.1]), "s": ["é"]} if i else {} for i in range(4)]
    frames = {"meta": [{"xs": np.float32([1.5])}], "configuration_metadata": [{"gaudiConfigOptions": ["a = 1"]}]}
    pipeline = Pipeline().add("CountFilter", collections="Hits", max_count=2, min_count=0).add("EventWriter")
    pipeline.run(toy(events=4, parameters=parameters, frames=frames), output="out.root")
    written = read("out.root")
    assert plain(written.parameters) == plain(parameters[:3])
    assert plain(written.origin.frames["meta"]) == plain(frames["meta"])
    own, earlier = written.origin.frames["configuration_metadata"]
    assert ("makairaSteering" in own, earlier) == (True, {"gaudiConfigOptions": ["a = 1"]})


def test_inputs_that_do_not_fit_in_one_file_are_refused(toy, save):
    with pytest.raises(MakairaError, match=r"b\.root has another Hits__CellIDEncoding"):
        writing().run([toy("a.root"), toy("b.root", encoding="x:8,layer:8")], output="out.root")
    with pytest.raises(MakairaError, match="need the same collections, but Clusters, EventHeader, Hot differ"):
        writing().run(["a.root", save("c.root", make_events({"Hits": "CalorimeterHit"}, [{}]))], output="out.root")
    assert not list(Path().glob("*out*"))


@pytest.mark.parametrize(
    ("target", "index", "expected"),
    [("Hits", 7, "points to object 7 of Hits, past its end"), ("Clusters", 0, "points into Clusters, which owns no")],
)
def test_a_wrong_index_or_type_is_never_written(toy, target, index, expected):
    class Wrong(Processor):
        clusters = Input("Cluster", "Clusters")
        out = Output("Cluster", "Out")

        def process(self, batch):
            clusters = batch.collection(self.clusters)
            size = len(clusters["hits.index"])
            wrong = {"hits.index": np.full(size, index), "hits.collectionID": np.full(size, collection_id(target))}
            return {self.out: clusters.replace(wrong)}

    with pytest.raises(MakairaError, match=rf"entry 1 \(run 1, event 1\): EventWriter: Out.hits {expected}"):
        Pipeline().add(Wrong).add("EventWriter").run(toy())


def test_collection_ids_are_podios():
    assert (collection_id("MCParticles"), collection_id("EventHeader")) == (2714477136, 3616779153)


def test_headers_have_the_cpp_type_names(toy):
    with uproot.open(toy()) as file:
        events, metadata = (
            {record.field_name: record.type_name for record in file[name].field_records}
            for name in ("events", "podio_metadata")
        )
    assert events["Clusters"] == "std::vector<edm4hep::ClusterData>"
    assert events["_Clusters_hits"] == events["Hot_objIdx"] == "std::vector<podio::ObjectID>"
    assert (events["position"], events["positionError"]) == ("edm4hep::Vector3f", "edm4hep::CovMatrix3f")
    assert metadata["events___CollectionTypeInfo"] == "std::vector<podio::root_utils::CollectionWriteInfo>"


def random_events(seed, events=4):
    """Two collections of every type, and subsets of some, as plain Python; and what reading them must give."""
    rng = np.random.default_rng(seed)
    kinds = {f"{kind.name}{copy}": kind for kind in types_by_podio_name().values() for copy in ("A", "B")}
    subsets = {f"Some{name}": kind for name, kind in kinds.items() if not kind.is_user_data and rng.random() < 0.2}

    def value(kind, path):
        if (column := kind.columns.get(path)) is None:
            return {field: value(kind, f"{path}.{field}") for field in kind.fields(path)}
        if column.dtype.kind == "f":
            return rng.normal(size=column.shape).astype(column.dtype).tolist()
        limits = np.iinfo(column.dtype)
        return rng.integers(limits.min, limits.max, column.shape, column.dtype, endpoint=True).tolist()

    def event():
        made = {name: [{} for _ in range(rng.integers(3))] for name in kinds}

        def pick(wanted, count):
            found = [(name, i) for name, kind in kinds.items() if kind.name in wanted for i in range(len(made[name]))]
            return [found[i] for i in rng.integers(len(found), size=count)] if found else []

        def as_id(name, i):
            return {"index": i, "collectionID": collection_id(name)}

        expected = {}
        for name, kind in kinds.items():
            expected[name] = []
            for members in made[name]:
                members |= {member: value(kind, member) for member in kind.members}
                members |= {member: [value(kind, member) for _ in range(rng.integers(3))] for member in kind.vectors}
                expected[name].append(plain := dict(members))
                for relation, wanted in kind.relations.items():
                    chosen = pick(wanted, rng.integers(4 if relation in kind.many else 2))
                    objects, ids = [made[n][i] for n, i in chosen], [as_id(*target) for target in chosen]
                    members[relation] = objects if relation in kind.many else next(iter(objects), None)
                    plain[relation] = ids if relation in kind.many else next(iter(ids), as_id("", -2))
            if kind.is_user_data:
                made[name] = expected[name] = [members["value"] for members in made[name]]
        for name, kind in subsets.items():
            chosen = pick([kind.name], rng.integers(3))
            made[name], expected[name] = [made[n][i] for n, i in chosen], [expected[n][i] for n, i in chosen]
        return made, expected

    types = {name: kind.name for name, kind in kinds.items()} | {n: f"subset of {k.name}" for n, k in subsets.items()}
    made, expected = zip(*(event() for _ in range(events)), strict=True)
    return make_events(types, made), expected


@pytest.mark.parametrize("seed", range(4))
def test_random_collections_and_relations_survive_writing_and_reading(save, read, copying, seed):
    batch, expected = random_events(seed)
    run_job(make_plan(copying, Options([save("in.root", batch)], "out.root")), batch_bytes=20_000)
    written = read("out.root")
    assert set(written.store.types) == set(expected[0])
    for name in expected[0]:
        assert written[name].tolist() == [event[name] for event in expected], name


@pytest.mark.parametrize("seed", range(4, 7))
def test_random_drops_leave_only_references_that_resolve(save, read, seed):
    batch, expected = random_events(seed, events=3)
    dropped = [name for name in expected[0] if np.random.default_rng([seed, collection_id(name)]).random() < 0.4]
    writing(rules=[f"drop {name}" for name in dropped]).run(save("in.root", batch), output="out.root")
    written, gone = read("out.root"), set(map(collection_id, dropped))
    for name, kind in ((name, kind) for name, kind in written.store.types.items() if not kind.is_subset):
        for relation in kind.relations:
            before = [[members[relation] for members in event[name]] for event in expected]
            if relation in kind.many:
                kept = [[[ref for ref in refs if ref["collectionID"] not in gone] for refs in e] for e in before]
            else:
                unset = {"index": -2, "collectionID": 0}
                kept = [[unset if ref["collectionID"] in gone else ref for ref in event] for event in before]
            assert written[name][relation].tolist() == kept


PODIO_READER = """
import sys, edm4hep
from podio.reading import get_reader
for frame in get_reader(sys.argv[1]).get("events"):
    sizes = sum(len(frame.get(name)) for name in frame.getAvailableCollections())
    print(sizes, [[hit.getCellID() for hit in cluster.getHits()] for cluster in frame.get("ClusterA")])
"""


def test_real_podio_reads_the_same_objects(podio_python, save):
    batch, expected = random_events(0)
    writing().run(save("in.root", batch), output="out.root")
    lines = subprocess.run([podio_python, "-c", PODIO_READER, "out.root"], capture_output=True, text=True, check=True)
    cells = batch.related("ClusterA", "hits").cellID.tolist()
    assert lines.stdout.splitlines() == [
        f"{sum(map(len, e.values()))} {c}" for e, c in zip(expected, cells, strict=True)
    ]


def test_a_collection_is_not_labelled_with_another_inputs_parameters(makaira, toy, copying):
    for name, threshold in (("a.root", "0.1"), ("b.root", "0.4")):
        toy(name, frames={"metadata": [{"Hits__Threshold": [threshold]}]})
    assert "b.root has another Hits__Threshold" in makaira("run", copying, "--input", "[ab].root", code=1).err
    makaira("merge", "[ab].root", "--output", "forced.root", "--force")
