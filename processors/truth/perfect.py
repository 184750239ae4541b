"""Clustering without confusion."""

import numpy as np

from pipeline import Batch, Collection, EventError, Output
from pipeline.events.offsets import filtered, owner_of
from processors.common.particles import PHOTON
from processors.flow.clusters import CHARGED_PARTICLE, make_clusters
from processors.truth.ancestry import ELECTROMAGNETIC, TruthProcessor


class PerfectClusterer(TruthProcessor):
    """Makes a cluster of each true shower. The hits of a tracked particle's descendants count as its own."""

    clusters: str = Output("Cluster", "Showers", "This gets a cluster for each true shower.")

    def process(self, batch: Batch) -> dict[str, Collection]:
        if (unlinked := self.entry_particles(batch) < 0).any():  # its hits would count again, as a neutral particle
            event = owner_of(self.entries(batch).offsets, int(unlinked.argmax()))
            raise EventError(event, f"a track in {self.tracks} has no particle in {self.track_links}")
        truth, linked = self.truth(batch), np.flatnonzero(self.truth(batch).owner >= 0)
        owners, first, cluster = np.unique(truth.owner[linked], return_index=True, return_inverse=True)
        labels = np.full(len(truth.owner), -1)
        labels[linked] = cluster
        offsets = filtered(batch.collection(self.particles).offsets, owners)
        particles = np.append(self.entries(batch).particle, -1)[truth.entry[linked[first]]]
        types = PHOTON * (truth.kind[linked[first]] == ELECTROMAGNETIC)
        matched = {CHARGED_PARTICLE: self.particle_indices(batch, particles, offsets)}
        return {self.clusters: make_clusters(self.hits(batch), self.hit_pool(batch), labels, offsets, types, matched)}
