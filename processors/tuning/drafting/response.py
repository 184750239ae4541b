"""What a calorimeter reads for a passing particle, and how much of a shower it samples, from the simulation's truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline import Collection, InputError
from processors.common.particles import MUON, PHOTON, available_energy
from processors.detector.description import Calorimeter

ENOUGH = 20  # showers for a scale, or hits for a MIP
_MIN_PHOTON, _MIN_HADRON, _MIN_MIP = 0.3, 2.0, 0.7  # GeV
_PASSED = 100.0  # mm by which a particle's end lies beyond a hit that it only passed
_PEAK = 0.3  # the quantile of such hits that stands for the most probable deposit at right angles
_RATIOS = np.arange(1, 4, 0.05)  # of thick layers' scale to thin ones'
_HADRON_IN_ECAL = 1.15  # what an ECAL's electromagnetic scale lacks for hadrons


class Deposits(NamedTuple):
    """For each simulated hit of some collections."""

    energy: np.ndarray
    layer: np.ndarray
    distance: np.ndarray  # from the IP
    particle: np.ndarray  # the row of the one that left most in it

    @classmethod
    def joined(cls, parts: Sequence[Deposits]) -> Deposits:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def above(self, threshold: float) -> Deposits:
        return self._replace(energy=self.energy * (self.energy > threshold))


class Truth:
    def __init__(self, particles: Collection) -> None:
        self.particles, self._pdg, mass = particles, particles["PDG"], particles["mass"]
        self._momentum = np.linalg.norm(particles.xyz("momentum"), axis=0)
        self._energy = available_energy(self._pdg, np.hypot(self._momentum, mass), mass)

    def _by_particle(self, deposits: Deposits, weights: np.ndarray | float = 1.0) -> np.ndarray:
        return np.bincount(deposits.particle + 1, deposits.energy * weights, len(self._pdg) + 1)[1:]

    def _arrive(self, front: Calorimeter) -> np.ndarray:
        is_born_inside = front.encloses(*self.particles.xyz("vertex"))
        return is_born_inside & ~front.encloses(*self.particles.xyz("endpoint"))

    def mip(self, deposits: Deposits) -> float | None:
        is_fast = (self.particles["charge"] != 0) & (self.particles["mass"] > 0.1) & (self._momentum > _MIN_MIP)
        reach = np.append(is_fast * np.linalg.norm(self.particles.xyz("endpoint"), axis=0), 0)
        passed = deposits.energy[reach[deposits.particle] > deposits.distance + _PASSED]
        # Showers add many faint hits, which the median of all those above a third of the upper quartile leaves out.
        passed = passed[passed > np.quantile(passed, 0.75) / 3] if len(passed) else passed
        return float(np.quantile(passed, _PEAK)) if len(passed) >= ENOUGH else None

    def ecal_scales(self, part: Deposits, whole: Deposits, thick: int | None, front: Calorimeter) -> list[float] | None:
        """Of a part's thin layers and its `thick` ones, from the photons that stay within it."""
        own = self._by_particle(part)
        chosen = (self._pdg == PHOTON) & (self._energy > _MIN_PHOTON) & self._arrive(front)
        chosen &= own > 0.98 * self._by_particle(whole)
        if chosen.sum() < ENOUGH:
            return None
        energy, weights = self._energy[chosen], np.ones(1)
        terms = own[chosen, None]
        if thick is not None:
            terms = np.column_stack(
                [self._by_particle(part, side)[chosen] for side in (part.layer < thick, part.layer >= thick)]
            )
            # The ratio that measures them best. Absolute deviations, since a few lose much in gaps.
            responses = (terms[:, 0] + _RATIOS[:, None] * terms[:, 1]) / energy
            deviations = np.abs(responses / np.median(responses, axis=1, keepdims=True) - 1)
            weights = np.array([1, _RATIOS[(deviations @ energy).argmin()]])
        return (weights * np.median(energy / (terms @ weights))).tolist()

    def hcal_scale(self, hcal: Deposits, ecal: Deposits, front: Calorimeter) -> float:
        """`ecal` is in GeV of shower."""
        is_hadron = (self.particles["mass"] > 0.1) & (np.abs(self._pdg) != MUON) & (self._energy > _MIN_HADRON)
        chosen, own = is_hadron & self._arrive(front), self._by_particle(hcal)
        if (count := np.sum(own[chosen] > 0)) < ENOUGH:
            raise InputError(
                f"too few events: the HCAL's scale needs {ENOUGH} hadrons that reach it, but there are {count}"
            )
        chosen &= own > 0
        return float((self._energy - _HADRON_IN_ECAL * self._by_particle(ecal))[chosen].sum() / own[chosen].sum())
