"""The processor that turns fragments into showers."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from pipeline import Batch, Collection, DataFile, Output, Parameter, SteeringError
from processors.clustering import clusters
from processors.particles import PHOTON
from processors.reclustering.assembly import Limits, assemble
from processors.reclustering.features import CANDIDATES
from processors.reclustering.graph import Graph, GraphProcessor
from processors.reclustering.inference import KernelOperations
from processors.reclustering.network import Verdict, verdicts

_CHUNK = 1000  # fragments evaluated at once: their messages should stay in the CPU's cache


class Reclusterer(GraphProcessor):
    """Gives each fragment to a track, a photon or a neutral hadron, as a small graph network advises.

    That merges the fragments of a charged shower, and splits off what exceeds a track's energy. Where showers overlap,
    a neutral cluster's `share` scales its energy to what is expected for its particle.
    """

    clusters: str = Output("Cluster", "Showers", "One cluster for each particle.")
    weights: Path = DataFile("weights", "ild-reclusterer", "From ReclustererTrainer, for this detector.")
    time_resolution: float | None = Parameter(
        None, "Of the HCAL's hits; null ignores their times.", unit="ns", ge=0, constant="time_resolution"
    )
    min_neutral: float = Parameter(0.03, "A fragment with a smaller neutral part is all charged.", gt=0, le=0.5)
    min_energy: float = Parameter(0.1, "No softer neutral is split off a charged shower.", unit="GeV", ge=0)
    together: float = Parameter(0.7, "Neutral fragments join if they are this surely of one particle,", ge=0, le=1)
    small_together: float = Parameter(0.2, "or this surely, if one of them", ge=0, le=1)
    small: float = Parameter(0.7, "has less than this energy.", unit="GeV", ge=0)

    def init(self) -> None:
        self._operations = KernelOperations(self.weights)
        if (trained_for := self._operations.settings["detector"]) != self.geometry.name:
            raise SteeringError(
                f"{self.weights.name} was trained for {trained_for}, not {self.geometry.name}; "
                "train it anew with ild-train, or use the clusters of Clusterer"
            )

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
            *_, verdict = verdicts(self._operations, part, self._operations.settings["rounds"])
            for table, values in zip(whole, verdict, strict=True):
                table[offsets[start] : offsets[stop]] = values
        return whole

    def process(self, batch: Batch) -> dict[str, Collection]:
        (graph, shapes), hits, entries = self.graph(batch), self.hits(batch), self.entries(batch)
        verdict = self.judge(graph, shapes.offsets, entries.offsets)
        limits = Limits(*(getattr(self, name) for name in Limits._fields))
        leaders, particles, shares, photon_leads = assemble(shapes.offsets, verdict, graph, entries.particle, limits)
        showers, offsets, leaders = clusters.renumber(leaders, shapes.offsets)
        labels = np.append(showers, -1)[clusters.labels_of(shapes.members, len(hits.depth))]
        marks = {
            clusters.CHARGED_PARTICLE: self.particle_indices(batch, particles[leaders], offsets),
            clusters.SHARE: shares[leaders],
        }
        types = PHOTON * (photon_leads[leaders] > 0)
        return {self.clusters: clusters.make_clusters(hits, self.hit_pool(batch), labels, offsets, types, marks)}
