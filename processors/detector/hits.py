"""All the calorimeter hits of a batch as one table, which is what reconstruction works on."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, EventError, Parameter, Port, kernel
from pipeline.events.model import DataType
from pipeline.events.offsets import owner_of
from pipeline.events.pool import Pool
from processors.detector.checks import check_digitized
from processors.detector.description import CALORIMETERS, CalorimeterName, DetectorProcessor, Part

MM_PER_NS = 299.792458
MAX_DISTANCE = 100_000.0  # mm from the origin
MAX_HITS = 200_000  # in an event; a 500 GeV dijet has 12,000


class Hits(NamedTuple):
    offsets: np.ndarray  # per event
    position: np.ndarray  # (hits, 3)
    depth: np.ndarray  # behind the face of the front calorimeter
    energy: np.ndarray  # in GeV; for a semi-digital hit, the nominal energy of its level
    level: np.ndarray  # 1 to 3 for a semi-digital hit, else 0
    calorimeter: np.ndarray  # ECAL, HCAL, ...
    time: np.ndarray


class Source(NamedTuple):
    """One of the collections in the table."""

    name: str
    calorimeter: CalorimeterName
    part: Part


@kernel
def _depths(position: np.ndarray, side_normals: np.ndarray, radius: float, endcap_z: float) -> np.ndarray:
    depths = np.empty(len(position), np.float32)
    for hit in range(len(position)):
        depth = abs(position[hit, 2]) - endcap_z
        for side in range(len(side_normals)):
            along = side_normals[side, 0] * position[hit, 0] + side_normals[side, 1] * position[hit, 1]
            depth = max(depth, along - radius)
        depths[hit] = depth
    return depths


def _levels(hits: Collection) -> np.ndarray:
    energy = hits.finite("energy")
    if (wrong := (energy != 1) & (energy != 2) & (energy != 3)).any():
        problem = f"{hits.name} must hold the threshold level 1, 2 or 3 as energy, not {energy[wrong.argmax()]:g}"
        raise EventError(hits.events[wrong.argmax()], problem)
    return energy.astype(np.int8)


class HitProcessor(DetectorProcessor):
    """A processor that reads the digitised hits of the detector's calorimeters."""

    calorimeters: list[CalorimeterName] | None = Parameter(
        None, "The hits of these calorimeters are used; null is all of them.", min_length=1, constant="calorimeters"
    )

    @cached_property
    def sources(self) -> list[Source]:
        return self._sources({})

    def _sources(self, existing: Mapping[str, DataType]) -> list[Source]:
        sources = []
        for name in sorted(set(self.calorimeters or self.geometry.calorimeters), key=CALORIMETERS.index):
            own = self.geometry.calorimeter(name)
            if own.joined_hits and own.joined_hits in existing and own.parts[0].hits not in existing:
                sources.append(Source(own.joined_hits, name, own.parts[0]))
            else:
                sources += [
                    Source(hits, name, part) for part in own.parts for hits in (part.hits, part.gap_hits) if hits
                ]
        return sources

    @property
    def twins_in_gev(self) -> dict[str, str]:
        """The names of the semi-digital hits in GeV, by the names of those with levels."""
        return {name: part.hits_in_gev for name, _, part in self.sources if part.hits_in_gev}

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self.sources = self._sources(existing)

    def inputs(self) -> list[Port]:
        return super().inputs() + [Port(source.name, "CalorimeterHit") for source in self.sources]

    def hit_pool(self, batch: Batch) -> Pool:
        return batch.pool(*(source.name for source in self.sources))

    def hits(self, batch: Batch) -> Hits:
        pool = self.hit_pool(batch)
        return batch.derive(("hits", self.detector, pool), lambda: self._table(pool))

    def _table(self, pool: Pool) -> Hits:
        if (counts := np.diff(pool.offsets)).max(initial=0) > MAX_HITS:
            raise EventError(int(counts.argmax()), f"it has {counts.max()} calorimeter hits; the limit is {MAX_HITS}")
        energies, levels = [], []
        for source, hits in zip(self.sources, pool.parts, strict=True):
            nominal = self.geometry.calorimeter(source.calorimeter).level_energies
            levels.append(_levels(hits) if nominal else np.zeros(len(hits), np.int8))
            energies.append(np.array((0, *nominal), "f4")[levels[-1]] if nominal else hits.finite("energy"))
            if (wrong := energies[-1] < 0).any():
                raise EventError(hits.events[wrong.argmax()], f"{hits.name} has a hit of negative energy")
        position = np.empty((len(pool), 3), np.float32)
        for i, axis in enumerate("xyz"):
            position[:, i] = pool.interleave([hits.finite(f"position.{axis}") for hits in pool.parts])
        if len(pool) and max(position.max(), -position.min()) > MAX_DISTANCE:
            event = owner_of(pool.offsets, int(np.abs(position).max(axis=1).argmax()))
            raise EventError(event, f"a calorimeter hit lies over {MAX_DISTANCE / 1000:g} m from the origin")
        for source, hits in zip(self.sources, pool.parts, strict=True):
            if source.name == source.part.hits:  # gap hits lie in no cell, and joined ones in no one part
                check_digitized(self.geometry, source.calorimeter, source.part, hits)
        front = self.geometry.front
        return Hits(
            pool.offsets,
            position,
            _depths(position, front.side_normals, front.barrel_radius, front.endcap_z),
            np.require(pool.interleave(energies), requirements="W"),
            pool.interleave(levels),
            pool.repeat(np.array([CALORIMETERS.index(source.calorimeter) for source in self.sources], np.int8)),
            np.require(pool.interleave([hits.finite("time") for hits in pool.parts]), requirements="W"),
        )
