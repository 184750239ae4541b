"""Finding photons before hadrons, as narrow peaks of ECAL energy seen from the interaction point."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, Output, Parameter, kernel
from processors.clustering.clusters import make_clusters, renumber
from processors.clustering.grid import cube_key, distance_squared, gather, make_grid
from processors.detector.description import ECAL
from processors.detector.hits import Hits
from processors.particles import PHOTON
from processors.tables import full, stable_order
from processors.tracking.entries import FlowProcessor

# Hits are projected on a sphere of this radius (mm), so that all cuts across a photon are the same angle.
_SPHERE = 2000.0


class Cuts(NamedTuple):
    seed_energy: float
    core: float
    halo: float
    min_energy: float
    min_hits: int
    max_start: float
    min_contrast: float
    max_track_share: float


@kernel
def _climb(points: np.ndarray, energy: np.ndarray, near: np.ndarray, count: int, peak: int, core: float) -> None:
    """Move the point in row `peak` to the top of the energy around it."""
    for _ in range(3):
        total = x = y = z = 0.0
        for i in range(count):
            hit = near[i]
            closeness = 1.0 - distance_squared(points, hit, peak) / core**2
            if closeness > 0.0:
                weight = closeness * energy[hit]
                total, x = total + weight, x + weight * points[hit, 0]
                y, z = y + weight * points[hit, 1], z + weight * points[hit, 2]
        points[peak, 0], points[peak, 1], points[peak, 2] = x / total, y / total, z / total


@kernel
def _photon_energy(
    hits: Hits, first: int, trails: np.ndarray, points: np.ndarray, near: np.ndarray, count: int, peak: int, cuts: Cuts
) -> float:
    """The energy in a peak's core, or 0 if it does not look like a photon's."""
    core = ring = 0.0
    start, core_hits, early, early_on_track = np.inf, 0, 0, 0
    for i in range(count):
        hit, squared = first + near[i], distance_squared(points, near[i], peak)
        if squared < cuts.core**2:
            core, core_hits, start = core + hits.energy[hit], core_hits + 1, min(start, hits.depth[hit])
            if hits.depth[hit] < cuts.max_start:
                early, early_on_track = early + 1, early_on_track + (trails[hit] >= 0)
        elif squared < 2.0 * cuts.core**2:  # a ring of the core's area
            ring += hits.energy[hit]
    if core < cuts.min_energy or core_hits < cuts.min_hits or start > cuts.max_start:
        return 0.0
    return core if core > cuts.min_contrast * ring and early_on_track <= cuts.max_track_share * early else 0.0


@kernel
def _claim(
    hits: Hits,
    first: int,
    trails: np.ndarray,
    points: np.ndarray,
    near: np.ndarray,
    count: int,
    peak: int,
    energy: float,
    cuts: Cuts,
    claims: np.ndarray,
    labels: np.ndarray,
    label: int,
) -> None:
    """Give the photon the hits where its tail is the highest so far, and above a floor."""
    for i in range(count):
        hit, squared = near[i], distance_squared(points, near[i], peak)
        tail = energy / (squared / cuts.core**2 + 0.3) ** 2
        on_track = (
            trails[first + hit] >= 0
            and hits.energy[first + hit] < 4.0 * cuts.seed_energy
            and squared > cuts.core**2 / 4
        )
        if squared < cuts.halo**2 and tail > claims[hit] and not on_track:
            claims[hit], labels[first + hit] = tail, label


@kernel
def _find_in_event(
    hits: Hits, first: int, count: int, trails: np.ndarray, cuts: Cuts, floor: float, labels: np.ndarray
) -> None:
    # The projected hits, and after them the peaks.
    points, claims, tried = np.empty((2 * count, 3), np.float32), np.empty(count), full(count, 0)
    rows, near, keys, seeds = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count), 0
    energy = hits.energy[first : first + count]
    for hit in range(count):
        x, y, z = hits.position[first + hit, 0], hits.position[first + hit, 1], hits.position[first + hit, 2]
        scale = _SPHERE / max(math.sqrt(x * x + y * y + z * z), 1.0)
        points[hit, 0], points[hit, 1], points[hit, 2] = scale * x, scale * y, scale * z
        rows[hit], claims[hit] = hit, floor
    grid = make_grid(points, rows, cuts.halo)
    for hit in range(count):
        if energy[hit] > cuts.seed_energy:
            rows[seeds], keys[seeds], seeds = hit, -energy[hit], seeds + 1
    peak = count
    for place in stable_order(keys[:seeds]):
        seed = rows[place]
        if tried[seed]:
            continue
        for axis in range(3):
            points[peak, axis] = points[seed, axis]
        nearby = gather(grid, cube_key(points, seed, grid.size), near)
        _climb(points, energy, near, nearby, peak, cuts.core)
        for i in range(nearby):
            tried[near[i]] |= distance_squared(points, near[i], peak) < cuts.core**2
        is_new = True
        for other in range(count, peak):
            is_new &= distance_squared(points, other, peak) > cuts.core**2
        found = _photon_energy(hits, first, trails, points, near, nearby, peak, cuts) if is_new else 0.0
        if found > 0.0:
            _claim(hits, first, trails, points, near, nearby, peak, found, cuts, claims, labels, first + seed)
            peak += 1


@kernel
def find_photons(hits: Hits, trails: np.ndarray, cuts: Cuts, floor: float) -> np.ndarray:
    """For each hit, a hit that stands for its photon, or -1."""
    labels = full(len(trails), -1)
    for event in range(len(hits.offsets) - 1):
        first = stop = hits.offsets[event]
        while stop < hits.offsets[event + 1] and hits.calorimeter[stop] == ECAL:
            stop += 1
        _find_in_event(hits, first, stop - first, trails, cuts, floor, labels)
    return labels


class PhotonFinder(FlowProcessor):
    """Makes a cluster of each early, narrow peak of ECAL energy that no track leads to.

    Close photons share their hits by the height of their tails, and a passing track keeps its trail.
    Lengths across a photon are measured 2 m from the interaction point.
    """

    photons: str = Output("Cluster", "PhotonCandidates", "The photons.")
    seed_energy: float = Parameter(0.02, "A peak is sought around each hit above this.", unit="GeV", gt=0)
    core: float = Parameter(9.0, "Radius of a peak's core, and least distance between two.", unit="mm", gt=0)
    halo: float = Parameter(35.0, "A photon takes hits within this radius at most,", unit="mm", gt=0)
    tail_floor: float = Parameter(0.02, "and only where its tail is above this.", unit="GeV", ge=0)
    min_energy: float = Parameter(0.15, "Least energy in the core.", unit="GeV", gt=0)
    min_hits: int = Parameter(6, "Least number of hits in the core.", ge=1)
    max_start: float = Parameter(70.0, "The core must start within this depth.", unit="mm", gt=0)
    min_contrast: float = Parameter(2.0, "Least ratio of the core's energy to that of the ring around it.", ge=0)
    max_track_share: float = Parameter(0.3, "Largest share of the early core hits on a track's trail.", ge=0, le=1)

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits = self.hits(batch)
        cuts = Cuts(*(getattr(self, name) for name in Cuts._fields))
        labels, offsets, _ = renumber(find_photons(hits, self.trails(batch), cuts, self.tail_floor), hits.offsets)
        types = np.full(offsets[-1], PHOTON)
        return {self.photons: make_clusters(hits, self.hit_pool(batch), labels, offsets, types, {})}
