"""Track matching, and a first merging of fragments by their distances."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.clustering.shapes import Shapes, gap_between
from processors.tables import full, root_of, stable_order
from processors.tracking.entries import Entries, off_track


class Merging(NamedTuple):
    match_distance: float
    gaps: np.ndarray  # by calorimeter
    stochastic_term: float
    max_chi: float
    small: float  # GeV


@kernel
def match_tracks(shapes: Shapes, entries: Entries, is_photon: np.ndarray, matches: np.ndarray, distance: float) -> None:
    """A track without a trail takes the free fragment that starts nearest to its entry."""
    has_trail = full(len(entries.energy) + 1, 0)
    for entry in matches:
        has_trail[entry] = 1
    for event in range(len(shapes.offsets) - 1):
        for entry in range(entries.offsets[event], entries.offsets[event + 1]):
            best, nearest = -1, distance
            for fragment in range(shapes.offsets[event], 0 if has_trail[entry] else shapes.offsets[event + 1]):
                start = shapes.samples[fragment, :, 0]
                path, off = off_track(entries.arcs, entry, start[0], start[1], start[2])
                off += 0.1 * abs(path)
                if off < nearest and matches[fragment] < 0 and not is_photon[fragment]:
                    best, nearest = fragment, off
            if best >= 0:
                matches[best] = entry


@kernel
def _edge_costs(
    shapes: Shapes, neighbours: np.ndarray, trees: np.ndarray, gaps: np.ndarray, first: int, stop: int
) -> np.ndarray:
    """Each edge's gap over the largest allowed; the connectors that were cut within a tree come first."""
    width = neighbours.shape[1]
    costs = np.empty((stop - first) * width)
    for edge in range(len(costs)):
        one = first + edge // width
        other, costs[edge] = neighbours[one, edge % width], np.inf
        if other >= 0:
            allowed = max(gaps[shapes.calorimeter[one]], gaps[shapes.calorimeter[other]])
            costs[edge] = (
                gap_between(shapes.samples, one, other) / allowed * (0.3 if trees[one] == trees[other] else 1.0)
            )
    return costs


@kernel
def merge_fragments(
    shapes: Shapes,
    neighbours: np.ndarray,
    trees: np.ndarray,
    is_photon: np.ndarray,
    particles: np.ndarray,
    expected: np.ndarray,
    merging: Merging,
) -> np.ndarray:
    """Join fragments, nearest first, and return a fragment that stands for each one's cluster.

    `particles` holds the matched charged particles, with energies `expected`. A charged cluster grows only while it
    agrees with its track, and a photon takes in only what is small and near.
    """
    count, width = neighbours.shape
    roots, energy, first_match = np.empty(count, np.int64), np.empty(count), full(len(expected), -1)
    for fragment in range(count):
        roots[fragment], energy[fragment], particle = fragment, shapes.energy[fragment], particles[fragment]
        if particle >= 0 and first_match[particle] < 0:
            first_match[particle] = fragment
        elif particle >= 0:
            roots[fragment] = first_match[particle]
            energy[roots[fragment]] += energy[fragment]
    for event in range(len(shapes.offsets) - 1):
        first = shapes.offsets[event]
        costs = _edge_costs(shapes, neighbours, trees, merging.gaps, first, shapes.offsets[event + 1])
        for edge in stable_order(costs):
            if costs[edge] > 3.0:
                break
            one = root_of(roots, first + edge // width)
            other = root_of(roots, neighbours[first + edge // width, edge % width])
            if particles[other] >= 0 or (particles[one] < 0 and energy[other] > energy[one]):
                one, other = other, one
            if one == other or particles[other] >= 0 or (costs[edge] > 1.0 and energy[other] > merging.small):
                continue
            if particles[one] >= 0:
                track = expected[particles[one]]
                chi = (energy[one] + energy[other] - track) / (merging.stochastic_term * math.sqrt(track))
                allowed = chi < (0.0 if is_photon[other] else merging.max_chi) and not (
                    is_photon[other] and costs[edge] > 0.3
                )
            elif is_photon[one]:
                allowed = energy[other] < 0.2 * energy[one] and costs[edge] < 1.0 and not is_photon[other]
            else:
                allowed = not is_photon[other] or costs[edge] < 0.3
            if allowed:
                roots[other], energy[one] = one, energy[one] + energy[other]
    for fragment in range(count):
        roots[fragment] = root_of(roots, fragment)
    return roots
