"""Fragments and tracks as the graph that the network runs on."""

from typing import Any, NamedTuple

import numpy as np

from pipeline import Batch, Input, InputError, Parameter
from processors.common.particles import PHOTON
from processors.flow import clusters
from processors.flow.clustering.clusterer import TRAIL, TREE
from processors.flow.clustering.shapes import Shapes, measure_shapes, nearest_fragments
from processors.flow.reclustering.candidates import (
    CANDIDATE,
    TRACK,
    describe_candidates,
    describe_tracks,
    nearest_tracks,
)
from processors.flow.reclustering.features import Units
from processors.flow.reclustering.fragments import FRAGMENT, PAIR, describe_fragments, describe_pairs, describe_times
from processors.flow.reclustering.species import PARTS
from processors.tracking import helix
from processors.tracking.entries import FlowProcessor
from processors.tracking.quality import quality_of


class Graph(NamedTuple):
    """NumPy arrays or, in training, torch tensors. An edge with the index -1 is padding."""

    fragments: Any  # inputs, by FRAGMENT
    energy: Any
    parts: Any  # each fragment's PARTS, as they were measured
    neighbours: Any  # (fragments, NEIGHBOURS)
    pairs: Any  # their inputs, by PAIR
    candidates: Any  # (fragments, CANDIDATES), into the tracks
    candidate_features: Any  # their inputs, by CANDIDATE
    offsets: Any  # and their `offset`, as it was measured
    tracks: Any  # inputs, by TRACK
    expected: Any  # energy of each track's shower

    def part(self, first: int, stop: int, first_track: int, stop_track: int) -> Graph:
        """The graph of some whole events. It ends in a track that nothing points to, which padding reads."""
        part = Graph(*(table[first:stop] for table in self))
        return part._replace(
            neighbours=part.neighbours - first * (part.neighbours >= 0),
            candidates=part.candidates - first_track * (part.candidates >= 0),
            tracks=np.concatenate([self.tracks[first_track:stop_track], np.zeros((1, len(TRACK)), np.float32)]),
            expected=np.append(self.expected[first_track:stop_track], np.float32(0)),
        )


class Measured(NamedTuple):
    """The graph's features as records of physical values."""

    shapes: Shapes
    neighbours: np.ndarray
    candidates: np.ndarray
    fragments: np.ndarray
    pairs: np.ndarray
    candidate_features: np.ndarray
    tracks: np.ndarray


class GraphProcessor(FlowProcessor):
    fragments: str = Input("Cluster", "Fragments", "These fragments come from a Clusterer.")
    max_distance: float = Parameter(2000.0, "Nothing farther apart is compared.", unit="mm", gt=0)

    @property
    def units(self) -> Units:
        return Units.of(self.geometry)

    def timing(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The hits' times, and their resolution in each event: negative where they are to be ignored."""
        raise NotImplementedError

    def graph(self, batch: Batch) -> tuple[Graph, Shapes]:
        measured, units = self.measure(batch), self.units
        parts = np.column_stack([measured.fragments[name] for name in PARTS])
        offsets = measured.candidate_features["offset"].copy()
        return Graph(
            FRAGMENT.as_inputs(measured.fragments, units),
            measured.shapes.energy,
            parts,
            measured.neighbours,
            PAIR.as_inputs(measured.pairs, units),
            measured.candidates,
            CANDIDATE.as_inputs(measured.candidate_features, units),
            offsets,
            TRACK.as_inputs(measured.tracks, units),
            self.entries(batch).energy.astype(np.float32),
        ), measured.shapes

    def measure(self, batch: Batch) -> Measured:
        hits, entries, collection = self.hits(batch), self.entries(batch), batch.collection(self.fragments)
        members, marks = clusters.read_members(self, batch, self.fragments), clusters.shapes_of(collection)
        if TREE not in marks or not np.diff(members.offsets).all():
            raise InputError(f"{self.fragments} does not hold the fragments of a Clusterer")
        shapes, units = measure_shapes(hits, collection.offsets, members), self.units
        trees = clusters.rows_in_batch(marks[TREE], collection.events, hits.offsets)
        trails = clusters.rows_in_batch(marks[TRAIL], collection.events, entries.offsets)
        neighbours = nearest_fragments(shapes, self.max_distance)
        candidates = nearest_tracks(shapes, entries, trails, self.max_distance, 4 * units.cell)

        fragments, pairs = FRAGMENT.zeros(len(collection)), PAIR.zeros(*neighbours.shape)
        describe_fragments(hits, shapes, collection["type"] == PHOTON, self.trails(batch), units, fragments)
        times, resolutions = self.timing(batch)
        describe_times(hits._replace(time=times), shapes, resolutions[collection.events], fragments)
        describe_pairs(shapes, neighbours, trees, fragments, units, pairs)
        options, launch = CANDIDATE.zeros(*candidates.shape), helix.direction_of(entries.states.first)
        describe_candidates(shapes, entries, candidates, trails, self.trails(batch)[trees], launch, options)
        return Measured(shapes, neighbours, candidates, fragments, pairs, options, self._describe_tracks(batch))

    def _describe_tracks(self, batch: Batch) -> np.ndarray:
        if self.charged is None:
            return TRACK.zeros(0)
        entries, trails = self.entries(batch), self.trails(batch)
        on_trail, count = np.flatnonzero(trails >= 0), len(entries.track)
        hits, energy = (np.bincount(trails[on_trail], w, count) for w in (None, self.hits(batch).energy[on_trail]))
        quality = quality_of(batch.collection(self.tracks), entries.track, entries.states)
        return describe_tracks(entries, batch.collection(self.charged), quality, (hits, energy), self.geometry)
