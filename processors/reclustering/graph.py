"""Fragments and tracks as the graph that the network runs on."""

from typing import Any, NamedTuple

import numpy as np

from pipeline import Batch, Input, InputError, Parameter
from processors.clustering import clusters
from processors.clustering.clusterer import TRAIL, TREE
from processors.clustering.shapes import Shapes, measure_shapes, nearest_fragments
from processors.particles import ELECTRON, PHOTON, PROTON
from processors.reclustering import features
from processors.tracking import helix
from processors.tracking.entries import DIRECTION, FlowProcessor
from processors.tracking.states import ends_early

TRACK_FEATURES = 16


class Graph(NamedTuple):
    """NumPy arrays or, in training, torch tensors. An edge with the index -1 is padding."""

    fragments: Any  # features
    energy: Any
    neighbours: Any  # (fragments, NEIGHBOURS)
    pairs: Any  # their features
    candidates: Any  # (fragments, CANDIDATES), into the tracks
    candidate_features: Any
    tracks: Any  # features
    expected: Any  # energy of each track's shower

    def part(self, first: int, stop: int, first_track: int, stop_track: int) -> Graph:
        """The graph of some whole events. It ends in a track that nothing points to, which padding reads."""
        neighbours, candidates = self.neighbours[first:stop], self.candidates[first:stop]
        return Graph(
            self.fragments[first:stop],
            self.energy[first:stop],
            neighbours - first * (neighbours >= 0),
            self.pairs[first:stop],
            candidates - first_track * (candidates >= 0),
            self.candidate_features[first:stop],
            np.concatenate([self.tracks[first_track:stop_track], np.zeros((1, TRACK_FEATURES), np.float32)]),
            np.append(self.expected[first_track:stop_track], np.float32(0)),
        )


class GraphProcessor(FlowProcessor):
    fragments: str = Input("Cluster", "Fragments", "From Clusterer.")
    max_distance: float = Parameter(2000.0, "Nothing farther apart is compared.", unit="mm", gt=0)

    def timing(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The hits' times, and their resolution in each event: negative where they are to be ignored."""
        raise NotImplementedError

    def graph(self, batch: Batch) -> tuple[Graph, Shapes]:
        hits, entries, fragments = self.hits(batch), self.entries(batch), batch.collection(self.fragments)
        members, marks = clusters.read_members(self, batch, self.fragments), clusters.shapes_of(fragments)
        if TREE not in marks or not np.diff(members.offsets).all():
            raise InputError(f"{self.fragments} does not hold the fragments of a Clusterer")
        shapes = measure_shapes(hits, fragments.offsets, members)
        trees = clusters.rows_in_batch(marks[TREE], fragments.events, hits.offsets)
        trails = clusters.rows_in_batch(marks[TRAIL], fragments.events, entries.offsets)
        neighbours = nearest_fragments(shapes, self.max_distance)
        candidates = features.nearest_tracks(shapes, entries, trails, self.max_distance)
        launch = helix.direction_of(entries.states.first)
        graph = Graph(
            np.zeros((len(fragments), features.FRAGMENT_FEATURES), np.float32),
            shapes.energy,
            neighbours,
            np.zeros((*neighbours.shape, features.PAIR_FEATURES), np.float32),
            candidates,
            np.zeros((*candidates.shape, features.CANDIDATE_FEATURES), np.float32),
            self._describe_tracks(batch),
            entries.energy.astype(np.float32),
        )
        features.describe_fragments(hits, shapes, fragments["type"] == PHOTON, self.trails(batch), graph.fragments)
        times, resolutions = self.timing(batch)
        features.describe_times(hits._replace(time=times), shapes, resolutions[fragments.events], graph.fragments)
        features.describe_pairs(shapes, neighbours, trees, graph.fragments, graph.pairs)
        tree_trails = self.trails(batch)[trees]
        features.describe_candidates(shapes, entries, candidates, trails, tree_trails, launch, graph.candidate_features)
        for table in (graph.fragments, graph.pairs, graph.candidate_features, graph.tracks):
            features.squash(table.reshape(-1))
        return graph, shapes

    def _describe_tracks(self, batch: Batch) -> np.ndarray:
        entries, trails = self.entries(batch), self.trails(batch)
        if self.charged is None:
            return np.zeros((0, TRACK_FEATURES), np.float32)
        charged, states, count = batch.collection(self.charged), entries.states, len(entries.track)
        first, last = (helix.momentum_size(s, self.geometry.field) for s in (states.first, states.last))
        family, species = np.diff(charged["tracks.offsets"])[entries.particle], np.abs(charged["PDG"])[entries.particle]
        on_trail = np.flatnonzero(trails >= 0)
        point, direction = entries.arcs[:, :3], entries.arcs[:, DIRECTION : DIRECTION + 3]
        distance = np.linalg.norm(point, axis=1) + 1.0
        columns = [
            entries.energy / 0.1,
            entries.energy / 10.0,
            first / 0.1,
            np.maximum(1 - last / first - 0.02, 0) * 30,  # what it radiated, not what it lost by ionising
            np.abs(direction[:, 2]),
            np.abs(point[:, 2]) / distance,
            np.sum(point * direction, axis=1) / distance,
            ends_early(states.last, self.geometry),
            np.linalg.norm(states.last[:, :3] - point, axis=1) / 100,
            np.linalg.norm(states.first[:, :3], axis=1) / 100,
            family > 1,
            charged["tracks.offsets"][entries.particle] != np.arange(count),
            (species == ELECTRON).astype(float) - (species == PROTON),
            np.sign(states.first[:, helix.OMEGA] * self.geometry.field),
            np.bincount(trails[on_trail], minlength=count),
            np.bincount(trails[on_trail], self.hits(batch).energy[on_trail], count) / 0.1,
        ]
        return np.column_stack(columns).astype(np.float32)
