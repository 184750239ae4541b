"""The verdict that the network should reach, from Monte Carlo truth."""

import numpy as np

from pipeline.events.offsets import owners
from processors.flow.clusters import Members
from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.graph import Graph
from processors.flow.reclustering.network import HADRON_CHOICE, OTHER_TRACK_CHOICE, PHOTON_CHOICE, Verdict
from processors.truth.ancestry import CHARGED, ELECTROMAGNETIC, Truth


def true_verdict(
    graph: Graph, members: Members, energies: np.ndarray, truth: Truth, particle_of: np.ndarray
) -> Verdict:
    """`particle_of` holds each track's charged particle."""
    count, fragment = len(graph.energy), owners(members.offsets)
    owner, entry, kind = (column[members.hits] for column in truth)
    energy = (energies[members.hits] + 1e-9) * (owner >= 0)
    share = energy / np.maximum(np.bincount(fragment, energy, count), 1e-12)[fragment]
    # A hit's own track is the right choice or, where that is no candidate, another track of the same particle.
    candidates, particle_of = graph.candidates[fragment], np.append(particle_of, -1)
    is_relative = (particle_of[candidates] == particle_of[entry, None]) & (kind == CHARGED)[:, None]
    is_candidate = is_relative * (1 + (candidates == entry[:, None]))
    conditions = [is_candidate.any(axis=1), kind == CHARGED, kind == ELECTROMAGNETIC]
    choice = np.select(conditions, [is_candidate.argmax(axis=1), OTHER_TRACK_CHOICE, PHOTON_CHOICE], HADRON_CHOICE)
    choices = np.bincount(fragment * (CANDIDATES + 3) + choice, share, count * (CANDIDATES + 3))

    # A pair's overlap is the share of the neighbour that is of the fragment's main particle.
    span = owner.max(initial=0) + 2
    keys, key = np.unique(fragment * span + owner + 1, return_inverse=True)
    shares, main = np.bincount(key, share), np.zeros(count, np.int64)
    rising = np.argsort(shares, kind="stable")
    main[keys[rising] // span] = keys[rising] % span
    wanted = graph.neighbours * span + main[:, None]
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    together = np.where(keys[found] == wanted, shares[found], 0)
    return Verdict(choices.reshape(count, CANDIDATES + 3).astype(np.float32), together.astype(np.float32), graph.energy)
