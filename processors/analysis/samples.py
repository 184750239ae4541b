"""What each event was generated as."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipeline import Collection
from processors.common.particles import GLUON, available_energy
from processors.detector.description import Detector
from processors.jets.thrust import thrust_of
from processors.jets.vectors import four_momenta, masses, summed, visible_rows

DIJETS, OTHER = 0, -1  # in place of a single particle's PDG code
_MIN_THRUST, _MIN_HADRONS = 0.8, 7  # of a dijet; two taus have at most six
_NAMES = {DIJETS: "dijets", 11: "electron", 13: "muon", 22: "photon", 130: "K0L", 211: "pion", 321: "kaon"}
_NAMES |= {2112: "neutron", 2212: "proton"}


def name_of(species: int) -> str:
    return _NAMES.get(species, f"PDG {species}")


class Generated(NamedTuple):
    """A row for each event."""

    species: np.ndarray  # the absolute PDG code of a single particle, else DIJETS or OTHER
    displaced: np.ndarray  # the gun stood inside the calorimeter
    reaches: np.ndarray  # a single particle got to the calorimeter before it decayed or interacted
    energy: np.ndarray  # the particle's, or that of all visible ones
    cos_theta: np.ndarray  # the absolute value, of the particle or the jets' axis
    phi: np.ndarray
    weight: np.ndarray

    def samples(self) -> Iterator[tuple[str, np.ndarray]]:
        """The name and the rows of each kind of event."""
        for species, displaced in sorted(set(zip(self.species.tolist(), self.displaced.tolist(), strict=True))):
            if species != OTHER:
                name = name_of(species) + " from inside the calorimeter" * displaced
                yield name, np.flatnonzero((self.species == species) & (self.displaced == displaced))


def _jet_axes(particles: Collection, rows: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether these particles make two jets, and their thrust axis."""
    events, size = particles.events[rows], len(particles.counts)
    total = summed(vectors[rows], events, size)
    # In the rest frame of all of them, since radiation or neutrinos may have taken much along.
    system, own = total[events], vectors[rows]
    mass = np.maximum(masses(total), 1e-9)[events]
    shift = (np.sum(own[:, :3] * system[:, :3], axis=1) / (system[:, 3] + mass) - own[:, 3]) / mass
    thrust = thrust_of(own[:, :3] + shift[:, None] * system[:, :3], events, size)[0]
    hadrons = np.bincount(events, np.abs(particles["PDG"][rows]) > 100, size)
    return (thrust > _MIN_THRUST) & (hadrons >= _MIN_HADRONS), thrust_of(own[:, :3], events, size)[1]


def generated(
    particles: Collection, weights: np.ndarray, detector: Detector | None = None, available: bool = False
) -> Generated:
    """An event with one final particle is that particle. Any other has the energy of its visible ones.

    It is a dijet if those are hadrons in two jets, or if the record starts with two partons, which then give its axis.
    """

    def padded(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros((2, *values.shape[1:]), values.dtype)])  # for events without particles

    rows, vectors, pdg = visible_rows(particles), padded(four_momenta(particles)), padded(np.abs(particles["PDG"]))
    first, (has_two_jets, axis) = particles.offsets[:-1].copy(), _jet_axes(particles, rows, vectors)
    is_parton = np.isin(pdg, (1, 2, 3, 4, 5, GLUON))
    has_partons = (particles.counts >= 2) & is_parton[first] & is_parton[first + 1]
    final = np.flatnonzero(particles["generatorStatus"] == 1)
    is_single = ~has_partons & (np.bincount(particles.events[final], minlength=len(first)) == 1)
    alone = final[is_single[particles.events[final]]]
    first[particles.events[alone]] = alone
    starts_inside, ends_inside = (
        padded(~detector.front.encloses(*particles.xyz(point)))[first] if detector else np.zeros(len(first), bool)
        for point in ("vertex", "endpoint")
    )
    own = (
        available_energy(padded(particles["PDG"]), vectors[:, 3], padded(particles["mass"]))
        if available
        else vectors[:, 3]
    )
    energy = np.where(is_single, own[first], np.bincount(particles.events[rows], vectors[rows, 3], len(first)))
    x, y, z = np.where((is_single | has_partons)[:, None], vectors[first, :3], axis).T
    is_dijet = ~is_single & (has_partons | has_two_jets)
    return Generated(
        np.select([energy <= 0, is_dijet, is_single], [OTHER, DIJETS, pdg[first]], OTHER),
        is_single & starts_inside,
        is_dijet | ends_inside,
        energy,
        np.abs(z) / np.sqrt(x * x + y * y + z * z).clip(1e-30),
        np.arctan2(y, x),
        weights,
    )


def energy_points(energy: np.ndarray, edges: Sequence[float], min_events: int) -> np.ndarray:
    """A label for each event: its bin or, where several beam energies with enough events share one, its beam."""
    unit = 10 ** (np.floor(np.log10(1.001 * energy)) - 2)
    beams, beam, counts = np.unique((np.round(energy / unit) * unit).round(9), return_inverse=True, return_counts=True)
    bins, is_full = np.digitize(beams, edges), counts >= min_events
    stands_alone = is_full & (np.bincount(bins, is_full)[bins] > 1)
    return np.where(stands_alone, np.arange(len(beams)), len(beams) + bins)[beam]
