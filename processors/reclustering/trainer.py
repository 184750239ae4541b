"""The processor that trains the Reclusterer's network."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from pipeline import Accumulator, Batch, DataFile, InputError, OutputFile, Parameter, SteeringError
from processors.digitization.timing import smear
from processors.reclustering.graph import Graph, GraphProcessor
from processors.reclustering.inference import KernelOperations, save_weights
from processors.reclustering.network import Verdict
from processors.reclustering.targets import true_verdict
from processors.truth.ancestry import TruthProcessor

_MIN_EVENTS = 10


def _compact(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int32 if values.dtype.kind == "i" else np.float16 if values.ndim > 1 else np.float32)


class ReclustererTrainer(GraphProcessor, TruthProcessor, Accumulator):
    """Collects each event's graph and true verdict (about 0.15 MB), and at the end fits the network with torch."""

    file: Path = OutputFile("reclusterer.npz", "The weights to write; --output sets it.", constant="output")
    start: Path | None = DataFile("weights", None, "Weights of the same width and rounds to go on from.")
    timed_share: float = Parameter(0.3, "Share of the events whose exact hit times it smears and uses.", ge=0, le=1)
    time_resolutions: tuple[PositiveFloat, PositiveFloat] = Parameter((0.05, 2.0), "Range of that smearing.", unit="ns")
    width: int = Parameter(32, "Size of a fragment's state.", ge=4, le=256)
    rounds: int = Parameter(4, "Rounds of messages.", ge=1, le=10)
    epochs: int = Parameter(5, "Passes over the events.", ge=1)
    events_per_step: int = Parameter(16, "Events in each step of the optimiser.", ge=1)
    learning_rate: float = Parameter(8e-3, "Its peak rate.", gt=0)
    weight_decay: float = Parameter(0.05, "Of the layers' matrices.", ge=0)
    seed: int = Parameter(0, "Of the first weights and the order of events.", ge=0)

    def init(self) -> None:
        if importlib.util.find_spec("torch") is None:
            raise SteeringError('training needs torch; install Makaira with the extra "ml"')
        self._start = KernelOperations(self.start) if self.start else None
        if self._start and any(self._start.settings[key] != getattr(self, key) for key in ("width", "rounds")):
            raise SteeringError(f"{self.start} has another width or number of rounds: {self._start.settings}")

    def timing(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        hits, keys = self.hits(batch), batch.random_keys(*(source.name for source in self.sources))
        timed, place = np.array([np.random.default_rng(key).random(2) for key in keys]).reshape(-1, 2).T
        resolutions = self.time_resolutions[0] ** place * self.time_resolutions[1] ** (1 - place)
        return smear(hits.time.copy(), hits.offsets, resolutions, keys), np.where(
            timed < self.timed_share, resolutions, -1
        )

    def collect(self, batch: Batch) -> dict[str, Any]:
        graph, shapes = self.graph(batch)
        truth = true_verdict(graph, shapes.members, self.hits(batch).energy, self.truth(batch))
        offsets, tracks, events = shapes.offsets, self.entries(batch).offsets, []
        for event in np.flatnonzero(np.diff(offsets)):
            first, stop = offsets[event : event + 2]
            tables = *graph.part(first, stop, *tracks[event : event + 2]), *(table[first:stop] for table in truth)
            events.append([_compact(table) for table in tables])
        return {"events": events}

    def end(self) -> dict[str, Any]:
        from processors.reclustering.learning import Example, Schedule, train

        split = len(Graph._fields)
        examples = [Example(Graph(*tables[:split]), Verdict(*tables[split:])) for tables in self.total["events"]]
        if len(examples) < _MIN_EVENTS:
            raise InputError(f"training needs at least {_MIN_EVENTS} events with hits, but got {len(examples)}")
        schedule = Schedule(*(getattr(self, name) for name in Schedule._fields))
        network, losses = train(examples, schedule, self._start.matrices if self._start else None, self.log)
        settings = schedule._asdict() | {"detector": self.geometry.name, "events": len(examples)}
        save_weights(self.job.outputs.draft(self.file), network.export(), settings)
        return {"file": str(self.file), "events": len(examples), "first loss": losses[0], "last loss": losses[-1]}
