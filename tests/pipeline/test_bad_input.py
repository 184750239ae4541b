"""Bad input gets one clear message and a non-zero exit, and nothing is lost."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import uproot

from pipeline import InputError, Pipeline, Processor
from pipeline.events.batch import Batch
from pipeline.events.cellid import parse_encoding
from pipeline.io import base, writer


@pytest.fixture
def refusal(makaira):
    def of(steering, path, *options, code=1):
        before = set(Path().iterdir())
        err = makaira("run", steering, "--input", path, "--output", "out.root", *options, code=code).err
        assert set(Path().iterdir()) == before
        assert err.count("makaira: error: ") == 1
        assert "Traceback" not in err
        return err

    return of


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.root", b"", "a.root: the file is empty"),
        ("a.root", b"energy,layer\n", "a.root: this is not a ROOT file"),
        ("a.root", b"root" + bytes(40), "a.root: cannot be read, and may be damaged"),
        ("a.slcio", b"x" * 40, "nor an LCIO file"),
        ("a.root", bytes.fromhex("00000020abadcafe"), "it is cut off"),
    ],
)
def test_a_file_of_another_kind(refusal, makaira, copying, name, content, expected):
    Path(name).write_bytes(content)
    assert expected in refusal(copying, name)
    assert expected in makaira("dump", name, code=1).err


def test_a_missing_file(refusal, makaira, copying):
    assert "lost.root does not exist" in refusal(copying, "lost.root", code=2)
    assert ". is not a file" in refusal(copying, ".", code=2)
    assert "give --input" in makaira("run", copying, code=2).err


def test_a_truncated_file(refusal, copying, ddsim):
    Path("a.root").write_bytes(Path(ddsim).read_bytes()[:300_000])
    assert "a.root: the file is truncated: it has 300000 of its" in refusal(copying, "a.root")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_after_good_ones_leaves_nothing(refusal, copying, toy, write, jobs):
    more = "--input", toy("b.root"), "--input", write("c.root", "text"), "--jobs", jobs
    assert "c.root: this is not a ROOT file" in refusal(copying, toy("a.root"), *more)


def test_a_damaged_basket(refusal, copying, ddsim):
    with uproot.open(ddsim) as file:
        branch = file["events/MCParticles/MCParticles.mass"]
        middle = int(branch.member("fBasketSeek")[0] + branch.member("fBasketBytes")[0] - 40)
    content = bytearray(Path(ddsim).read_bytes())
    content[middle : middle + 20] = b"\xff" * 20
    Path("a.root").write_bytes(content)
    assert "a.root: cannot be read, and may be damaged" in refusal(copying, "a.root")


def test_a_root_file_that_is_not_podios(refusal, copying):
    with uproot.recreate("a.root") as file:
        file.mktree("events", {"energy": "f4"}).extend({"energy": np.ones(3, "f4")})
    assert "this is not a podio file, or was never closed: it holds events" in refusal(copying, "a.root")


def test_an_event_past_the_size_limit(refusal, copying, toy, monkeypatch):
    monkeypatch.setattr(base, "MAX_EVENT_BYTES", 250)
    assert "in.root, entry 3: the collections in use hold" in refusal(copying, toy())


@pytest.fixture
def altered(ddsim, read, save):
    """The ddsim sample with some columns of one collection changed."""

    def alter(name, change, runs=None):
        batch = read(ddsim)
        collections = {other: batch.stored(other) for other in batch.store.types}
        collections[name] = collections[name].replace(change(collections[name]))
        frames = {"runs": runs or batch.origin.runs, "metadata": [batch.origin.metadata]}
        return save("altered.root", Batch.of(collections), frames)

    return alter


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_value_names_its_event(refusal, altered, value):
    def change(steps):
        assert steps.counts[4]
        return {"energy": np.where(steps.events == 4, value, steps["energy"])}

    err = refusal("ild-digitize", altered("EcalBarrelCollectionContributions", change))
    assert "altered.root, entry 4 (run 11, event 4): EcalDigi" in err
    assert f"energy holds the non-finite value {value}" in err


@pytest.mark.parametrize(("member", "shape"), [("stepLength", ()), ("stepPosition", (3,))])
def test_steps_without_detail_name_the_ddsim_option(refusal, altered, member, shape):
    path = altered("HCalBarrelRPCHitsContributions", lambda steps: {member: np.zeros((len(steps), *shape))})
    assert "enableDetailedShowerMode" in refusal("ild-digitize", path)


def test_a_file_from_another_detector(refusal, altered):
    path = altered("MCParticles", lambda _: {}, runs=[{"detectorName": ["SiD"]}])
    assert "in the detector SiD, but the steering is for ILD_l2_v02" in refusal("ild-digitize", path, code=2)


def test_a_missing_collection_lists_those_of_its_type(refusal, write, toy):
    steering = "execute: [M, W]\nprocessors: {M: {type: ChannelMask, hits: Hitz, cells: 1}, W: {type: EventWriter}}"
    assert "did you mean 'Hits'" in refusal(write("mask.yaml", steering), toy(), code=2)
    err = refusal("hits-only", "in.root", "--set", "calorimeters=hcal", code=2)
    assert "needs the collections 'HcalBarrelCollectionDigi', " in err
    assert "CalorimeterHit collections that exist: Hits, Hot" in err


def test_an_existing_output_is_kept_unless_asked(makaira, refusal, copying, toy, write, read):
    write("out.root", "precious")
    assert "give --overwrite" in refusal(copying, toy(), code=2)
    refusal(copying, "in.root", "--input", write("bad.root", "text"), "--overwrite")
    assert Path("out.root").read_text() == "precious"
    makaira("run", copying, "--input", "in.root", "--output", "out.root", "--overwrite")
    assert len(read("out.root")) == 8


def test_an_input_is_never_overwritten(makaira, copying, toy):
    Path("link.root").symlink_to(toy())
    job = "run", copying, "--input", "in.root", "--overwrite"
    for option, name in (("--output", "link.root"), ("--report", "in.root"), ("--output", copying)):
        assert "an input is never overwritten" in makaira(*job, option, name, code=2).err
    assert "its folder is missing" in makaira(*job, "--output", "no/out.root", code=2).err
    assert "both called x.root" in makaira(*job, "--output", "x.root", "--report", "x.root", code=2).err


def test_output_appears_only_when_whole(toy):
    class Watcher(Processor):
        def end(self):
            return {"exists": Path("out.root").exists()}

    report = Pipeline().add(Watcher).add("EventWriter").run(toy(), output="out.root").report
    assert (report.results["Watcher"], Path("out.root").exists()) == ({"exists": False}, True)


def test_a_full_disk(refusal, copying, toy, monkeypatch):
    def fail(*_):
        raise OSError(28, os.strerror(28))

    toy()
    monkeypatch.setattr(writer.PodioFile, "close", fail)
    assert "Writer: [Errno 28] No space left" in refusal(copying, "in.root")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_file(write, toy, number):
    plugin = f"""
        import os
        from pipeline import Processor
        class Signal(Processor):
            def process_event(self, event):
                if event.number == 10:
                    os.kill(os.getpid(), {int(number)})
    """
    write("job.yaml", "execute: [S, W]\nprocessors: {S: {type: Signal}, W: {type: EventWriter}}\ninput: '*.root'")
    toy("a.root"), toy("b.root", first=10)
    command = [Path(sys.executable).with_name("makaira"), "run", "job.yaml", "--plugin", write("s.py", plugin)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (128 + number, False)
    assert sorted(path.name for path in Path().iterdir()) == ["a.root", "b.root", "job.yaml", "s.py"]


@pytest.mark.parametrize("encoding", ["x:32:33", "x:32:-33", "layer:8,x:-57"])
def test_a_field_beyond_64_bits_is_refused(encoding):
    with pytest.raises(InputError, match="does not fit in 64 bits"):
        parse_encoding(encoding)
