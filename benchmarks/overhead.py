"""The framework's own CPU time per event: python benchmarks/overhead.py

Whole jobs run on a file of small events, with processors that do next to nothing, so all of the time is
overhead: planning, opening, reading, the chain and the report. Imports and kernel loading are left out.
"""

import tempfile
import time
from pathlib import Path

import awkward as ak
import numpy as np

from pipeline import Collection, Flag, Input, Output, Processor
from pipeline.execution.job import run_job
from pipeline.io.writer import PodioFile
from pipeline.steering.plan import Options, make_plan

EVENTS, HITS, REPEATS = 20_000, 100, 5


class Reader(Processor):
    hits: str = Input("CalorimeterHit", "Hits")


class Batchwise(Reader):
    def process(self, batch):
        ak.sum(batch[self.hits].energy, axis=1)


class Eventwise(Reader):
    def process_event(self, event):
        event[self.hits].energy.sum()


class Selecting(Reader):
    chosen: str = Output("CalorimeterHit", "Chosen")
    found = Flag()

    def process_event(self, event):
        hits = event[self.hits]
        chosen = hits[hits.energy > 0.9]
        return {self.chosen: chosen, self.found: len(chosen) > 0}


def write_events(path: Path) -> None:
    energies = np.random.default_rng(0).random(EVENTS * HITS)
    hits = Collection.of("CalorimeterHit", np.arange(EVENTS + 1) * HITS, {"energy": energies})
    header = Collection.of("EventHeader", np.arange(EVENTS + 1), {"eventNumber": np.arange(EVENTS)})
    file = PodioFile(path)
    file.append({"Hits": hits, "EventHeader": header}, [{}] * EVENTS)
    file.close({})


def microseconds(processor: type[Processor], path: Path) -> float:
    steering = {"execute": ["P"], "processors": {"P": {"type": processor.__name__}}}
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        report = run_job(make_plan(steering, Options([path], plugins=[processor])))
        times.append((time.process_time() - start) / report.events * 1e6)
    return float(np.median(times))


def main() -> None:
    cases = (
        (Batchwise, "per batch, reads a collection", 20),
        (Eventwise, "per event, reads a collection", 100),
        (Selecting, "per event, also makes a collection and a flag", 100),
    )
    with tempfile.TemporaryDirectory() as folder:
        write_events(path := Path(folder) / "events.root")
        print(f"{EVENTS} events of {HITS} hits; median of {REPEATS} jobs")
        for processor, title, target in cases:
            print(f"{title:<48}{microseconds(processor, path):6.1f} µs per event (target: under {target})")


if __name__ == "__main__":
    main()
