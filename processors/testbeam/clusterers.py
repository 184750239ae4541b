"""The two ways in which a test beam's hits are grouped."""

import numpy as np

from pipeline import Batch, Collection, Output
from pipeline.events.offsets import owners
from processors.detector.hits import HitProcessor
from processors.flow.clusters import make_clusters, whole_events
from processors.testbeam.nodes import showers_of


class EventClusterer(HitProcessor):
    """Makes one cluster of all the hits of each event, as suits a beam of single particles."""

    clusters: str = Output("Cluster", "Showers", "It gets one cluster for each event, even an empty one.")

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits, offsets, types = self.hits(batch), np.arange(len(batch) + 1), np.zeros(len(batch))
        return {self.clusters: make_clusters(hits, self.hit_pool(batch), owners(hits.offsets), offsets, types, {})}


class NodeClusterer(HitProcessor):
    """Makes a cluster of each node, as the networks see them: the pads of a stack's layer that touch."""

    clusters: str = Output("Cluster", "Nodes", "It gets a cluster for each node, at the mean position of its pads.")

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits = self.hits(batch)
        _, showers = showers_of(self, batch, whole_events(hits))
        labels, types = np.empty_like(showers.node), np.zeros(showers.node_offsets[-1])
        labels[showers.hit] = showers.node
        return {self.clusters: make_clusters(hits, self.hit_pool(batch), labels, showers.node_offsets, types, {})}
