"""The charged particles' tracks as the calorimeter meets them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Input, Parameter, Port, kernel
from pipeline.events.model import DataType
from pipeline.events.offsets import owners
from processors.common.tables import full
from processors.detector.hits import HitProcessor, Hits
from processors.tracking import helix
from processors.tracking.naming import tracks_among
from processors.tracking.states import TrackStates, at_face, curls, ends_early, read_states


class Entries(NamedTuple):
    """A row for each track of each charged particle."""

    offsets: np.ndarray  # per event
    particle: np.ndarray  # its row in the batch
    track: np.ndarray  # likewise
    energy: np.ndarray  # what its shower should hold: a parent's is less its daughters'
    arcs: np.ndarray  # the path into the calorimeter: POINT, DIRECTION, CENTRE, RADIUS
    states: TrackStates


POINT, DIRECTION, CENTRE, RADIUS = 0, 3, 6, 8


@kernel
def off_track(arcs: np.ndarray, entry: int, x: float, y: float, z: float) -> tuple[float, float]:
    """How far a point lies along a track from its entry, and how far off it. Good for up to a quarter turn."""
    dx, dy, dz = x - arcs[entry, POINT], y - arcs[entry, POINT + 1], z - arcs[entry, POINT + 2]
    ux, uy, uz = arcs[entry, DIRECTION], arcs[entry, DIRECTION + 1], arcs[entry, DIRECTION + 2]
    radius, flat = arcs[entry, RADIUS], math.sqrt(ux * ux + uy * uy)
    outside = math.sqrt((x - arcs[entry, CENTRE]) ** 2 + (y - arcs[entry, CENTRE + 1]) ** 2) - radius
    chord_squared = max(dx * dx + dy * dy - outside * outside, 0.0) * radius / max(radius + outside, 1.0)
    arc = math.copysign(math.sqrt(chord_squared) * (1.0 + chord_squared / (22.0 * radius * radius)), dx * ux + dy * uy)
    return arc * flat + dz * uz, math.sqrt(outside * outside + (dz * flat - arc * uz) ** 2)


@kernel
def off_line(arcs: np.ndarray, entry: int, x: float, y: float, z: float) -> float:
    """The distance from the straight line that leaves a track's entry, widened into a narrow cone."""
    x, y, z = x - arcs[entry, 0], y - arcs[entry, 1], z - arcs[entry, 2]
    along = max(x * arcs[entry, DIRECTION] + y * arcs[entry, DIRECTION + 1] + z * arcs[entry, DIRECTION + 2], 0.0)
    return math.sqrt(max(x * x + y * y + z * z - 0.98 * along * along, 0.0))


@kernel
def _near_tracks(
    hits: Hits,
    offsets: np.ndarray,
    arcs: np.ndarray,
    tubes: np.ndarray,
    event: int,
    entries: np.ndarray,
    paths: np.ndarray,
) -> None:
    for hit in range(hits.offsets[event], hits.offsets[event + 1]):
        x, y, z = hits.position[hit, 0], hits.position[hit, 1], hits.position[hit, 2]
        nearest = tubes[hits.calorimeter[hit]]
        # No track runs flatter than about 70 degrees to the normal for long.
        reach = 3.0 * hits.depth[hit] + nearest
        for entry in range(offsets[event], offsets[event + 1]):
            if (x - arcs[entry, 0]) ** 2 + (y - arcs[entry, 1]) ** 2 + (z - arcs[entry, 2]) ** 2 < reach * reach:
                path, distance = off_track(arcs, entry, x, y, z)
                if distance < nearest and path > -distance:
                    nearest, entries[hit], paths[hit] = distance, entry, max(path, 0.0)


@kernel
def follow_tracks(hits: Hits, offsets: np.ndarray, arcs: np.ndarray, tubes: np.ndarray, max_gap: float) -> np.ndarray:
    """For each hit, the entry whose unbroken trail of hits it is on, or -1. `tubes` are radii by calorimeter."""
    entries, paths, step = full(len(hits.depth), -1), np.empty(len(hits.depth)), 0.5 * max_gap
    for event in range(len(offsets) - 1):
        _near_tracks(hits, offsets, arcs, tubes, event, entries, paths)
    # A bit for each stretch of a track that has a hit; the trail ends at the first two empty ones.
    stretches = full(len(arcs), 0)
    for hit, entry in enumerate(entries):
        if entry >= 0:
            stretches[entry] |= 1 << min(int(paths[hit] / step), 62)
    for hit, entry in enumerate(entries):
        if entry >= 0:
            before = (1 << min(int(paths[hit] / step), 62)) - 1
            if ~(stretches[entry] | stretches[entry] >> 1) & before:
                entries[hit] = -1
    return entries


class FlowProcessor(HitProcessor):
    """A processor that reads the hits and the charged particles."""

    charged: str | None = Input(
        "ReconstructedParticle",
        "ChargedParticles",
        "These particles come from a TrackSelector; null means that there are no tracks.",
        constant="charged",
    )
    tracks: str = Input(
        "Track", "Tracks", "The TrackSelector's particles were made from these tracks.", constant="tracks"
    )

    trail_width: float = Parameter(1.4, "A track's trail of hits has this radius, in cell sizes.", gt=0)
    trail_gap: float = Parameter(130.0, "A trail ends at a stretch this long without hits.", unit="mm", gt=0)

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self.tracks = tracks_among(existing, vars(self.settings)["tracks"], self.geometry)

    def inputs(self) -> list[Port]:
        return [port for port in super().inputs() if self.charged or port.name != self.tracks]

    def entries(self, batch: Batch) -> Entries:
        if self.charged is None:
            none, helices = np.empty(0, np.int64), np.empty((0, 6))
            states = TrackStates(helices, helices, helices, helices, none)
            return Entries(np.zeros(len(batch) + 1, np.int64), none, none, np.empty(0), np.empty((0, 9)), states)
        name = self.charged
        return batch.derive(("entries", name, self.tracks, self.detector), lambda: self._entries(batch, name))

    def trails(self, batch: Batch) -> np.ndarray:
        """For each hit, the entry whose trail it is on, or -1."""
        hits, entries = self.hits(batch), self.entries(batch)
        key = "trails", self.hit_pool(batch), self.charged, self.detector, self.trail_width, self.trail_gap
        tubes = self.trail_width * self.geometry.cell_sizes
        return batch.derive(key, lambda: follow_tracks(hits, entries.offsets, entries.arcs, tubes, self.trail_gap))

    def particle_indices(self, batch: Batch, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """From rows of charged particles, cut into events by `offsets`, to indices within the event; -1 stays."""
        first = batch.collection(self.charged).offsets[owners(offsets)] if self.charged else 0
        return np.where(rows < 0, -1, rows - first)

    def _entries(self, batch: Batch, name: str) -> Entries:
        charged, track = batch.collection(name), batch.follow(name, "tracks", self.tracks)
        states = read_states(batch, self.tracks, self.geometry).take(track)
        first, field = charged["tracks.offsets"], self.geometry.field
        particle = owners(first)
        is_leader = first[particle] == np.arange(len(track))
        born = helix.momentum_of(states.first, field)
        daughters = np.column_stack([np.bincount(particle, axis * ~is_leader, len(charged)) for axis in born.T])
        momentum = helix.momentum_size(states.first, field)
        whole, later = charged.finite("energy")[particle], np.bincount(particle, momentum * ~is_leader)[particle]
        # The turns of a looper each have all of its momentum, and share its energy.
        energy = np.maximum(np.where(is_leader, whole - later, momentum * whole / np.maximum(whole, later)), 0.1)

        # Of a particle that ends in the tracker, what its daughters' tracks leave flies on as neutrals.
        # A looper without daughters has more likely been lost by the track finding.
        is_parent = is_leader & (later > 0) & (charged["charge"][particle] != 0)
        ended = ends_early(states.last, self.geometry) & (is_parent | ~curls(states.last, self.geometry))
        missing = helix.momentum_of(states.last, field) - is_parent[:, None] * daughters[particle]
        straight = helix.from_momentum(states.last[:, :3], missing, np.full(len(track), 1e-4), field)
        face = states.face.copy()
        face[ended] = at_face(straight[ended], self.geometry)
        arcs = np.column_stack(
            [face[:, :3], helix.direction_of(face), *helix.centres(face), 1 / np.abs(face[:, helix.OMEGA])]
        )
        return Entries(first[charged.offsets], particle, track, energy, arcs, states)
