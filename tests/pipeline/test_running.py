"""The life cycle, conditions, skipping and stopping, and the same results for any split of a job."""

import json
import resource
import sys
from pathlib import Path
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

from pipeline import Accumulator, Flag, Histogram, Input, Output, Parameter, Pipeline, Processor, SkipEvent, StopRun
from pipeline.execution.job import run_job
from pipeline.execution.report import Report
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan

SPLITS = [{}, {"batch_bytes": 1}, {"batch_bytes": 3000, "jobs": 2}]


class Marks(Processor):
    may_spread = True
    odd = Flag()
    late = Flag()

    def process(self, batch):
        return {self.odd: batch.event_numbers % 2 == 1, self.late: batch.event_numbers >= 4}


class Seen(Accumulator):
    def process_event(self, event):
        return {"numbers": [event.number]}

    def end(self):
        return {"numbers": self.total.get("numbers", [])}


class Doubler(Processor):
    hits: str = Input("CalorimeterHit", "Hits")
    doubled: str = Output("CalorimeterHit", "Doubled")
    energies = Histogram(4, 0, 4)

    def process(self, batch):
        hits = batch[self.hits]
        self.energies.fill(ak.ravel(hits.energy))
        return {self.doubled: ak.with_field(hits, 2 * hits.energy, "energy")}


class Judge(Processor):
    skips: list[int] = Parameter([])
    stops: int = Parameter(-1)

    def process_event(self, event):
        if event.number in self.skips:
            raise SkipEvent("unlucky")
        if event.number == self.stops:
            raise StopRun("enough")


class BatchJudge(Judge):
    def process(self, batch):
        batch.skip(np.isin(batch.event_numbers, self.skips), "unlucky")
        batch.stop(batch.event_numbers == self.stops, "enough")


class Dice(Processor):
    hits: str = Input("CalorimeterHit", "Hits")
    throws: str = Output("double", "Throws")

    def process_event(self, event):
        return {self.throws: event.random.random(2)}


def run(execute, processors, inputs="in.root", options=None, **how):
    plugins = [Marks, Seen, Doubler, Judge, BatchJudge, Dice]
    blocks = {name: {"type": block} if isinstance(block, str) else block for name, block in processors.items()}
    given = Options(inputs.split(), plugins=plugins, **(options or {}))
    return run_job(make_plan({"execute": execute, "processors": blocks}, given), overwrite=True, **how)


def test_life_cycle(toy):
    calls = []

    class Logger(Processor):
        def init(self):
            calls.append(f"{self.name} init")

        def begin_run(self, number, origin):
            calls.append(f"{self.name} run {number}")

        def process(self, batch):
            calls.append(f"{self.name} {batch.event_numbers.tolist()}")

        def end(self):
            calls.append(f"{self.name} end")

    Pipeline().add(Logger, "A").add(Logger, "B").run(toy(events=6, run=lambda n: 7 + n // 4), skip=2)
    each = ("init", "run 7", "[2, 3]", "run 8", "[4, 5]")
    assert calls == [f"{name} {call}" for call in each for name in "AB"] + ["B end", "A end"]


@pytest.mark.parametrize("how", SPLITS)
def test_conditions_on_flags_gate_each_event(toy, read, how):
    toy()
    branch = {"if": "M.odd or M.late and not M.late", "then": ["D", "Odd"], "else": "Even"}
    blocks = {"M": "Marks", "D": "Doubler", "Odd": "Seen", "Even": "Seen", "W": "EventWriter"}
    report = run(["M", branch, "W"], blocks, **how)
    assert (report.results["Odd"]["numbers"], report.results["Even"]["numbers"]) == ([1, 3, 5, 7], [0, 2, 4, 6])
    assert (report.flags, report.processed["D"]) == ({"M.odd": 4, "M.late": 4}, 4)
    written = read("output.edm4hep.root")
    assert written["Doubled"].energy.tolist() == [[], [2], [], [2, 4, 6]] * 2
    assert written.decode("Doubled", "layer")[3].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("judge", "how"), [*(("Judge", how) for how in SPLITS), ("BatchJudge", {})])
def test_skip_and_stop(toy, read, judge, how):
    toy(events=12), toy("more.root")
    blocks = {"Before": "Seen", "D": "Doubler", "J": {"type": judge, "skips": [1, 2, 9], "stops": 6}}
    report = run([*blocks, "W"], blocks | {"W": "EventWriter"}, "in.root more.root", **how)
    assert read("output.edm4hep.root").event_numbers.tolist() == [0, 3, 4, 5]
    assert report.results["Before"]["numbers"] == list(range(7))
    assert (report.events, report.skipped) == (7, {"J: unlucky": 2})
    assert report.stopped == "J at in.root, entry 6 (run 1, event 6): enough"
    with uproot.open("histograms.root") as file:
        assert file["D/energies"].values().tolist() == [0, 5, 3, 1]


def test_a_job_that_skips_every_event_writes_a_whole_file(toy, read):
    toy(events=2)
    run(["J", "D", "W"], {"J": {"type": "Judge", "skips": [0, 1]}, "D": "Doubler", "W": "EventWriter"})
    assert (len(written := read("output.edm4hep.root")), "Doubled" in written) == (0, True)


def test_events_are_picked_by_run_and_number(toy):
    toy(run=lambda number: number // 2)
    report = run(["P", "S"], {"P": {"type": "EventSelector", "events": [[0, 1], [0, 2]], "runs": 3}, "S": "Seen"})
    assert report.results["S"]["numbers"] == [1, 6, 7]


def test_stock_processors(toy):
    pipeline = Pipeline().add("Rename", collections={"Hits": "Cells"})
    pipeline.add("PatchCollections", collections={"Cells": "CalorimeterHit", "Tracks": "Track"})
    pipeline.add("CountFilter", collections=["Cells", "Hot"], min_count=1, max_count=3)
    outcome = pipeline.run(toy(events=4), collect=["Cells", "Tracks", "Clusters"])
    assert outcome.events.related("Clusters", "hits").energy.tolist() == [[[1]], [[1, 2]]]
    assert outcome["Tracks"].tolist() == [[], []]
    assert outcome.events.decode("Cells", "x").tolist() == [[1], [2, 2]]


def test_skip_and_limit_count_events_across_files(toy):
    toy("a.root", 3), toy("none.root", 0), toy("b.root", 3, first=10), toy("c.root", 3, first=20)
    report = run(["S"], {"S": "Seen"}, "a.root none.root b.root c.root", {"skip": 4, "max_events": 3})
    assert report.results["S"]["numbers"] == [11, 12, 20]


def test_random_numbers_follow_seed_name_and_event(toy):
    def throws(name="A", extra=False, path="in.root", **options):
        pipeline = Pipeline().add(Dice, "Other", throws="Others") if extra else Pipeline()
        return pipeline.add(Dice, name).run(path, collect="Throws", **options)["Throws"].tolist()

    toy()
    assert len({value for pair in throws() for value in pair}) == 16
    assert throws() == throws(extra=True)
    assert throws()[3:] == throws(skip=3)
    assert throws(seed=1) != throws() != throws("B")


def test_the_same_events_for_any_split(ddsim, read, contents, caplog):
    def digitize(name, skip=0, **how):
        run_job(make_plan("ild-digitize", Options([ddsim], name, skip=skip, seed=3)), **how)
        return contents(name)

    whole = digitize("whole.root")
    assert len(read("whole.root").stored("HcalBarrelCollectionDigi")) > 100
    assert digitize("single.root", batch_bytes=1) == whole
    assert digitize("workers.root", batch_bytes=300_000, jobs=2) == whole
    assert not caplog.messages  # no processor was serial, and the workers could load them all
    run(["W"], {"W": "EventWriter"}, "whole.root", {"skip": 5, "output": "tail.root"})
    assert digitize("skipped.root", skip=5) == contents("tail.root")


def test_an_empty_file_is_ordinary(makaira, ddsim, copying, read):
    makaira("run", copying, "--input", ddsim, "--max-events", 0, "--output", "empty.root")
    assert "0 events" in makaira("run", "ild-digitize", "--input", "empty.root", "--output", "out.root").out
    assert (len(written := read("out.root")), "HcalBarrelCollectionDigi" in written) == (0, True)
    assert "0 events" in makaira("dump", "out.root").out


def test_log_levels_are_per_processor(makaira, write, toy):
    plugin = """
        from pipeline import Processor
        class Talker(Processor):
            def process_event(self, event):
                self.log.debug("detail %d", event.number)
                self.log.warning("again")
    """
    steering = """
        log_level: MESSAGE4
        execute: [A, B, C]
        processors: {A: {type: Talker, log_level: DEBUG}, B: {type: Talker}, C: {type: Talker, log_level: silent}}
    """
    err = makaira("run", write("job.yaml", steering), "--plugin", write("t.py", plugin), "--input", toy()).err
    assert (err.count("A: debug: detail"), err.count("B: debug"), err.count("C: ")) == (8, 0, 0)
    assert err.count("B: warning: again") == 3
    assert "further repeats are not shown" in err


def test_the_report_has_timing_and_counts(makaira, toy, copying):
    out = makaira("run", copying, "--input", toy(), "--report", "report.json").out
    report = json.loads(Path("report.json").read_text())
    assert (report["events"], report["processed"]) == (8, {"Writer": 8})
    assert list(report["cpu_seconds"]) == ["(reading)", "Writer"]
    assert min(*report["cpu_seconds"].values(), report["wall_seconds"], report["peak_memory_mb"]) > 0
    assert "ms/event" in out


@pytest.mark.parametrize(("platform", "peak"), [("darwin", 300 * 2**20), ("freebsd14", 300 * 2**10)])
def test_peak_memory_is_in_megabytes_whatever_getrusage_counts(monkeypatch, platform, peak):
    with monkeypatch.context() as patch:
        patch.setattr(resource, "getrusage", lambda _: SimpleNamespace(ru_maxrss=peak))
        report = Report()
        patch.setattr(sys, "platform", platform)
        report.measure()
    assert report.peak_memory_mb == 300
