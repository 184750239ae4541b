"""Efficiencies and fakes by species. Matching goes by direction and energy alone, so it suits anyone's PFOs."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from pipeline.events.offsets import owners
from processors.common.particles import ELECTRON, K0L, MUON, NEUTRON, PHOTON

MAX_COS_THETA = 0.95  # particles nearer to the beam are not counted
CHARGED, PHOTONS, HADRONS = range(3)
# By kind: the least energy in GeV; for a match, the largest angle in rad and ratio of energies.
_FOUND = {CHARGED: (2.0, 0.02, 1.25), PHOTONS: (1.0, 0.02, 1.6), HADRONS: (3.0, 0.1, 2.0)}
# The least energy, and the cone in which true particles must have a third of it.
_FAKE = {CHARGED: (2.0, 0.1), PHOTONS: (1.0, 0.05), HADRONS: (1.0, 0.15)}
_NAMES = {CHARGED: "charged particles", PHOTONS: "photons", HADRONS: "neutral hadrons"}


class Particles(NamedTuple):
    offsets: np.ndarray
    vectors: np.ndarray  # px, py, pz, E
    pdg: np.ndarray  # without its sign
    charge: np.ndarray

    @property
    def kinds(self) -> np.ndarray:
        return np.select([self.charge != 0, self.pdg == PHOTON], [CHARGED, PHOTONS], HADRONS)

    def counted(self, least: float) -> np.ndarray:
        is_central = np.abs(self.vectors[:, 2]) < MAX_COS_THETA * np.linalg.norm(self.vectors[:, :3], axis=1)
        return is_central & (self.vectors[:, 3] > least)


@kernel
def _angle(one: np.ndarray, i: int, other: np.ndarray, j: int) -> float:
    along = one[i, 0] * other[j, 0] + one[i, 1] * other[j, 1] + one[i, 2] * other[j, 2]
    squares = (one[i, 0] ** 2 + one[i, 1] ** 2 + one[i, 2] ** 2) * (
        other[j, 0] ** 2 + other[j, 1] ** 2 + other[j, 2] ** 2
    )
    return math.acos(min(max(along / math.sqrt(squares + 1e-60), -1.0), 1.0))


@kernel
def _match(
    true: np.ndarray,
    rows: np.ndarray,
    events: np.ndarray,
    found: Particles,
    free: np.ndarray,
    angle: float,
    ratio: float,
) -> np.ndarray:
    """For each of these true particles its PFO, or -1. They choose in turn, and a PFO serves once."""
    matches = np.full(len(rows), -1)
    for place, row in enumerate(rows):
        least = np.inf
        for pfo in range(found.offsets[events[row]], found.offsets[events[row] + 1]):
            if free[pfo]:
                miss = abs(math.log(max(found.vectors[pfo, 3], 1e-9) / true[row, 3])) / math.log(ratio)
                off = _angle(true, row, found.vectors, pfo) / angle
                if miss < 1.0 and off < 1.0 and miss + off < least:
                    least, matches[place] = miss + off, pfo
        if matches[place] >= 0:
            free[matches[place]] = False
    return matches


@kernel
def _energy_near(
    found: np.ndarray, rows: np.ndarray, events: np.ndarray, true: Particles, sources: np.ndarray, angle: float
) -> np.ndarray:
    sums = np.zeros(len(rows))
    for place, row in enumerate(rows):
        for other in range(true.offsets[events[row]], true.offsets[events[row] + 1]):
            if sources[other] and _angle(found, row, true.vectors, other) < angle:
                sums[place] += true.vectors[other, 3]
    return sums


def matches_of(true: Particles, found: Particles, kind: int) -> tuple[np.ndarray, np.ndarray]:
    """The true particles of a kind that count, the hardest first, and each one's PFO or -1."""
    least, angle, ratio = _FOUND[kind]
    is_wanted = np.isin(true.pdg, (K0L, NEUTRON)) if kind == HADRONS else true.kinds == kind
    rows = np.flatnonzero(is_wanted & true.counted(least))
    rows, events = rows[np.argsort(-true.vectors[rows, 3], kind="stable")], owners(true.offsets)
    return rows, _match(true.vectors, rows, events, found, found.kinds == kind, angle, ratio)


def shares_of(true: Particles, found: Particles) -> dict[str, np.ndarray]:
    """Each figure's numerator and denominator in each event."""
    true_events, found_events, size = owners(true.offsets), owners(found.offsets), len(true.offsets) - 1

    def counts(events: np.ndarray, passes: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(events, passes, size), np.bincount(events, minlength=size)])

    shares, kinds = {}, true.kinds
    sources = {CHARGED: kinds >= 0, PHOTONS: (kinds != CHARGED) | (true.pdg == ELECTRON), HADRONS: kinds == HADRONS}
    for kind, name in _NAMES.items():
        rows, matches = matches_of(true, found, kind)
        shares[f"{name} found"] = counts(true_events[rows], matches >= 0)
        if kind == CHARGED:
            named, pdg = np.append(found.pdg, 0)[matches], true.pdg[rows]
            for lepton, code in (("electrons", ELECTRON), ("muons", MUON)):
                shares[f"{lepton} named"] = counts(true_events[rows[pdg == code]], named[pdg == code] == code)
            is_hadron = ~np.isin(pdg, (ELECTRON, MUON))
            shares["hadrons named leptons"] = counts(
                true_events[rows[is_hadron]], np.isin(named[is_hadron], (ELECTRON, MUON))
            )
        rows = np.flatnonzero((found.kinds == kind) & found.counted(_FAKE[kind][0]))
        near = _energy_near(found.vectors, rows, found_events, true, sources[kind], _FAKE[kind][1])
        shares[f"fake {name}"] = counts(found_events[rows], near < found.vectors[rows, 3] / 3)
    return shares
