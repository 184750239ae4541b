"""Finding photons before hadrons, as narrow peaks of ECAL energy seen from the interaction point."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, Output, Parameter, kernel
from processors.common.particles import PHOTON
from processors.common.tables import full, stable_order
from processors.detector.description import ECAL
from processors.detector.hits import Hits
from processors.flow.clustering.grid import cube_key, distance_squared, gather, make_grid
from processors.flow.clusters import make_clusters, renumber
from processors.tracking.entries import FlowProcessor

# Hits are projected on a sphere of this radius (mm), so that all cuts across a photon are the same angle.
_SPHERE = 2000.0


class Cuts(NamedTuple):
    seed_energy: float
    core: float
    halo: float
    tail_floor: float
    trail_energy: float
    min_energy: float
    min_hits: int
    max_start: float
    min_contrast: float
    max_track_share: float
    tail_softening: float
    buried_seed: float
    hadron_peak: float


class Ecal(NamedTuple):
    """One event's ECAL hits."""

    points: np.ndarray  # on the sphere; after them come the peaks
    energy: np.ndarray
    depth: np.ndarray
    trails: np.ndarray


@kernel
def _climb(ecal: Ecal, near: np.ndarray, peak: int, core: float) -> None:
    """Move the point in row `peak` to the top of the energy around it."""
    points = ecal.points
    for _ in range(2):
        total = x = y = z = 0.0
        for hit in near:
            weight = ecal.energy[hit] * max(1.0 - distance_squared(points, hit, peak) / core**2, 0.0)
            total, x = total + weight, x + weight * points[hit, 0]
            y, z = y + weight * points[hit, 1], z + weight * points[hit, 2]
        points[peak, 0], points[peak, 1], points[peak, 2] = x / total, y / total, z / total


@kernel
def _judge(ecal: Ecal, near: np.ndarray, peak: int, cuts: Cuts, tried: np.ndarray) -> tuple[float, bool]:
    """The energy in a peak's core, whose hits count as tried, and whether it looks like a photon's."""
    core = ring = 0.0
    hits = early = early_on_track = 0
    for hit in near:
        squared = distance_squared(ecal.points, hit, peak)
        if squared < cuts.core**2:
            core, hits, tried[hit] = core + ecal.energy[hit], hits + 1, 1
            if ecal.depth[hit] < cuts.max_start:
                early, early_on_track = early + 1, early_on_track + (ecal.trails[hit] >= 0)
        elif squared < 2.0 * cuts.core**2:  # a ring of the core's area
            ring += ecal.energy[hit]
    is_peak = core > max(cuts.min_energy, cuts.min_contrast * ring) and hits >= cuts.min_hits
    return core, is_peak and early_on_track < cuts.max_track_share * early


@kernel
def _claim(
    ecal: Ecal,
    near: np.ndarray,
    peak: int,
    energy: float,
    label: int,
    cuts: Cuts,
    tails: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Give a peak the hits where its tail is the highest so far, but for the weak ones on a track's trail."""
    for hit in near:
        squared = distance_squared(ecal.points, hit, peak)
        tail = energy / (squared / cuts.core**2 + cuts.tail_softening) ** 2
        if tail > tails[hit] and squared < cuts.halo**2:
            on_trail = ecal.trails[hit] >= 0 and ecal.energy[hit] < cuts.trail_energy and squared > cuts.core**2 / 4
            tails[hit], labels[hit] = tail, -1 if on_trail else label


@kernel
def _find_in_event(ecal: Ecal, first: int, cuts: Cuts, labels: np.ndarray) -> None:
    count, points, seeds = len(labels), ecal.points, 0
    rows, found, keys, tails = full(count, 0), full(count, 0), np.empty(count), np.empty(count)
    for hit in range(count):
        rows[hit], tails[hit] = hit, cuts.tail_floor
    grid, tried, peak = make_grid(points, rows, cuts.halo), full(count, 0), count
    for hit in range(count):
        if ecal.energy[hit] > cuts.seed_energy:
            rows[seeds], keys[seeds], seeds = hit, -ecal.energy[hit], seeds + 1
    for place in stable_order(keys[:seeds]):
        seed = rows[place]
        if tried[seed]:
            continue
        points[peak, 0], points[peak, 1], points[peak, 2] = points[seed, 0], points[seed, 1], points[seed, 2]
        # A seed far below the tail of an earlier peak is a fluctuation of it.
        if tails[seed] > cuts.buried_seed * ecal.energy[seed]:
            continue
        near = found[: gather(grid, cube_key(points, seed, grid.size), found)]
        _climb(ecal, near, peak, cuts.core)
        energy, is_photon = _judge(ecal, near, peak, cuts, tried)
        for other in range(count, peak):
            energy *= distance_squared(points, other, peak) > cuts.core**2
        # Peaks that are no photons claim hits too, to keep them for the hadrons.
        if energy > cuts.min_energy and (is_photon or energy > cuts.hadron_peak * tails[seed]):
            _claim(ecal, near, peak, energy, first + seed if is_photon else -1, cuts, tails, labels)
            peak += 1


@kernel
def find_photons(hits: Hits, trails: np.ndarray, cuts: Cuts) -> np.ndarray:
    """For each hit, a hit that stands for its photon, or -1."""
    labels = full(len(trails), -1)
    for event in range(len(hits.offsets) - 1):
        first = stop = hits.offsets[event]
        points = np.empty((2 * (hits.offsets[event + 1] - first), 3), np.float32)
        while stop < hits.offsets[event + 1] and hits.calorimeter[stop] == ECAL:
            x, y, z = hits.position[stop, 0], hits.position[stop, 1], hits.position[stop, 2]
            scale, row = _SPHERE / max(math.sqrt(x * x + y * y + z * z), 1.0), stop - first
            points[row, 0], points[row, 1], points[row, 2] = scale * x, scale * y, scale * z
            stop += 1
        ecal = Ecal(points, hits.energy[first:stop], hits.depth[first:stop], trails[first:stop])
        _find_in_event(ecal, first, cuts, labels[first:stop])
    return labels


class PhotonFinder(FlowProcessor):
    """Makes a cluster of each early, narrow peak of ECAL energy that no track leads to.

    Close showers share their hits by the height of their tails, and a passing track keeps its trail.
    Lengths across a photon are measured 2 m from the interaction point.
    """

    photons: str = Output("Cluster", "PhotonCandidates", "This gets a cluster for each photon.")
    seed_energy: float = Parameter(0.03, "A peak is sought around each hit above this energy.", unit="GeV", gt=0)
    core: float = Parameter(
        9.5, "A peak's core has this radius, and two peaks are at least this far apart.", unit="mm", ge=0.1
    )
    halo: float = Parameter(32.0, "A photon takes hits within this radius at most.", unit="mm", ge=1)
    tail_floor: float = Parameter(
        0.02, "A photon takes a hit only where its tail is higher than this.", unit="GeV", ge=0
    )
    trail_energy: float = Parameter(0.08, "Weaker hits on a track's trail stay with the track.", unit="GeV", ge=0)
    min_energy: float = Parameter(0.15, "A photon's core has at least this energy.", unit="GeV", gt=0)
    min_hits: int = Parameter(6, "A photon's core has at least this many hits.", ge=1)
    max_start: float = Parameter(70.0, "A photon's core starts within this depth.", unit="mm", gt=0)
    min_contrast: float = Parameter(
        2.0, "A photon's core has at least this times the energy of the ring around it.", ge=0
    )
    max_track_share: float = Parameter(
        0.3, "Less than this share of a photon's early core hits lie on a track's trail.", gt=0, le=1
    )
    tail_softening: float = Parameter(0.3, "A tail at a distance r is E / (r² / core² + this)².", gt=0)
    buried_seed: float = Parameter(30.0, "A hit under a tail of this times its energy seeds no peak.", gt=0)
    hadron_peak: float = Parameter(4.0, "A hadron's peak keeps its hits if it has this times the tail below it.", ge=0)

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits, cuts = self.hits(batch), Cuts(*(getattr(self, name) for name in Cuts._fields))
        labels, offsets, _ = renumber(find_photons(hits, self.trails(batch), cuts), hits.offsets)
        types = np.full(offsets[-1], PHOTON)
        return {self.photons: make_clusters(hits, self.hit_pool(batch), labels, offsets, types, {})}
