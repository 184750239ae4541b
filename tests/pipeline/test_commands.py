"""check, list, describe, dump and reference."""

import json
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import pytest

from pipeline.base.files import shipped_folder
from pipeline.cli.reference import reference_page, steering_schema
from pipeline.model.declarations import declarations
from pipeline.model.registry import GROUP, Registry
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from pipeline.steering.yaml_file import load_yaml

OWN_TYPES = sorted(entry.name for entry in distribution("makaira").entry_points.select(group=GROUP))


def test_check_finds_every_problem_in_one_pass(makaira, write, toy):
    steering = """
        sead: 1
        execute: [Count, Mask, Pick, Wrong, Writer, Nobody, Odd]
        processors:
          Count: {type: CountFilter, collections: Hitz, min_count: -1, max_cont: 3}
          Mask: {type: ChannelMask, hits: Clusters, cells: 1, if: Count.selcted}
          Pick: {type: EventSelector}
          Wrong: {type: PatchCollections, collections: {_x: Track}}
          Writer: {type: EventWriter, file: job.yaml, collections: Tracks, rules: [drop Nothing]}
          Odd: {type: Digitiser}
    """
    inputs = "--input", toy(), "--input", "lost.root"
    err = makaira("check", write("job.yaml", steering), *inputs, code=2).err
    for expected in (
        "job.yaml:1: unknown key 'sead'",
        "job.yaml:2: no processor or group is called 'Nobody'",
        "job.yaml:4: Count.min_count: it should be greater",
        "job.yaml:4: Count (CountFilter) has no parameter 'max_cont'",
        "job.yaml:5: Count has no flag 'selcted'",
        "job.yaml:9: unknown processor type 'Digitiser'",
        "Count needs the collection 'Hitz'",
        "Mask needs CalorimeterHit objects, but 'ClustersUnmasked' holds Cluster objects",
        "Pick: give `events` or `runs`",
        "Wrong makes a collection called '_x'",
        "job.yaml is an input",
        "no collection matches 'Tracks'",
        "the rule 'drop Nothing' matches nothing",
        "lost.root does not exist",
        "13 problems",
    ):
        assert expected in err


def test_check_shows_the_data_flow_and_runs_nothing(makaira, ddsim):
    out = makaira("check", "ild", "--input", ddsim).out
    assert "Tracking (TrackMaker)" in out
    assert "makes Tracks, TrackMCLinks" in out
    assert "No problems found" in out
    assert "Tracks" in makaira("check", "ild-tracks").out.partition("one must have:")[2]
    assert "needs the collection 'Tracks'" in makaira("check", "ild-tracks", "--input", ddsim, code=2).err
    assert not list(Path().iterdir())


def test_the_stored_steering_reruns_the_job(makaira, write, ddsim, contents, monkeypatch):
    plugin = """
        from pipeline import Flag, Parameter, Processor
        class Coin(Processor):
            label = Parameter("1e3")
            heads = Flag()
            def process_event(self, event):
                return {"heads": self.label == "${1e3}" and event.random.random() < 0.6}
    """
    write("coin.py", plugin)
    steering = "include: ild-digitize\nprocessors: {Coin: {type: Coin, before: Writer}, Writer: {if: not not Coin}}"
    Path("${in}.root").symlink_to(ddsim)
    job = "--input", "${in}.root", "--seed", 5, "--skip", 2, "--plugin", "coin.py", "--set", "Coin.label=$${1e3}"
    makaira("run", write("job.yaml", steering), *job, "--set", "HcalDigi.efficiency=0.7", "--output", "first.root")
    first, stored = contents("first.root"), makaira("dump", "first.root", "--steering").out
    assert first
    assert stored == makaira("check", write("elsewhere/again.yaml", stored), "--resolved", "--overwrite").out
    monkeypatch.chdir("elsewhere")
    makaira("run", "again.yaml", "--output", "second.root")
    assert contents("second.root") == first


def test_list_names_every_type_and_shipped_file(makaira):
    words = makaira("list").out.split()
    assert set(words) >= {*OWN_TYPES, "example", "ild-tracks"}
    assert makaira("list", "--blocks").out.count("\n    type: ") >= len(OWN_TYPES)


@pytest.mark.parametrize("name", OWN_TYPES)
def test_a_described_block_can_be_pasted(makaira, write, name):
    cls = Registry()[name]
    block = load_yaml(Path(write("job.yaml", makaira("describe", name).out + f"execute: [{name}]")))["processors"][name]
    assert set(block) >= {"type"} | {key for key, declared in declarations(cls).items() if not declared.constant}
    if all(declared.default is not ... for declared in declarations(cls).values()):
        (pasted,), plain = make_plan("job.yaml", Options()).processors, cls()
        assert all(getattr(pasted, key) == getattr(plain, key) for key in declarations(cls))


def test_dump(makaira, toy, copying):
    makaira("run", copying, "--input", toy(frames={"runs": [{"note": ["red\x1b[31m"]}]}), "--output", "out.root")
    lines = [line.split() for line in makaira("dump", "out.root").out.splitlines()]
    assert ["Hits", "CalorimeterHit", "12", "1.5", "0.4"] in lines
    assert ["Hits", "layer:8,x:-8"] in lines
    event = makaira("dump", "out.root", "--event", 3, "--limit", 2).out
    assert "hits=[Hits[0], Hits[1], Hits[2]]" in event
    assert "[1] cellID=769 energy=2 " in event
    assert "cell=(layer=1, x=3)" in event
    assert "and 1 more" in event
    provenance = makaira("dump", "out.root", "--provenance").out
    assert r"note: red\x1b[31m" in provenance
    assert "type: EventWriter" in provenance
    assert "no entry 8" in makaira("dump", "out.root", "--event", 8, code=2).err
    assert "did you mean 'Hits'" in makaira("dump", "out.root", "--collection", "Hitz", code=2).err
    assert "holds no steering" in makaira("dump", "in.root", "--steering", code=1).err


@pytest.fixture(scope="module")
def own_types():
    registry = Registry()
    return {name: registry[name] for name in OWN_TYPES}


def test_the_generated_docs_are_current(checkout, own_types):
    advice = "run: makaira reference docs"
    assert (checkout / "docs/processors.md").read_text("utf-8") == reference_page(own_types), advice
    assert json.loads((checkout / "docs/steering.schema.json").read_bytes()) == steering_schema(own_types), advice


def test_the_schema_takes_real_files_and_refuses_mistakes(checkout, makaira, write):
    makaira("reference", ".")
    schema = json.loads(Path("steering.schema.json").read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    write("resolved.yaml", make_plan("example", Options()).resolved())
    shipped = [*shipped_folder().glob("*.yaml"), *shipped_folder().glob("chains/*.yaml")]
    for path in (*shipped, *checkout.glob("examples/*.yaml"), Path("resolved.yaml")):
        validator.validate(load_yaml(path))
    for block in ({"treshold": 1}, {"threshold": -1}, {"calorimeter": "tpc"}):
        assert not validator.is_valid({"processors": {"A": {"type": "AnalogueDigitizer", **block}}})
    assert not validator.is_valid({"exceute": []})


def test_help_loads_nothing_heavy():
    code = "import sys, pipeline.cli.main; print(*sorted({'numpy', 'numba', 'uproot', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
