"""Merging events, histograms and partial results."""

from collections import Counter
from pathlib import Path

import awkward as ak
import hist
import numpy as np
import pytest
import uproot
import yaml

from pipeline.base.errors import MakairaError
from pipeline.execution.chain import Result
from pipeline.execution.partial import PartialWriter, read_results
from pipeline.io.inputs import open_input


def test_a_merged_production_is_what_one_job_gives(makaira, job, contents, read):
    makaira(*job, "--split", 2)
    said = makaira("merge", "out").out
    makaira("run", *job[1:4])
    assert contents("out/merged/out.root") == contents("out.root")
    assert str([n for n in range(24) if n % 4]) in said
    merged = read("out/merged/out.root")
    assert merged.related("Clusters", "hits").energy.tolist() == [[[1]], [[1, 2]], [[1, 2, 3]]] * 6
    assert merged.decode("Hits", "x")[-1].tolist() == [23] * 3
    with uproot.open("out/merged/histograms.root") as ours, uproot.open("histograms.root") as whole:
        assert ours["Trap/numbers"].values().tolist() == [1] * 24 + [0] * 6
        assert ours["Trap/numbers"].to_hist() == whole["Trap/numbers"].to_hist()
    assert "exists" in makaira("merge", "out", code=2).err
    with Path("out/b.1of2.out.root").open("r+b") as file:
        file.seek(-1, 2), file.write(b"!")
    assert "b.1of2.out.root has changed" in makaira("merge", "out", "--overwrite", code=1).err
    makaira("merge", "out", "--no-events", "--output", "results")
    assert [path.name for path in Path("results").iterdir()] == ["histograms.root"]


def test_runs_are_kept_once(makaira, toy, copying):
    for name in "ab":
        toy(f"{name}.root", frames={"runs": [{"note": [name]}]})
    for number in range(4):
        makaira("run", copying, "--input", "[ab].root", "--shard", f"{number}/4", "--output", f"shard{number}.root")
    makaira("merge", "shard*.root", "--output", "all.root")
    file = open_input(Path("all.root"))
    assert (file.entries, [run["note"] for run in file.origin.runs]) == (16, [["a"], ["b"]])
    file.close()


def test_incompatible_event_files_are_refused(makaira, job, toy, read):
    def made(name, *options):
        makaira("run", *job[1:3], "in/a.root", "--output", name, "--overwrite", *options)
        return name

    def refusal(*files, code=1):
        said = makaira("merge", *files, "--output", "all.root", code=code).err
        assert not Path("all.root").exists()
        return said

    assert "named more than once" in refusal("in/a.root", "in/a.root", code=2)
    assert "differ in the collections Values" in refusal("in/a.root", made("first.root"), "--force")
    assert "Hits__CellIDEncoding" in refusal("in/a.root", toy("coded.root", encoding="layer:4,x:12"), "--force")
    assert "their detector" in refusal("in/a.root", toy("cld.root", frames={"runs": [{"detectorName": ["CLD"]}]}))
    assert "not a podio file" in refusal("in/a.root", "histograms.root")
    makaira("merge", "first.root", made("seeded.root", "--seed", 1), "--output", "fine.root")
    Path("own/table.txt").write_text("3")
    assert "calibrations or plug-ins" in refusal("first.root", made("second.root"))
    makaira("merge", "first.root", "second.root", "--output", "all.root", "--force")
    assert len(read("all.root")) == 12


def test_histogram_files(makaira):
    def saved(name, bins=2, key="A/h"):
        with uproot.recreate(name) as file:
            file[key] = hist.Hist.new.Reg(bins, 0, 2).Weight().fill([0.5, 1.5, 9], weight=[1, 2, 3])
        return name

    makaira("merge", saved("a.root"), saved("b.root"), "--output", "sum.root")
    with uproot.open("sum.root") as file:
        assert file["A/h"].values(flow=True).tolist() == [0, 2, 4, 6]
        assert file["A/h"].variances().tolist() == [2, 8]
    assert "other bins" in makaira("merge", "a.root", saved("c.root", 3), "--output", "x.root", code=1).err
    assert "A/h, B/h" in makaira("merge", "a.root", saved("d.root", key="B/h"), "--output", "x.root", code=1).err


def test_partial_results_of_plain_jobs(makaira, job):
    def partial(name, shard, *options):
        makaira("run", *job[1:4], "--shard", shard, "--partial", name, "--overwrite", *options)
        return name

    assert (
        str([n for n in range(24) if n % 4]) in makaira("merge", partial("0.zip", "0/2"), partial("1.zip", "1/2")).out
    )
    assert "the same events" in makaira("merge", "0.zip", partial("2.zip", "0/2"), code=1).err
    other = partial("3.zip", "1/2", "--set", "Filter.min_count=2")
    assert "differ in Filter.min_count" in makaira("merge", "0.zip", other, code=1).err
    Path("cut.zip").write_bytes(Path("1.zip").read_bytes()[:200])
    assert "cut.zip is damaged" in makaira("merge", "0.zip", "cut.zip", code=1).err
    Path("own").rename("moved")
    makaira(
        "merge",
        "0.zip",
        "1.zip",
        "--plugin",
        "moved/trap.py",
        "--set",
        "Trap.table=moved/table.txt",
        "--output",
        "h.root",
    )
    with uproot.open("h.root") as file:
        assert file["Trap/numbers"].values().sum() == 24


def test_parts_come_back_as_they_were():
    part = {
        "plain": [1, 2.5, float("inf"), "é", None, True, (1, [2]), {3}, Counter("aab"), {(1, 2): 3}],
        "scalar": np.float32(0.1),
        "array": np.arange(6, dtype=np.int16).reshape(2, 3).T,
        "jagged": ak.Array([[{"x": 1.5}], []]),
        "histogram": hist.Hist.new.Var([0, 1, 5], name="e").StrCat(["a"]).Weight().fill([2], ["a"], weight=[3]),
    }
    writer = PartialWriter(Path("p.zip"))
    writer.add(Result(parts=[("A", part)]))
    for odd in (object(), np.array([None])):
        with pytest.raises(MakairaError, match=r"B: a .* cannot be stored"):
            writer.add(Result(parts=[("B", {"x": odd})]))
    writer.finish({})
    [(name, back)] = next(read_results(Path("p.zip"))).parts
    assert (name, repr(back)) == ("A", repr(part))
    assert back["histogram"] == part["histogram"]


@pytest.fixture
def released(checkout):
    """What release 6f2bc8d stored, from another Python and with inputs that are gone."""
    return checkout / "tests/data/released"


def test_a_released_production_is_merged(makaira, released, read):
    assert "2 done" in makaira("status", released / "production", "--verify").out
    said = makaira("merge", released / "production", "--output", "merged").out
    parts = [read(path)["PFOs"].energy.tolist() for path in sorted(released.glob("production/*.root"))]
    assert read("merged/pfos.edm4hep.root")["PFOs"].energy.tolist() == parts[0] + parts[1]
    assert f"{np.mean([sum(part[0]) for part in parts]):.4g}" in said
    half = released / "production/two.1of2.pfos.edm4hep.root"
    assert "from 0 to 1/2: a shard is missing" in makaira("merge", half, "--output", "half.root", code=1).err


def test_released_partial_results_are_merged(makaira, released):
    makaira("merge", released / "part0.zip", released / "part1.zip", "--output", "fit.yaml")
    assert yaml.safe_load(Path("fit.yaml").read_text())["formulas"]
    assert "from 1/2 to 1" in makaira("merge", released / "part0.zip", code=1).err
    Path("copy.zip").write_bytes((released / "part1.zip").read_bytes())
    assert "the same events" in makaira("merge", released / "part*.zip", "copy.zip", code=1).err


def test_a_calibration_from_shards_is_that_of_one_job(makaira, shared):
    kaons = shared / "data/ild/k0l_calibration.edm4hep.root"
    makaira("run", "calibrate", "--input", kaons, "--output", "whole.yaml")
    makaira("produce", "calibrate", "--input", kaons, "--split", 3, "--folder", "out")
    makaira("merge", "out")
    whole, merged = (yaml.safe_load(Path(name).read_text()) for name in ("whole.yaml", "out/merged/calibration.yaml"))
    assert merged == whole
    assert merged["formulas"]


def test_histograms_of_two_steerings_are_not_added_unless_forced(makaira, checkout):
    for shard, least in enumerate((5, 8)):
        settings = "--set", f"Hard.min_energy={least}", "--shard", f"{shard}/2", "--overwrite"
        makaira("run", checkout / "examples/photons.yaml", *settings)
        Path("photon-spectrum.root").rename(f"part{shard}.root")
    assert "differ in the steering" in makaira("merge", "part*.root", "--output", "sum.root", code=1).err
    makaira("merge", "part*.root", "--output", "sum.root", "--force")
