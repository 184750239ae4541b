"""The processor that trains the Reclusterer's network."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from pipeline import Accumulator, Batch, DataFile, InputError, OutputFile, Parameter, SteeringError
from processors.common import particles
from processors.common.weights import checksum, described_by, description_file, require_torch, write_weights
from processors.detector.fitted import content_of, mismatches
from processors.digitization.timing import smear
from processors.flow.reclustering import species
from processors.flow.reclustering.graph import Graph, GraphProcessor
from processors.flow.reclustering.inference import KernelOperations
from processors.flow.reclustering.network import Verdict, verdicts
from processors.flow.reclustering.weights import Weights, load_weights
from processors.truth.ancestry import TruthProcessor
from processors.tuning.reclustering.targets import true_verdict

_MIN_EVENTS = 10


def _compact(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int32 if values.dtype.kind == "i" else np.float16 if values.ndim > 1 else np.float32)


def _widened(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64 if values.dtype.kind == "i" else np.float32)


class ReclustererTrainer(GraphProcessor, TruthProcessor, Accumulator):
    """Collects each event's graph and true verdict (about 0.15 MB), and at the end fits the network with torch.

    A job that is run again goes on from its checkpoint.
    """

    file: Path = OutputFile(
        "reclusterer.safetensors", "The weights go into this file; --output sets it.", constant="output"
    )
    start: Path | None = DataFile("weights", None, "Training goes on from these weights, of the same width and rounds.")
    timed_share: float = Parameter(0.3, "In this share of the events it smears and uses the hits' times.", ge=0, le=1)
    time_resolutions: tuple[PositiveFloat, PositiveFloat] = Parameter(
        (0.05, 2.0), "The smearing of the hits' times is drawn from this range.", unit="ns"
    )
    width: int = Parameter(32, "A fragment's state has this many numbers.", ge=4, le=256)
    rounds: int = Parameter(4, "Fragments exchange messages this many times.", ge=1, le=10)
    epochs: int = Parameter(5, "Training passes over the events this many times.", ge=1)
    events_per_step: int = Parameter(16, "Each step of the optimiser takes this many events.", ge=1)
    learning_rate: float = Parameter(8e-3, "The optimiser's rate peaks at this value.", gt=0)
    weight_decay: float = Parameter(0.05, "The layers' matrices decay at this rate.", ge=0)
    seed: int = Parameter(0, "The first weights and the order of events follow from this seed.", ge=0)

    def companions(self, path: Path) -> list[Path]:
        return [description_file(path)] if path == self.file else described_by(path) if path == self.start else []

    def init(self) -> None:
        require_torch()
        self._first: Weights | None = None
        self._start: dict[str, np.ndarray] | None = None
        if self.start:
            self._first, self._start = load_weights(self.start)
        if self._first and (self._first.width, self._first.rounds) != (self.width, self.rounds):
            raise SteeringError(f"{self.start} has the width {self._first.width} and {self._first.rounds} rounds")

    def timing(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        hits, keys = self.hits(batch), batch.random_keys(*(source.name for source in self.sources))
        timed, place = np.array([np.random.default_rng(key).random(2) for key in keys]).reshape(-1, 2).T
        resolutions = self.time_resolutions[0] ** place * self.time_resolutions[1] ** (1 - place)
        return smear(hits.time.copy(), hits.offsets, resolutions, keys), np.where(
            timed < self.timed_share, resolutions, -1
        )

    def _true_species(self, batch: Batch) -> np.ndarray:
        entries, makers = self.entries(batch), self.entry_particles(batch)
        pdg = np.abs(np.append(batch.collection(self.particles)["PDG"], 0)[makers])
        kinds = [pdg == particles.ELECTRON, pdg == particles.MUON], [species.ELECTRON, species.MUON]
        is_first = np.diff(entries.particle, prepend=-1) > 0
        is_charged = batch.collection(self.charged)["charge"][entries.particle] != 0 if self.charged else is_first
        return np.where(is_first & is_charged & (makers >= 0), np.select(kinds[0], kinds[1], species.HADRON), -1)

    def collect(self, batch: Batch) -> dict[str, Any]:
        (graph, shapes), entries = self.graph(batch), self.entries(batch)
        truth = true_verdict(graph, shapes.members, self.hits(batch).energy, self.truth(batch), entries.particle)
        kinds, events = self._true_species(batch), []
        for event in np.flatnonzero(np.diff(shapes.offsets)):
            (first, stop), tracks = shapes.offsets[event : event + 2], entries.offsets[event : event + 2]
            tables = *graph.part(first, stop, *tracks), *(table[first:stop] for table in truth)
            events.append([_compact(table) for table in (*tables, np.append(kinds[slice(*tracks)], -1))])
        return {"events": events, "contents": [content_of(self, batch)]}

    def _species_table(self, examples: list[Any], matrices: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and true species of each charged particle, with its shower as the trained network finds it."""
        operations, inputs, kinds = KernelOperations(matrices), [], []
        for example in examples:
            graph, known = Graph(*map(_widened, example.graph)), example.species >= 0
            *_, verdict = verdicts(operations, graph, self.rounds)
            inputs.append(species.species_inputs(graph, verdict.choices, self.units)[known])
            kinds.append(example.species[known])
        return np.concatenate(inputs), np.concatenate(kinds)

    def end(self) -> dict[str, Any]:
        from processors.common.training import Checkpoint, Schedule
        from processors.tuning.reclustering.learning import Example, first_network, train, train_species

        split = len(Graph._fields)
        examples = [Example(Graph(*t[:split]), Verdict(*t[split:-1]), t[-1]) for t in self.total["events"]]
        if len(examples) < _MIN_EVENTS or not any((example.species >= 0).any() for example in examples):
            raise InputError(f"training needs tracks, and {_MIN_EVENTS} events with hits, but got {len(examples)}")
        made_for, *others = self.total["contents"]
        if found := [text for other in others for text in mismatches(made_for, other)]:
            raise InputError(f"the inputs were digitised with different settings, such as {found[0]}")
        schedule = Schedule(self.epochs, self.events_per_step, self.learning_rate, self.weight_decay, self.seed)
        shape, start = {"width": self.width, "rounds": self.rounds}, self._first and self._first.weights_sha256
        energies = np.concatenate([example.graph.energy for example in examples])
        key = checksum(repr((shape, schedule, start)).encode() + energies.tobytes())
        checkpoint = Checkpoint(self.file.with_suffix(".checkpoint"), key)
        network = first_network(examples, self.width, self.rounds, self.seed, self._start)
        losses = train(network, examples, self.rounds, schedule, checkpoint, self.log)
        matrices = network.export()
        matrices |= train_species(*self._species_table(examples, matrices), self.width, self.seed, self._start).export()
        results = {"events": len(examples), "first loss": losses[0]["training"], "last loss": losses[-1]["training"]}
        record = schedule._asdict() | results
        write_weights(self.job.outputs, self.file, matrices, Weights, **shape, made_for=made_for, record=record)
        checkpoint.path.unlink()
        return {"file": str(self.file)} | results
