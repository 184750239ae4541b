"""The processor that turns fragments into showers."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from pipeline import Batch, Collection, DataFile, Output, Parameter
from processors.common.particles import PHOTON
from processors.common.weights import described_by
from processors.detector.fitted import FittedProcessor
from processors.flow import clusters
from processors.flow.reclustering.assembly import Limits, assemble
from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.graph import Graph, GraphProcessor
from processors.flow.reclustering.inference import KernelOperations
from processors.flow.reclustering.network import Verdict, verdicts
from processors.flow.reclustering.species import ELECTRON, MUON, species_inputs, species_logits
from processors.flow.reclustering.weights import load_weights

_CHUNK = 1000  # fragments evaluated at once: their messages should stay in the CPU's cache


class Reclusterer(GraphProcessor, FittedProcessor):
    """Gives each fragment to a track, a photon or a neutral hadron, as a small graph network advises.

    That merges the fragments of a charged shower, and splits off what exceeds a track's energy. Where showers overlap,
    a neutral cluster's `share` scales its energy to what is expected for its particle. A charged cluster gets the
    chances that its particle is an electron or a muon.
    """

    clusters: str = Output("Cluster", "Showers", "This gets one cluster for each particle.")
    weights: Path = DataFile(
        "weights", "ild-reclusterer", "The network has these weights, which `tune` made.", constant="reclusterer"
    )
    time_resolution: float | None = Parameter(
        None,
        "The HCAL's hit times have this resolution; null ignores them.",
        unit="ns",
        ge=0,
        constant="time_resolution",
    )
    min_neutral: float = Parameter(0.03, "A fragment with a smaller neutral part is all charged.", gt=0, le=0.5)
    min_energy: float = Parameter(0.02, "No softer neutral is split off a charged shower.", unit="GeV", ge=0)
    together: float = Parameter(0.7, "Neutral fragments join if they are this surely of one particle.", ge=0, le=1)
    small_together: float = Parameter(0.04, "A small neutral fragment joins another from this chance on.", ge=0, le=1)
    small: float = Parameter(0.7, "A neutral hadron's fragment with less energy is small.", unit="GeV", ge=0)
    small_photon: float = Parameter(0.15, "A photon's fragment with less energy is small.", unit="GeV", ge=0)

    def companions(self, path: Path) -> list[Path]:
        return described_by(path) if path == self.weights else []

    def init(self) -> None:
        self._described, matrices = load_weights(self.weights)
        self._operations = KernelOperations(matrices)
        self._check_weights()

    def _check_weights(self, batch: Batch | None = None) -> None:
        self.refuse_mismatch(f"the weights {self.weights.name}", self._described.made_for, "tune", batch)

    def timing(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return self.hits(batch).time, np.full(
            len(batch), -1.0 if self.time_resolution is None else self.time_resolution
        )

    def judge(self, graph: Graph, offsets: np.ndarray, track_offsets: np.ndarray) -> Verdict:
        count = len(graph.energy)
        whole = Verdict(
            *(np.empty(shape, np.float32) for shape in ((count, CANDIDATES + 3), graph.neighbours.shape, count))
        )
        events = np.unique(np.searchsorted(offsets, np.append(np.arange(0, count, _CHUNK), count)))
        for start, stop in pairwise(events):
            part = graph.part(offsets[start], offsets[stop], track_offsets[start], track_offsets[stop])
            *_, verdict = verdicts(self._operations, part, self._described.rounds)
            for table, values in zip(whole, verdict, strict=True):
                table[offsets[start] : offsets[stop]] = values
        return whole

    def _species(self, batch: Batch, graph: Graph, verdict: Verdict) -> np.ndarray:
        """The chances for each particle, which are those of its first track, and then zeros for the row -1."""
        firsts = np.flatnonzero(np.diff(self.entries(batch).particle, prepend=-1))
        logits = species_logits(self._operations, species_inputs(graph, verdict.choices, self.units)[firsts])
        return np.pad(self._operations.softmax(logits), ((0, 1), (0, 0)))

    def process(self, batch: Batch) -> dict[str, Collection]:
        self._check_weights(batch)
        (graph, shapes), hits, entries = self.graph(batch), self.hits(batch), self.entries(batch)
        verdict = self.judge(graph, shapes.offsets, entries.offsets)
        limits = Limits(*(getattr(self, name) for name in Limits._fields))
        leaders, particles, shares, photon_leads = assemble(shapes.offsets, verdict, graph, entries.particle, limits)
        showers, offsets, leaders = clusters.renumber(leaders, shapes.offsets)
        labels = np.append(showers, -1)[clusters.labels_of(shapes.members, len(hits.depth))]
        species = self._species(batch, graph, verdict)[particles[leaders]]
        marks = {
            clusters.CHARGED_PARTICLE: self.particle_indices(batch, particles[leaders], offsets),
            clusters.SHARE: shares[leaders],
            clusters.ELECTRON_CHANCE: species[:, ELECTRON],
            clusters.MUON_CHANCE: species[:, MUON],
        }
        types = PHOTON * (photon_leads[leaders] > 0)
        return {self.clusters: clusters.make_clusters(hits, self.hit_pool(batch), labels, offsets, types, marks)}
