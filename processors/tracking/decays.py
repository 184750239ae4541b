"""Neutral particles that turned into two tracks: converted photons, K0S and Lambdas."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.particles import ELECTRON, K0S, LAMBDA, MASSES, PHOTON, PION, PROTON
from processors.common.tables import full
from processors.tracking import helix
from processors.tracking.vertices import Limits, find_pairs


class Windows(NamedTuple):
    conversion_mass: float
    kaon_window: float
    lambda_window: float
    min_flight: float
    max_pointing: float


class Decays(NamedTuple):
    tracks: np.ndarray  # (decays, 2)
    pdg: np.ndarray
    vertex: np.ndarray
    momentum: np.ndarray
    doubt: np.ndarray  # smaller for a better candidate

    def take(self, rows: np.ndarray) -> Decays:
        return Decays(*(column[rows] for column in self))


def _mass(momenta: np.ndarray, *species: int) -> np.ndarray:
    energy = sum(np.hypot(np.linalg.norm(p, axis=1), MASSES[code]) for p, code in zip(momenta, species, strict=True))
    return np.sqrt(np.maximum(energy**2 - np.sum(momenta.sum(axis=0) ** 2, axis=1), 0))


def _candidates(
    offsets: np.ndarray, first: np.ndarray, free: np.ndarray, field: float, limits: Limits, cuts: Windows, photons: bool
) -> Decays:
    tracks, paths, misses = find_pairs(offsets, first, free, photons, limits)
    legs = [helix.advance(first[tracks[:, leg]], paths[:, leg]) for leg in range(2)]
    momenta = np.array([helix.momentum_of(leg, field) for leg in legs])
    vertex, momentum = (legs[0][:, :3] + legs[1][:, :3]) / 2, momenta.sum(axis=0)
    pointing = np.arctan2(np.linalg.norm(np.cross(vertex, momentum), axis=1), np.sum(vertex * momentum, axis=1))
    charge = np.sign(legs[0][:, helix.OMEGA] * field).astype(int)
    if photons:
        codes, offs = [np.full(len(tracks), PHOTON)], [_mass(momenta, ELECTRON, ELECTRON) / cuts.conversion_mass]
    else:
        codes = [np.full(len(tracks), K0S), charge * LAMBDA, -charge * LAMBDA]
        offs = [
            np.abs(_mass(momenta, PION, PION) - MASSES[K0S]) / cuts.kaon_window,
            np.abs(_mass(momenta, PROTON, PION) - MASSES[LAMBDA]) / cuts.lambda_window,
            np.abs(_mass(momenta, PION, PROTON) - MASSES[LAMBDA]) / cuts.lambda_window,
        ]
    off, flight = np.min(offs, axis=0), np.linalg.norm(vertex, axis=1)
    found = Decays(tracks, np.choose(np.argmin(offs, axis=0), codes), vertex, momentum, off + misses / limits.max_miss)
    return found.take(np.flatnonzero((off < 1) & (flight > cuts.min_flight) & (pointing < cuts.max_pointing)))


@kernel
def _disjoint(pairs: np.ndarray, track_count: int) -> np.ndarray:
    """Whether each pair shares no track with an earlier one that was taken."""
    used, taken = full(track_count, 0), full(len(pairs), 0)
    for i in range(len(pairs)):
        if not used[pairs[i, 0]] and not used[pairs[i, 1]]:
            taken[i] = used[pairs[i, 0]] = used[pairs[i, 1]] = 1
    return taken


def find_decays(
    offsets: np.ndarray, first: np.ndarray, free: np.ndarray, field: float, limits: Limits, cuts: Windows
) -> Decays:
    """Pairs of free tracks with such a particle's mass, flying away from the IP. No track is in two."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a window of 0 finds nothing
        kinds = [_candidates(offsets, first, free, field, limits, cuts, photons) for photons in (True, False)]
    found = Decays(*map(np.concatenate, zip(*kinds, strict=True)))
    found = found.take(np.argsort(found.doubt, kind="stable"))
    return found.take(np.flatnonzero(_disjoint(found.tracks, len(first))))
