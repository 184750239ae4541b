"""Track matching, and a first merging of fragments by their distances."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import full, root_of, stable_order
from processors.flow.clustering.shapes import Shapes, gap_between
from processors.tracking.entries import Entries, off_line


class Merging(NamedTuple):
    gaps: np.ndarray  # by calorimeter
    stochastic_term: float
    max_chi: float
    small: float  # GeV
    cone: float


class Groups(NamedTuple):
    """Fragments joined so far. But for `roots`, only a group's root has valid entries."""

    roots: np.ndarray
    energy: np.ndarray
    particle: np.ndarray  # its charged particle, or -1
    is_photon: np.ndarray
    expected: np.ndarray  # by charged particle


@kernel
def _chi(groups: Groups, particle: int, energy: float, merging: Merging) -> float:
    return (energy - groups.expected[particle]) / (merging.stochastic_term * math.sqrt(groups.expected[particle]))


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
                gap_between(shapes.samples, one, other) / allowed / (3.0 if trees[one] == trees[other] else 1.0)
            )
    return costs


@kernel
def _join_neighbours(groups: Groups, neighbours: np.ndarray, costs: np.ndarray, first: int, merging: Merging) -> None:
    """Nearest first. A charged group grows only while it agrees with its track, and a photon only by crumbs."""
    roots, energy, particle, is_photon, _ = groups
    width = neighbours.shape[1]
    for edge in stable_order(costs):
        if costs[edge] > 3.0:
            break
        one, other = (
            root_of(roots, first + edge // width),
            root_of(roots, neighbours[first + edge // width, edge % width]),
        )
        if particle[other] >= 0 or (particle[one] < 0 and energy[other] > energy[one]):
            one, other = other, one
        if (
            one == other
            or particle[other] >= 0
            or is_photon[other]
            or (costs[edge] > 1.0 and energy[other] > merging.small)
        ):
            continue
        if particle[one] >= 0 and _chi(groups, particle[one], energy[one] + energy[other], merging) > merging.max_chi:
            continue
        if not is_photon[one] or energy[other] < 0.3 * energy[one]:
            roots[other], energy[one] = one, energy[one] + energy[other]


@kernel
def _fill_tracks(
    groups: Groups, shapes: Shapes, entries: Entries, event: int, owned: np.ndarray, merging: Merging
) -> None:
    """Neutral groups in a track's cone join it, nearest first, if that brings its energy nearer to the track's."""
    first, first_entry = shapes.offsets[event], entries.offsets[event]
    width, count = entries.offsets[event + 1] - first_entry, 0
    pairs = full((shapes.offsets[event + 1] - first) * width, 0)
    costs = np.empty(len(pairs))
    for root in range(first, shapes.offsets[event + 1]):
        if groups.roots[root] == root and groups.particle[root] < 0:
            for entry in range(width):
                x, y, z = shapes.centre[root, 0], shapes.centre[root, 1], shapes.centre[root, 2]
                cost = off_line(entries.arcs, first_entry + entry, x, y, z) / merging.cone
                cost *= 15.0 if groups.is_photon[root] else 1.0 if groups.energy[root] > merging.small else 0.5
                if cost < 1.0:
                    pairs[count], costs[count], count = root * width + entry, cost, count + 1
    for place in stable_order(costs[:count]):
        root, particle = pairs[place] // width, entries.particle[first_entry + pairs[place] % width]
        if groups.particle[root] < 0:
            before = _chi(groups, particle, groups.energy[owned[particle]] if owned[particle] >= 0 else 0.0, merging)
            after = before + _chi(groups, particle, groups.expected[particle] + groups.energy[root], merging)
            if after**2 < before**2 + merging.max_chi**2 * (1.0 - costs[place]):
                groups.particle[root] = particle
                if owned[particle] >= 0:
                    groups.roots[root] = owned[particle]
                    groups.energy[owned[particle]] += groups.energy[root]
                else:
                    owned[particle] = root


@kernel
def merge_fragments(
    groups: Groups, shapes: Shapes, entries: Entries, neighbours: np.ndarray, trees: np.ndarray, merging: Merging
) -> None:
    """Starts from a group for each fragment, those with a track's trail matched to its particle."""
    owned = full(len(groups.expected), -1)
    for fragment, particle in enumerate(groups.particle):
        if particle >= 0 and owned[particle] < 0:
            owned[particle] = fragment
        elif particle >= 0:
            groups.roots[fragment] = owned[particle]
            groups.energy[owned[particle]] += groups.energy[fragment]
    for event in range(len(shapes.offsets) - 1):
        first = shapes.offsets[event]
        costs = _edge_costs(shapes, neighbours, trees, merging.gaps, first, shapes.offsets[event + 1])
        _join_neighbours(groups, neighbours, costs, first, merging)
        _fill_tracks(groups, shapes, entries, event, owned, merging)
    for fragment in range(len(groups.roots)):
        groups.roots[fragment] = root_of(groups.roots, fragment)
