"""What each event was generated as."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipeline import Collection
from processors.common.particles import available_energy
from processors.detector.description import Detector

DIJETS, OTHER = 0, -1  # in place of a single particle's PDG code
_NAMES = {DIJETS: "dijets", 11: "electron", 13: "muon", 22: "photon", 130: "K0L", 211: "pion", 321: "kaon"}
_NAMES |= {2112: "neutron", 2212: "proton"}


def name_of(species: int) -> str:
    return _NAMES.get(species, f"PDG {species}")


class Generated(NamedTuple):
    """A row for each event."""

    species: np.ndarray  # the absolute PDG code of a single particle, else DIJETS or OTHER
    displaced: np.ndarray  # the gun stood inside the calorimeter
    reaches: np.ndarray  # a single particle got to the calorimeter before it decayed or interacted
    energy: np.ndarray  # the particle's, or both quarks'
    cos_theta: np.ndarray  # the absolute value, of the particle or the first quark
    phi: np.ndarray

    def samples(self) -> Iterator[tuple[str, np.ndarray]]:
        """The name and the rows of each kind of event."""
        for species, displaced in sorted(set(zip(self.species.tolist(), self.displaced.tolist(), strict=True))):
            if species != OTHER:
                name = name_of(species) + " from inside the calorimeter" * displaced
                yield name, np.flatnonzero((self.species == species) & (self.displaced == displaced))


def generated(particles: Collection, detector: Detector, available: bool = False) -> Generated:
    """An event that starts with two quarks is a dijet; one with one stable generated particle is that particle."""

    def padded(values: np.ndarray) -> np.ndarray:
        return np.append(values, np.zeros(2, values.dtype))  # for events without particles

    x, y, z = (padded(axis).astype(float) for axis in particles.xyz("momentum"))
    size, pdg = np.sqrt(x * x + y * y + z * z), padded(np.abs(particles["PDG"]))
    energy, first = np.hypot(size, padded(particles.finite("mass"))), particles.offsets[:-1].copy()
    is_quark = (pdg >= 1) & (pdg <= 6)
    is_dijet = (particles.counts >= 2) & is_quark[first] & is_quark[first + 1]
    stable = np.flatnonzero(particles["generatorStatus"] == 1)
    is_single = ~is_dijet & (np.bincount(particles.events[stable], minlength=len(first)) == 1)
    alone = stable[is_single[particles.events[stable]]]
    first[particles.events[alone]] = alone
    starts_inside, ends_inside = (
        padded(~detector.front.encloses(*particles.xyz(point)))[first] for point in ("vertex", "endpoint")
    )
    if available:
        energy = available_energy(padded(particles["PDG"]), energy, padded(particles["mass"]))
    total = energy[first] + is_dijet * energy[first + 1]
    return Generated(
        np.select([total <= 0, is_dijet, is_single], [OTHER, DIJETS, pdg[first]], OTHER),
        is_single & starts_inside,
        is_dijet | ends_inside,
        total,
        np.abs(z[first]) / size[first].clip(1e-30),
        np.arctan2(y[first], x[first]),
    )


def energy_points(energy: np.ndarray, edges: Sequence[float], min_events: int) -> np.ndarray:
    """A label for each event: its bin or, where several beam energies with enough events share one, its beam."""
    unit = 10 ** (np.floor(np.log10(1.001 * energy)) - 2)
    beams, beam, counts = np.unique((np.round(energy / unit) * unit).round(9), return_inverse=True, return_counts=True)
    bins, is_full = np.digitize(beams, edges), counts >= min_events
    stands_alone = is_full & (np.bincount(bins, is_full)[bins] > 1)
    return np.where(stands_alone, np.arange(len(beams)), len(beams) + bins)[beam]
