"""What a calibration needs to know of each true shower."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from pipeline import Batch
from pipeline.events.offsets import owners
from processors.common.particles import PHOTON, available_energy
from processors.common.tables import group
from processors.energy.angular import MAX_ANGLE, Crossings, find_crossings, nearness
from processors.energy.density import Neighbourhood, density_sums, tally
from processors.flow.clusters import Members, centres_and_energies
from processors.truth.ancestry import TruthProcessor

# Hits are shared between these values of ln(1/cos α), so that any power of it can be summed later.
LOG_SECANTS = np.linspace(0, -np.log(np.cos(np.radians(MAX_ANGLE))), 12)


@dataclass(frozen=True)
class Showers:
    """A row for each shower."""

    pdg: np.ndarray
    energy: np.ndarray  # the particle's, in total
    mass: np.ndarray
    cos_theta: np.ndarray  # its absolute value
    from_tracker: np.ndarray  # not from a gun inside the calorimeter
    starts_in_ecal: np.ndarray
    nominal: np.ndarray  # the energy of its hits, by calorimeter
    ecal_hits: np.ndarray
    endcap_share: np.ndarray
    counts: np.ndarray  # N1, N2 and N3, uncorrected
    paper_counts: np.ndarray
    outer_hits: np.ndarray
    angles: np.ndarray  # (all hits, nearness to a gap, to the back) × level × LOG_SECANTS
    densities: np.ndarray

    @classmethod
    def joined(cls, parts: Mapping[str, Sequence[np.ndarray]]) -> Self:
        return cls(**{field.name: np.concatenate(parts[field.name]) for field in fields(cls)})

    def __len__(self) -> int:
        return len(self.pdg)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @property
    def available(self) -> np.ndarray:
        return available_energy(self.pdg, self.energy, self.mass)

    def power_counts(self, exponents: np.ndarray, gap_weight: float, leakage_weight: float) -> np.ndarray:
        """As `AngularCorrection` would count with these constants."""
        weighted = self.angles[:, 0] + gap_weight * self.angles[:, 1] + leakage_weight * self.angles[:, 2]
        return (weighted * np.exp(np.outer(exponents, LOG_SECANTS))).sum(axis=2)


@dataclass(frozen=True)
class Probe:
    """The lengths, in mm, with which showers are measured."""

    isolation: float
    outer_shell: float
    gap_width: float
    leakage_depth: float
    ecal: Neighbourhood
    hcal: Neighbourhood
    amplitudes: tuple[float, ...] | None = None  # in GeV, for an analogue HCAL


def _isolated(centres: np.ndarray, events: np.ndarray, distance: float) -> np.ndarray:
    points = np.column_stack([centres, 2 * (distance + 1) * events])
    return KDTree(points).query_ball_point(points, distance, return_length=True) == 1


def _angle_table(crossings: Crossings, showers: int, probe: Probe) -> np.ndarray:
    steps = len(LOG_SECANTS)
    place = np.log(crossings.secant).clip(0) / LOG_SECANTS[1]
    step = np.minimum(place.astype(int), steps - 2)
    cell, above, size = crossings.cell * steps + step, place - step, 3 * showers * steps
    factors = 1, nearness(crossings.to_gap, probe.gap_width), nearness(crossings.to_back, probe.leakage_depth)
    tables = [np.bincount(cell, f * (1 - above), size) + np.bincount(cell + 1, f * above, size) for f in factors]
    return np.stack([table.reshape(showers, 3, steps) for table in tables], axis=1).astype(np.float32)


def measure_showers(processor: TruthProcessor, batch: Batch, hadrons: Sequence[int], probe: Probe) -> Showers:
    """The generator's photons and `hadrons` that reach the calorimeter and shower apart from others."""
    hits, particles, geometry = processor.hits(batch), batch.collection(processor.particles), processor.geometry
    owner = processor.truth(batch).owner
    makers = np.unique(owner[owner >= 0])
    members = Members(*group(np.where(owner < 0, -1, np.searchsorted(makers, owner)), len(makers)))
    centres = centres_and_energies(hits, members)[0]
    end = [axis[makers] for axis in particles.xyz("endpoint")]
    wanted = np.isin(np.abs(particles["PDG"][makers]), (PHOTON, *hadrons)) & ~geometry.front.encloses(*end)
    wanted &= particles["generatorStatus"][makers] == 1
    wanted &= _isolated(centres, owners(particles.offsets)[makers], probe.isolation)

    momentum, mass = np.column_stack(particles.xyz("momentum"))[makers], particles.finite("mass")[makers]
    size, crossings = np.linalg.norm(momentum, axis=1), find_crossings(processor, batch, members)
    densities = density_sums(hits, members, np.arange(len(makers)), probe.ecal, probe.hcal, probe.amplitudes)
    return Showers(
        pdg=particles["PDG"][makers],
        energy=np.hypot(size, mass),
        mass=mass,
        cos_theta=np.abs(momentum[:, 2]) / size.clip(1e-30),
        from_tracker=geometry.front.encloses(*particles.xyz("vertex"))[makers],
        starts_in_ecal=geometry.calorimeter("hcal").encloses(*end) & ("ecal" in geometry.calorimeters),
        **tally(hits, members, geometry.front.endcap_z)._asdict(),
        paper_counts=crossings.counts(len(makers), crossings.paper),
        outer_hits=crossings.counts(len(makers), crossings.to_back < probe.outer_shell).sum(axis=1),
        angles=_angle_table(crossings, len(makers), probe),
        densities=densities.astype(np.float32),
    )[wanted]
