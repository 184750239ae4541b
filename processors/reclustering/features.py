"""What the network sees of fragments, tracks and pairs of them. All of it is local to the objects concerned.

Each feature is in a unit in which 1 is about the smallest difference that matters; `squash` then takes its logarithm.
"""

import math

import numpy as np

from pipeline import kernel
from processors.clustering.shapes import Shapes, gap_between, insert_sorted
from processors.detector.description import ECAL, HCAL, MUON
from processors.detector.hits import MM_PER_NS, Hits
from processors.tables import full
from processors.tracking.entries import CENTRE, DIRECTION, RADIUS, Entries, off_line, off_track

FRAGMENT_FEATURES, PAIR_FEATURES, CANDIDATE_FEATURES = 28, 16, 20
CANDIDATES = 4  # tracks that a fragment can be given to
_MIP = 0.0075  # GeV in an ECAL cell
_CELL = 10.0  # mm
_LATE = 5.0  # ns
_BITS_OF_ONE = 0x3F800000
DELAY = 24  # the first of a fragment's four features from times


@kernel
def squash(values: np.ndarray) -> None:
    """In place, sign(x) log2(1 + |x|), with straight lines between powers of two: a float's bits are just that."""
    for i in range(len(values)):
        bits = np.float32(np.float32(1.0) + abs(values[i])).view(np.int32)
        values[i] = math.copysign(np.float32(bits - _BITS_OF_ONE) * np.float32(2.0**-23), values[i])


@kernel
def _norm(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z) + 1e-6


@kernel
def _across(squared: float, along: float) -> float:
    return math.sqrt(max(squared - along * along, 0.0)) / _CELL


@kernel
def describe_fragments(hits: Hits, shapes: Shapes, is_photon: np.ndarray, trails: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        rows = shapes.members.hits[shapes.members.offsets[i] : shapes.members.offsets[i + 1]]
        radius = _norm(shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2])
        x, y, z = shapes.centre[i, 0] / radius, shapes.centre[i, 1] / radius, shapes.centre[i, 2] / radius
        energy, calorimeter = shapes.energy[i], shapes.calorimeter[i]
        medium = dense = on_trail = largest = depth = depth_squared = spread = 0.0
        for hit in rows:
            weight = (hits.energy[hit] + 1e-9) / energy
            medium += hits.level[hit] == 2 or (calorimeter == ECAL and hits.energy[hit] > 3.5 * _MIP)
            dense += hits.level[hit] == 3 or (calorimeter == ECAL and hits.energy[hit] > 12.0 * _MIP)
            on_trail, largest = on_trail + (trails[hit] >= 0), max(largest, weight)
            depth, depth_squared = depth + weight * hits.depth[hit], depth_squared + weight * hits.depth[hit] ** 2
            u, v, w = hits.position[hit, 0], hits.position[hit, 1], hits.position[hit, 2]
            spread += weight * ((v * z - w * y) ** 2 + (w * x - u * z) ** 2 + (u * y - v * x) ** 2)
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = (
            calorimeter == ECAL,
            calorimeter == HCAL,
            calorimeter == MUON,
            is_photon[i],
        )
        out[i, 4], out[i, 5], out[i, 6], out[i, 7] = energy / 0.02, energy / 3.0, len(rows), energy / len(rows) / _MIP
        out[i, 8], out[i, 9], out[i, 10], out[i, 11] = medium / len(rows), dense / len(rows), on_trail, largest
        out[i, 12], out[i, 13], out[i, 14] = (
            hits.depth[shapes.start[i]] / _CELL,
            hits.depth[shapes.end[i]] / 100.0,
            depth / 100.0,
        )
        out[i, 15] = math.sqrt(max(depth_squared - depth * depth, 0.0)) / _CELL
        out[i, 16], out[i, 17], out[i, 18] = shapes.length[i] / _CELL, shapes.width[i] / 3.0, math.sqrt(spread) / 3.0
        out[i, 19] = 10.0 * _CELL * _across(1.0, shapes.axis[i, 0] * x + shapes.axis[i, 1] * y + shapes.axis[i, 2] * z)
        u, v, w = shapes.samples[i, 0, 0], shapes.samples[i, 1, 0], shapes.samples[i, 2, 0]
        out[i, 20] = _across(u * u + v * v + w * w, u * x + v * y + w * z) * 3.0
        out[i, 21], out[i, 22] = abs(z), 0.01 / (1.001 - abs(z))
        out[i, 23] = _CELL * len(rows) / (shapes.length[i] + _CELL)


@kernel
def describe_times(hits: Hits, shapes: Shapes, resolutions: np.ndarray, out: np.ndarray) -> None:
    """How much later than light from the IP the hits of each HCAL fragment are; a negative resolution means untimed."""
    for i in range(len(out)):
        if shapes.calorimeter[i] == HCAL and resolutions[i] >= 0.0:
            prompt = total = late = 0.0
            for hit in shapes.members.hits[shapes.members.offsets[i] : shapes.members.offsets[i + 1]]:
                delay = (
                    hits.time[hit]
                    - _norm(hits.position[hit, 0], hits.position[hit, 1], hits.position[hit, 2]) / MM_PER_NS
                )
                if delay > _LATE:
                    late += 1.0
                else:
                    prompt, total = prompt + 1.0, total + max(delay, -_LATE)
            out[i, DELAY], out[i, DELAY + 1] = 10.0 * (total / prompt if prompt else _LATE), late / (late + prompt)
            out[i, DELAY + 2], out[i, DELAY + 3] = 1.0, 1.0 / (resolutions[i] + 0.1)


@kernel
def describe_pairs(
    shapes: Shapes, neighbours: np.ndarray, trees: np.ndarray, fragments: np.ndarray, out: np.ndarray
) -> None:
    centre, axis, samples = shapes.centre, shapes.axis, shapes.samples
    for i in range(len(neighbours)):
        radius = _norm(centre[i, 0], centre[i, 1], centre[i, 2])
        for k in range(neighbours.shape[1]):
            j = neighbours[i, k]
            if j < 0:
                break
            x, y, z = centre[j, 0] - centre[i, 0], centre[j, 1] - centre[i, 1], centre[j, 2] - centre[i, 2]
            distance = _norm(x, y, z)
            outward = (x * centre[i, 0] + y * centre[i, 1] + z * centre[i, 2]) / radius
            own, other = (
                x * axis[i, 0] + y * axis[i, 1] + z * axis[i, 2],
                x * axis[j, 0] + y * axis[j, 1] + z * axis[j, 2],
            )
            out[i, k, 0], out[i, k, 1], out[i, k, 2] = (
                gap_between(samples, i, j) / _CELL,
                distance / _CELL,
                outward / _CELL,
            )
            out[i, k, 3], out[i, k, 4] = _across(distance**2, outward), _across(distance**2, own)
            out[i, k, 5], out[i, k, 6], out[i, k, 7] = _across(distance**2, other), own / distance, other / distance
            out[i, k, 8] = axis[i, 0] * axis[j, 0] + axis[i, 1] * axis[j, 1] + axis[i, 2] * axis[j, 2]
            for place, (a, b) in enumerate(((0, 1), (1, 0), (0, 0))):  # between their starts and ends
                x, y = samples[i, 0, a] - samples[j, 0, b], samples[i, 1, a] - samples[j, 1, b]
                out[i, k, 9 + place] = _norm(x, y, samples[i, 2, a] - samples[j, 2, b]) / _CELL
            out[i, k, 12], out[i, k, 13] = trees[i] == trees[j], shapes.energy[j] / (shapes.energy[i] + 0.02)
            out[i, k, 14] = shapes.energy[j] * 1e4 / (distance**2 + 400.0)
            both_timed = fragments[i, DELAY + 2] * fragments[j, DELAY + 2]
            out[i, k, 15] = both_timed * (fragments[j, DELAY] - fragments[i, DELAY])


@kernel
def nearest_tracks(shapes: Shapes, entries: Entries, trails: np.ndarray, max_distance: float) -> np.ndarray:
    """Each fragment's CANDIDATES, padded with -1: its trail's track, then the nearest, the hard ones preferred."""
    count, costs, pull = len(trails), np.empty(CANDIDATES), np.empty(len(entries.energy))
    candidates = full(count * CANDIDATES, -1).reshape(count, CANDIDATES)
    for entry in range(len(pull)):
        pull[entry] = (0.3 + entries.energy[entry]) ** -0.4
    for event in range(len(shapes.offsets) - 1):
        for i in range(shapes.offsets[event], shapes.offsets[event + 1]):
            for place in range(CANDIDATES):
                costs[place] = np.inf
            for entry in range(entries.offsets[event], entries.offsets[event + 1]):
                distance = off_line(entries.arcs, entry, shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2])
                cost = 0.0 if entry == trails[i] else (distance + 20.0) * pull[entry]
                if cost < costs[CANDIDATES - 1] and (distance < max_distance or entry == trails[i]):
                    insert_sorted(costs, candidates, i, cost, entry)
    return candidates


@kernel
def describe_candidates(
    shapes: Shapes,
    entries: Entries,
    candidates: np.ndarray,
    trails: np.ndarray,
    tree_trails: np.ndarray,
    launch: np.ndarray,
    out: np.ndarray,
) -> None:
    """`launch` is each track's direction at its first hit, near which an electron's photons fly on."""
    arcs, axis, samples = entries.arcs, shapes.axis, shapes.samples
    for i in range(len(candidates)):
        x, y, z = shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2]
        radius = _norm(x, y, z)
        for k in range(CANDIDATES):
            t = candidates[i, k]
            if t < 0:
                break
            path, off = off_track(arcs, t, x, y, z)
            out[i, k, 0], out[i, k, 1], out[i, k, 2] = path / 30.0, off / 3.0, off_line(arcs, t, x, y, z) / _CELL
            for end in range(2):
                path, off = off_track(arcs, t, samples[i, 0, end], samples[i, 1, end], samples[i, 2, end])
                out[i, k, 3 + 2 * end], out[i, k, 4 + 2 * end] = path / 30.0, off / 3.0
            out[i, k, 7] = (
                _norm(samples[i, 0, 0] - arcs[t, 0], samples[i, 1, 0] - arcs[t, 1], samples[i, 2, 0] - arcs[t, 2])
                / _CELL
            )
            dx, dy, dz = x - arcs[t, 0], y - arcs[t, 1], z - arcs[t, 2]
            ux, uy, uz = arcs[t, DIRECTION], arcs[t, DIRECTION + 1], arcs[t, DIRECTION + 2]
            distance, own = _norm(dx, dy, dz), dx * axis[i, 0] + dy * axis[i, 1] + dz * axis[i, 2]
            out[i, k, 8], out[i, k, 9], out[i, k, 10] = distance / _CELL, own / distance, _across(distance**2, own)
            out[i, k, 11] = 10.0 * _CELL * _across(1.0, ux * axis[i, 0] + uy * axis[i, 1] + uz * axis[i, 2])
            out[i, k, 12] = (dx * ux + dy * uy + dz * uz) / distance
            out[i, k, 13] = (_norm(x - arcs[t, CENTRE], y - arcs[t, CENTRE + 1], 0.0) - arcs[t, RADIUS]) / _CELL
            out[i, k, 14], out[i, k, 15] = trails[i] == t, tree_trails[i] == t
            out[i, k, 16], out[i, k, 17] = 10.0 * shapes.energy[i] / entries.energy[t], k
            out[i, k, 18] = abs(z / radius - launch[t, 2]) * 300.0
            out[i, k, 19] = _across(radius**2, x * launch[t, 0] + y * launch[t, 1] + z * launch[t, 2])
