"""Energy as a sum of hit weights that depend on the local density of hits, and the energy of photons.

A hadron's shower has dense electromagnetic cores, where pads saturate, and sparse hadronic parts, where much
energy goes unseen. The number of neighbours of a hit tells them apart, and in an analogue HCAL so does its amplitude.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
import pydantic

from pipeline import kernel
from processors.common.tables import group
from processors.detector.description import CALORIMETERS, ECAL, HCAL, MUON, Data
from processors.detector.hits import Hits
from processors.flow.clusters import Members

KNOTS = 4
TERMS = ("ecal_energy", "ecal_hits", "N1", "N2", "N3")
ANALOGUE_TERMS = ("ecal_energy", "ecal_hits", "hcal_energy", "hcal_hits")
_Weight = pydantic.NonNegativeFloat
_Row = tuple[_Weight, _Weight, _Weight, _Weight]
_Energy = pydantic.PositiveFloat
_Count = Annotated[int, pydantic.Field(ge=1, le=10_000)]


class Response(Data):
    """From a sum of weights S to energy: scale × S^power + offset × S / (S + knee). It starts at zero and rises."""

    scale: pydantic.PositiveFloat
    power: float = pydantic.Field(ge=0.8, le=1.2)
    offset: pydantic.NonNegativeFloat
    knee: pydantic.PositiveFloat
    endcap: pydantic.PositiveFloat = 1.0  # a factor for showers in the endcaps

    def __call__(self, signal: np.ndarray, endcap_share: np.ndarray) -> np.ndarray:
        energy = self.scale * signal**self.power + self.offset * signal / (signal + self.knee)
        return energy * (1 + (self.endcap - 1) * endcap_share)


class Neighbourhood(Data):
    radius: float = pydantic.Field(ge=1)
    knots: tuple[_Count, _Count, _Count, _Count]  # numbers of hits within the radius, the hit itself included

    @pydantic.model_validator(mode="after")
    def _rises(self) -> Self:
        if (np.diff(self.knots) <= 0).any():
            raise ValueError("the knots must rise")
        return self

    def places(self) -> np.ndarray:
        """For each number of hits up to the last knot, its place among the knots, linear in its logarithm."""
        return np.interp(np.log(np.arange(self.knots[-1] + 1).clip(1)), np.log(self.knots), np.arange(KNOTS))


class Density(Data):
    """The weights hold at the knots: per GeV for those called `energy`, else in GeV per hit.

    A semi-digital HCAL has N1 to N3. An analogue one has `hcal_hits`, and `hcal_energy` at the `amplitudes` in GeV.
    """

    ecal: Neighbourhood
    hcal: Neighbourhood
    amplitudes: tuple[_Energy, _Energy, _Energy, _Energy] | None = None
    ecal_energy: _Row
    ecal_hits: _Row
    hcal_energy: _Row | None = None
    hcal_hits: _Row | None = None
    N1: _Row | None = None
    N2: _Row | None = None
    N3: _Row | None = None
    muon_energy: _Weight
    response: Response

    @pydantic.model_validator(mode="after")
    def _is_for_one_kind_of_hcal(self) -> Self:
        if {term for term in (*TERMS, *ANALOGUE_TERMS) if getattr(self, term)} != set(self.terms):
            raise ValueError("give either N1, N2 and N3, or amplitudes, hcal_energy and hcal_hits")
        if self.amplitudes and (np.diff(self.amplitudes) <= 0).any():
            raise ValueError("the amplitudes must rise")
        return self

    @property
    def terms(self) -> tuple[str, ...]:
        return ANALOGUE_TERMS if self.amplitudes else TERMS

    @property
    def weights(self) -> np.ndarray:
        return np.array([getattr(self, term) for term in self.terms])


class Photons(Data):
    """Weights of a photon's ECAL energy, and in GeV per ECAL hit. Its nominal HCAL energy is added."""

    ecal_energy: pydantic.PositiveFloat
    ecal_hits: _Weight
    response: Response


class Tally(NamedTuple):
    """Plain sums over each cluster's hits."""

    nominal: np.ndarray  # energy by calorimeter
    counts: np.ndarray  # N1, N2 and N3
    ecal_hits: np.ndarray
    endcap_share: np.ndarray  # of the energy


def shower_variables(nominal: np.ndarray, ecal_hits: np.ndarray, endcap_share: np.ndarray) -> dict[str, np.ndarray]:
    """What a formula may use beside the counts."""
    energies = {"ecal_energy": nominal[:, ECAL], "muon_energy": nominal[:, MUON]}
    return energies | {"ecal_hits": ecal_hits, "endcap_share": endcap_share}


class _Search(NamedTuple):
    calorimeter: int
    radius: float
    places: np.ndarray
    log_amplitudes: np.ndarray  # empty, unless it is an analogue HCAL


@kernel
def _share(sums: np.ndarray, term: int, place: float, amount: float) -> None:
    knot = min(int(place), KNOTS - 2)
    sums[term, knot] += amount * (1.0 - (place - knot))
    sums[term, knot + 1] += amount * (place - knot)


@kernel
def _place_among(knots: np.ndarray, value: float) -> float:
    place = 0.0
    for i in range(len(knots) - 1):
        place += min(max((value - knots[i]) / (knots[i + 1] - knots[i]), 0.0), 1.0)
    return place


@kernel
def _count_near(x: np.ndarray, y: np.ndarray, z: np.ndarray, centre: int, reach: np.float32) -> int:
    count, cx, cy, cz = np.int32(0), x[centre], y[centre], z[centre]
    for i in range(len(x)):
        count = np.int32(count + ((x[i] - cx) ** 2 + (y[i] - cy) ** 2 + (z[i] - cz) ** 2 < reach))
    return int(count)


@kernel
def _add_cluster(hits: Hits, rows: np.ndarray, search: _Search, points: np.ndarray, sums: np.ndarray) -> None:
    # In slabs of depth one radius thick, a hit's neighbours lie in its own slab and the two beside it.
    front, slabs, last = np.inf, np.empty(len(rows), np.int64), 0
    for hit in rows:
        front = min(front, hits.depth[hit])
    for i, hit in enumerate(rows):
        slabs[i] = 1 + int((hits.depth[hit] - front) / search.radius)
        last = max(last, slabs[i])
    starts, order = group(slabs, last + 2)
    for i, member in enumerate(order):
        for axis in range(3):
            points[axis, i] = hits.position[rows[member], axis]
    for slab in range(1, last + 1):
        first, stop = starts[slab - 1], starts[slab + 2]
        x, y, z = points[0, first:stop], points[1, first:stop], points[2, first:stop]
        for i in range(starts[slab], starts[slab + 1]):
            count = _count_near(x, y, z, i - first, np.float32(search.radius**2))
            place, hit = search.places[min(count, len(search.places) - 1)], rows[order[i]]
            if len(search.log_amplitudes):
                _share(
                    sums, 2, _place_among(search.log_amplitudes, math.log(hits.energy[hit] + 1e-9)), hits.energy[hit]
                )
                _share(sums, 3, place, 1.0)
            else:
                _share(sums, 1 + hits.level[hit], place, 1.0)
                _share(sums, 0, place, hits.energy[hit] * (hits.level[hit] == 0))


@kernel
def _add_clusters(hits: Hits, members: Members, chosen: np.ndarray, search: _Search, sums: np.ndarray) -> None:
    rows, points = np.empty(len(members.hits), np.int64), np.empty((3, len(members.hits)), np.float32)
    for place, cluster in enumerate(chosen):
        size = 0
        for hit in members.hits[members.offsets[cluster] : members.offsets[cluster + 1]]:
            rows[size] = hit
            size += hits.calorimeter[hit] == search.calorimeter
        if size:
            _add_cluster(hits, rows[:size], search, points, sums[place])


def density_sums(
    hits: Hits,
    members: Members,
    chosen: np.ndarray,
    ecal: Neighbourhood,
    hcal: Neighbourhood,
    amplitudes: Sequence[float] | None = None,
) -> np.ndarray:
    """(chosen clusters, terms, KNOTS): each hit is shared between the two knots around its density."""
    sums = np.zeros((len(chosen), len(ANALOGUE_TERMS if amplitudes else TERMS), KNOTS))
    for calorimeter, around, knots in (ECAL, ecal, ()), (HCAL, hcal, amplitudes or ()):
        _add_clusters(hits, members, chosen, _Search(calorimeter, around.radius, around.places(), np.log(knots)), sums)
    return sums


def with_counts(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The sums with each level's scaled to its corrected count. An analogue HCAL has no levels."""
    if sums.shape[1] != len(TERMS):
        return sums
    scaled = sums.copy()
    scaled[:, 2:] *= (counts / np.maximum(sums[:, 2:].sum(axis=2), 0.5))[:, :, None]
    return scaled


@kernel
def _add_up(hits: Hits, members: Members, endcap_z: float, sums: Tally) -> None:
    nominal, counts, level, calorimeter = sums.nominal, sums.counts, hits.level, hits.calorimeter
    for cluster in range(len(counts)):
        total, in_endcap, in_ecal = 1e-30, 0.0, 0
        for hit in members.hits[members.offsets[cluster] : members.offsets[cluster + 1]]:
            energy = hits.energy[hit]
            nominal[cluster, calorimeter[hit]] += energy
            if level[hit]:
                counts[cluster, level[hit] - 1] += 1.0
            total, in_ecal = total + energy, in_ecal + (calorimeter[hit] == ECAL)
            in_endcap += energy * (abs(hits.position[hit, 2]) >= endcap_z)
        sums.ecal_hits[cluster], sums.endcap_share[cluster] = in_ecal, in_endcap / total


def tally(hits: Hits, members: Members, endcap_z: float) -> Tally:
    size = len(members.offsets) - 1
    sums = Tally(np.zeros((size, len(CALORIMETERS))), np.zeros((size, 3)), np.zeros(size), np.zeros(size))
    _add_up(hits, members, endcap_z, sums)
    return sums
