"""What the digitisers share: reading simulated hits and labelling the hits that they make."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pipeline import Batch, Collection, EventError, Input, Port, Processor, SteeringError
from pipeline.events.batch import Origin
from pipeline.events.collection import ENCODING
from pipeline.events.model import ALL_CONTRIBUTIONS, DataType
from processors.detector.checks import check_hits
from processors.detector.content import DESCRIPTION, SETTINGS, as_text, calorimeter_content
from processors.detector.description import CalorimeterName, DetectorProcessor, Part
from processors.detector.field import check_field

NO_DETAILS = "run ddsim with --enableDetailedShowerMode"
# The digits of iLCSoft's CalorimeterHitType: type and calorimeter, and the layout.
_CALORIMETER_CODES = {"ecal": 10, "hcal": 21, "muon": 32, "lumical": 40, "lhcal": 51}
_LAYOUT_CODES = {"barrel": 1000, "endcap": 2000, "ring": 4000}


def contributions_name(sim_hits: str) -> str:
    return f"{sim_hits}Contributions"


def links_name(hits: str) -> str:
    return f"{hits}Links"


def contributions_of(batch: Batch, sim_hits: str) -> tuple[Collection, np.ndarray]:
    """The contributions to these hits, and their rows in the order that `contributions.offsets` cuts by hit."""
    name, hits = contributions_name(sim_hits), batch.collection(sim_hits)

    def find() -> tuple[Collection, np.ndarray]:
        if (bare := (np.diff(hits["contributions.offsets"]) == 0) & (hits.finite("energy") != 0)).any():
            raise EventError(hits.events[bare.argmax()], f"{hits.name} has a hit without steps; {NO_DETAILS}")
        if ALL_CONTRIBUTIONS not in batch:
            return batch.collection(name), batch.follow(sim_hits, "contributions", name)
        rows, offsets = (
            batch.follow(sim_hits, "contributions", ALL_CONTRIBUTIONS),
            hits.event_offsets("contributions.index"),
        )
        return batch.collection(ALL_CONTRIBUTIONS).take(rows, offsets).named(sim_hits), np.arange(len(rows))

    return batch.derive((name, "rows"), find)


def hit_type(calorimeter: CalorimeterName, part: Part, layers: np.ndarray) -> np.ndarray:
    """`layers` count from 0."""
    return _CALORIMETER_CODES[calorimeter] + _LAYOUT_CODES[part.layout] + 10000 * layers


def hits_and_links(
    batch: Batch, part: Part, name: str, offsets: np.ndarray, columns: Mapping[str, Any], sources: np.ndarray
) -> dict[str, Collection]:
    """Hits of a part, and a link from each to its simulated hit: `sources` are rows in the pool of those."""
    encoding = part.encoding_of(batch.collection(part.sim_hits))
    hits = Collection.of("CalorimeterHit", offsets, columns, {ENCODING: [encoding]}).named(name)
    targets = batch.pool(*part.sim_names).refs(sources)
    ends = {"from": hits.own_refs(), "to": targets, "weight": np.ones(len(hits), "f4")}
    return {name: hits, links_name(name): Collection.of("CaloHitSimCaloHitLink", offsets, ends)}


class SimHitReader(Processor):
    _are_combined = False

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self._are_combined = ALL_CONTRIBUTIONS in existing

    def sim_ports(self, names: Iterable[str]) -> list[Port]:
        """Simulated hits and their contributions, which are all in one collection if the events come from LCIO."""
        names = list(names)
        steps = [ALL_CONTRIBUTIONS] if self._are_combined else map(contributions_name, names)
        return [Port(n, "SimCalorimeterHit") for n in names] + [Port(name, "CaloHitContribution") for name in steps]


class CalorimeterDigitizer(DetectorProcessor, SimHitReader):
    """Digitises one calorimeter, after checking the description against the events, and notes how in its hits."""

    particles: str | None = Input(
        "MCParticle", "MCParticles", "The description's field is checked against these particles' paths.", optional=True
    )
    calorimeter: CalorimeterName = "hcal"
    _field_is_confirmed = False  # in this run, whose particles then need not be read

    def begin_run(self, number: int, origin: Origin) -> None:
        self._field_is_confirmed = False

    @property
    def parts(self) -> list[Part]:
        return self.geometry.calorimeter(self.calorimeter).parts

    def inputs(self) -> list[Port]:
        return self.sim_ports(name for part in self.parts for name in part.sim_names) + super().inputs()

    def outputs(self) -> list[Port]:
        names = [name for part in self.parts for name in (part.hits, part.gap_hits) if name]
        return [Port(n, "CalorimeterHit") for n in names] + [
            Port(links_name(n), "CaloHitSimCaloHitLink") for n in names
        ]

    def require_levels(self, wanted: bool) -> None:
        """Otherwise levels would be read as GeV, or GeV as levels."""
        if bool(self.geometry.calorimeter(self.calorimeter).level_energies) != wanted:
            made, has = ("threshold levels", "has no") if wanted else ("energies in GeV", "has")
            raise SteeringError(
                f"it makes {made}, but the {self.calorimeter} of {self.geometry.name} {has} level_energies"
            )

    def check_description(self, batch: Batch) -> None:
        for part in self.parts:
            for name in part.sim_names:
                check_hits(self.geometry, self.calorimeter, part, batch.collection(name))
        if self.particles and self.particles in batch and not self._field_is_confirmed:
            particles = batch.collection(self.particles)
            key = "field", self.detector, self.particles
            self._field_is_confirmed = batch.derive(key, lambda: check_field(particles, self.geometry))

    @cached_property
    def record(self) -> dict[str, list[str]]:
        """Metadata with what decides which hits there are, and their energies."""
        idle = {"detector", "prefixes", "calorimeter", "particles", "time_resolution", "max_lost_share"}
        content = calorimeter_content(self.geometry.calorimeter(self.calorimeter)) | {"field": self.geometry.field}
        return {
            SETTINGS: [as_text(self.settings.model_dump(mode="json", exclude=idle))],
            DESCRIPTION: [as_text(content)],
        }
