"""From the network's verdict to showers."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import full, group, root_of, stable_order
from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.graph import Graph
from processors.flow.reclustering.network import HADRON_CHOICE, PHOTON_CHOICE, Verdict


class Limits(NamedTuple):
    min_neutral: float
    together: float
    small_together: float
    small: float
    small_photon: float
    min_energy: float


class _Groups(NamedTuple):
    """Neutral fragments joined so far. `expected` and `photon_lead` add up in the roots."""

    roots: np.ndarray
    following: np.ndarray  # each group is a ring
    expected: np.ndarray
    photon_lead: np.ndarray


@kernel
def _votes_for(groups: _Groups, verdict: Verdict, graph: Graph, neutral: np.ndarray, one: int, other: int) -> tuple:
    """Over the edges from one group to another: the sum of weights, and that of weight times chance."""
    weights, chances, i = 0.0, 0.0, one
    while True:
        for k in range(graph.neighbours.shape[1]):
            j = graph.neighbours[i, k]
            if j >= 0 and root_of(groups.roots, j) == other:
                weight = min(neutral[i] * graph.energy[i], neutral[j] * graph.energy[j])
                weights, chances = weights + weight, chances + weight * verdict.together[i, k]
        i = groups.following[i]
        if i == one:
            return weights, chances


@kernel
def _belong_together(
    groups: _Groups, verdict: Verdict, graph: Graph, neutral: np.ndarray, one: int, other: int, limits: Limits
) -> bool:
    """By the mean of all edges between two groups, since a single one would chain neighbouring showers together."""
    weights, chances = _votes_for(groups, verdict, graph, neutral, one, other)
    more_weights, more_chances = _votes_for(groups, verdict, graph, neutral, other, one)
    lesser = one if groups.expected[one] < groups.expected[other] else other
    is_crumb = groups.expected[lesser] < (limits.small_photon if groups.photon_lead[lesser] > 0 else limits.small)
    return chances + more_chances > (limits.small_together if is_crumb else limits.together) * (weights + more_weights)


@kernel
def _join_neutrals(
    groups: _Groups, verdict: Verdict, graph: Graph, neutral: np.ndarray, limits: Limits, first: int, stop: int
) -> None:
    """Join likely neutral fragments, the surest pairs first."""
    (roots, following, expected, photon_lead), neighbours = groups, graph.neighbours
    width, count = neighbours.shape[1], 0
    edges, doubts = np.empty((stop - first) * width, np.int64), np.empty((stop - first) * width)
    for one in range(first, stop):
        for k in range(width if neutral[one] >= limits.min_neutral else 0):
            other = neighbours[one, k]
            if other >= 0 and neutral[other] >= limits.min_neutral and verdict.together[one, k] > limits.small_together:
                edges[count], doubts[count], count = one * width + k, 1.0 - verdict.together[one, k], count + 1
    for place in stable_order(doubts[:count]):
        one, other = edges[place] // width, neighbours[edges[place] // width, edges[place] % width]
        one, other = root_of(roots, one), root_of(roots, other)
        if one != other and _belong_together(groups, verdict, graph, neutral, one, other, limits):
            roots[other], following[one], following[other] = one, following[other], following[one]
            expected[one], photon_lead[one] = expected[one] + expected[other], photon_lead[one] + photon_lead[other]


class Showers(NamedTuple):
    """For each fragment; but for `leader`, only those that stand for a shower have valid entries."""

    leader: np.ndarray  # the fragment that stands for its shower
    particle: np.ndarray  # the charged one, or -1
    share: np.ndarray
    photon_lead: np.ndarray  # how much more of its energy is a photon's than a hadron's


@kernel
def _make_neutral(
    fragments: np.ndarray,
    neutral: np.ndarray,
    energy: np.ndarray,
    expected: float,
    photon_lead: float,
    limits: Limits,
    showers: Showers,
) -> None:
    """Take a group's fragments, surest first, until they have about the expected energy.

    The share makes up the difference: the mean over all ways to divide an overlap is a better energy than the best way.
    """
    doubts, taken = np.empty(len(fragments)), 0.0
    for place, i in enumerate(fragments):
        doubts[place] = 1.0 - neutral[i]
    order = stable_order(doubts)
    leader = fragments[order[0]]
    if neutral[leader] <= 0.5 and expected < limits.min_energy:
        return
    for place in order:
        i = fragments[place]
        if i == leader or neutral[i] > 0.5 or taken + 0.5 * energy[i] < expected:
            showers.leader[i], taken = leader, taken + energy[i]
    showers.share[leader], showers.photon_lead[leader] = expected / taken, photon_lead


@kernel
def _make_charged(verdict: Verdict, candidates: np.ndarray, particle_of: np.ndarray, showers: Showers) -> None:
    """Each fragment that is left goes to the particle of its likeliest track."""
    leaders = full(len(particle_of), -1)
    for i in range(len(candidates)):
        if showers.leader[i] < 0:
            best = 0
            for k in range(CANDIDATES):
                best = k if candidates[i, k] >= 0 and verdict.choices[i, k] > verdict.choices[i, best] else best
            particle = showers.particle[i] = particle_of[candidates[i, best]]
            showers.leader[i] = leaders[particle] = i if leaders[particle] < 0 else leaders[particle]


@kernel
def _assemble(
    offsets: np.ndarray,
    verdict: Verdict,
    graph: Graph,
    neutral: np.ndarray,
    groups: _Groups,
    limits: Limits,
    showers: Showers,
) -> None:
    for event in range(len(offsets) - 1):
        _join_neutrals(groups, verdict, graph, neutral, limits, offsets[event], offsets[event + 1])
    labels = np.empty(len(neutral), np.int64)
    for i in range(len(neutral)):
        labels[i] = root_of(groups.roots, i) if neutral[i] >= limits.min_neutral else -1
    starts, members = group(labels, len(neutral))
    for root in range(len(neutral)):
        if labels[root] == root:
            fragments, expected = members[starts[root] : starts[root + 1]], groups.expected[root]
            _make_neutral(fragments, neutral, graph.energy, expected, groups.photon_lead[root], limits, showers)


def assemble(offsets: np.ndarray, verdict: Verdict, graph: Graph, particle_of: np.ndarray, limits: Limits) -> Showers:
    """`particle_of` holds each track's charged particle."""
    count = len(graph.energy)
    showers = Showers(np.full(count, -1), np.full(count, -1), np.ones(count), np.zeros(count))
    chance = verdict.choices[:, PHOTON_CHOICE] + verdict.choices[:, HADRON_CHOICE]
    neutral = np.where(graph.candidates[:, 0] < 0, 1, chance).astype(float)
    photon_lead = graph.energy * (verdict.choices[:, PHOTON_CHOICE] - verdict.choices[:, HADRON_CHOICE]).astype(float)
    groups = _Groups(np.arange(count), np.arange(count), neutral * graph.energy, photon_lead)
    _assemble(offsets, verdict, graph, neutral, groups, limits, showers)
    _make_charged(verdict, graph.candidates, particle_of, showers)
    return showers
