"""From the network's verdict to showers."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.reclustering.features import CANDIDATES
from processors.reclustering.graph import Graph
from processors.reclustering.network import HADRON_CHOICE, PHOTON_CHOICE, Verdict
from processors.tables import full, group, root_of, stable_order


class Limits(NamedTuple):
    min_neutral: float
    together: float
    small_together: float
    small: float
    min_energy: float


@kernel
def _join_neutrals(
    verdict: Verdict,
    neighbours: np.ndarray,
    neutral: np.ndarray,
    expected: np.ndarray,
    limits: Limits,
    first: int,
    stop: int,
    roots: np.ndarray,
) -> None:
    """Join likely neutral fragments, the surest pairs first. `expected` energies add up in the roots."""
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
        # A doubtful pair can attach a crumb, but not fuse two particles.
        is_crumb = min(expected[one], expected[other]) < limits.small
        if one != other and (is_crumb or 1.0 - doubts[place] > limits.together):
            roots[other], expected[one] = one, expected[one] + expected[other]


class Showers(NamedTuple):
    """For each fragment; but for `leader`, only those that stand for a shower have valid entries."""

    leader: np.ndarray  # the fragment that stands for its shower
    particle: np.ndarray  # the charged one, or -1
    share: np.ndarray
    photon_lead: np.ndarray  # how much more of its energy is a photon's than a hadron's


@kernel
def _make_neutral(
    fragments: np.ndarray,
    verdict: Verdict,
    neutral: np.ndarray,
    energy: np.ndarray,
    expected: float,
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
        showers.photon_lead[leader] += energy[i] * (
            verdict.choices[i, PHOTON_CHOICE] - verdict.choices[i, HADRON_CHOICE]
        )
    showers.share[leader] = expected / taken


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
    expected: np.ndarray,
    roots: np.ndarray,
    limits: Limits,
    showers: Showers,
) -> None:
    for event in range(len(offsets) - 1):
        _join_neutrals(verdict, graph.neighbours, neutral, expected, limits, offsets[event], offsets[event + 1], roots)
    labels = np.empty(len(roots), np.int64)
    for i in range(len(roots)):
        labels[i] = root_of(roots, i) if neutral[i] >= limits.min_neutral else -1
    starts, members = group(labels, len(roots))
    for root in range(len(roots)):
        if labels[root] == root:
            fragments = members[starts[root] : starts[root + 1]]
            _make_neutral(fragments, verdict, neutral, graph.energy, expected[root], limits, showers)


def assemble(offsets: np.ndarray, verdict: Verdict, graph: Graph, particle_of: np.ndarray, limits: Limits) -> Showers:
    """`particle_of` holds each track's charged particle."""
    count = len(graph.energy)
    showers = Showers(np.full(count, -1), np.full(count, -1), np.ones(count), np.zeros(count))
    chance = verdict.choices[:, PHOTON_CHOICE] + verdict.choices[:, HADRON_CHOICE]
    neutral = np.where(graph.candidates[:, 0] < 0, 1, chance).astype(float)
    _assemble(offsets, verdict, graph, neutral, neutral * graph.energy, np.arange(count), limits, showers)
    _make_charged(verdict, graph.candidates, particle_of, showers)
    return showers
