"""From the network's verdict to showers."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.reclustering.features import CANDIDATES
from processors.reclustering.network import HADRON_CHOICE, PHOTON_CHOICE, Verdict
from processors.tables import full, group, root_of, stable_order


class Limits(NamedTuple):
    min_neutral: float
    together: float
    small_together: float
    small: float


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


@kernel
def _best_particle(verdict: Verdict, candidates: np.ndarray, particle_of: np.ndarray, fragment: int) -> int:
    best = 0
    for k in range(CANDIDATES):
        if verdict.choices[fragment, k] > verdict.choices[fragment, best] and candidates[fragment, k] >= 0:
            best = k
    return particle_of[candidates[fragment, best]] if candidates[fragment, best] >= 0 else -1


@kernel
def assemble(
    offsets: np.ndarray,
    verdict: Verdict,
    energy: np.ndarray,
    neighbours: np.ndarray,
    candidates: np.ndarray,
    particle_of: np.ndarray,
    limits: Limits,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each fragment, one that stands for its shower; and for those, the charged particle or -1, the share and
    how much more of its energy is a photon's than a hadron's.

    A neutral shower takes the fragments of its group, surest first, until it has about the expected energy. Its share
    makes up the difference: the mean over all the ways to divide an overlap is a better energy than the best one.
    """
    count = len(energy)
    roots, leaders, particles = full(count, 0), full(count, -1), full(count, -1)
    neutral, expected, shares, leads = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        has_candidates = candidates[i, 0] >= 0
        neutral[i] = verdict.choices[i, PHOTON_CHOICE] + verdict.choices[i, HADRON_CHOICE] if has_candidates else 1.0
        roots[i], expected[i], shares[i], leads[i] = i, neutral[i] * energy[i], 1.0, 0.0
    for event in range(len(offsets) - 1):
        _join_neutrals(verdict, neighbours, neutral, expected, limits, offsets[event], offsets[event + 1], roots)
    for i in range(count):
        leaders[i] = root_of(roots, i) if neutral[i] >= limits.min_neutral else -1
    starts, members = group(leaders, count)
    for root in range(count):
        fragments, taken, leader = members[starts[root] : starts[root + 1]], 0.0, -1
        doubts = np.empty(len(fragments))
        for place, i in enumerate(fragments):
            doubts[place], leaders[i] = 1.0 - neutral[i], -1
        for place in stable_order(doubts):
            i = fragments[place]
            if leader < 0 or neutral[i] > 0.5 or taken + 0.5 * energy[i] < expected[root]:
                leader = leaders[i] = i if leader < 0 else leader
                taken += energy[i]
                shares[leader] = expected[root] / taken
            leads[leader] += energy[i] * (verdict.choices[i, PHOTON_CHOICE] - verdict.choices[i, HADRON_CHOICE])
    firsts = full(len(particle_of), -1)
    for i in range(count):
        particle = _best_particle(verdict, candidates, particle_of, i) if leaders[i] < 0 else -1
        if particle >= 0:
            firsts[particle] = i if firsts[particle] < 0 else firsts[particle]
            leaders[i], particles[i] = firsts[particle], particle
    return leaders, particles, shares, leads
