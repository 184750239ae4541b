"""What the digitisers share: reading simulated hits and labelling the hits that they make."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml

from pipeline import Batch, Collection, EventError, Port, Processor
from pipeline.events.collection import ENCODING
from processors.detector.description import CalorimeterName, Part

SETTINGS = "DigitizerSettings"  # in the metadata of digitised hits, where a calibration looks for them
NO_DETAILS = "run ddsim with --enableDetailedShowerMode"
# The digits of iLCSoft's CalorimeterHitType: type and calorimeter, and the layout.
_CALORIMETER_CODES = {"ecal": 10, "hcal": 21, "muon": 32, "lumical": 40, "lhcal": 51}
_LAYOUT_CODES = {"barrel": 1000, "endcap": 2000, "ring": 4000}


def contributions_name(part: Part) -> str:
    return f"{part.sim_hits}Contributions"


def input_ports(parts: list[Part]) -> list[Port]:
    hits = [Port(part.sim_hits, "SimCalorimeterHit") for part in parts]
    return hits + [Port(contributions_name(part), "CaloHitContribution") for part in parts]


def links_name(hits: str) -> str:
    return f"{hits}Links"


def output_ports(names: list[str]) -> list[Port]:
    return [Port(n, "CalorimeterHit") for n in names] + [Port(links_name(n), "CaloHitSimCaloHitLink") for n in names]


def contribution_rows(batch: Batch, part: Part) -> np.ndarray:
    """The contributions of all simulated hits, which `contributions.offsets` cuts by hit."""
    name, hits = contributions_name(part), batch.collection(part.sim_hits)

    def rows() -> np.ndarray:
        if (bare := (np.diff(hits["contributions.offsets"]) == 0) & (hits.finite("energy") != 0)).any():
            raise EventError(hits.events[bare.argmax()], f"{hits.name} has a hit without steps; {NO_DETAILS}")
        return batch.follow(part.sim_hits, "contributions", name)

    return batch.derive((name, "rows"), rows)


def hit_type(calorimeter: CalorimeterName, part: Part, layers: np.ndarray) -> np.ndarray:
    """`layers` count from 0."""
    return _CALORIMETER_CODES[calorimeter] + _LAYOUT_CODES[part.layout] + 10000 * layers


def hits_and_links(
    batch: Batch, part: Part, name: str, offsets: np.ndarray, columns: Mapping[str, Any], sources: np.ndarray
) -> dict[str, Collection]:
    """Hits of a part, and a link from each to its simulated hit in `sources`."""
    encoding = part.encoding_of(batch.collection(part.sim_hits))
    hits = Collection.of("CalorimeterHit", offsets, columns, {ENCODING: [encoding]}).named(name)
    ends = {"from": hits.own_refs(), "to": batch.refs(part.sim_hits, sources), "weight": np.ones(len(hits), "f4")}
    return {name: hits, links_name(name): Collection.of("CaloHitSimCaloHitLink", offsets, ends)}


def settings_record(digitizer: Processor) -> dict[str, list[str]]:
    """Metadata with the settings that decide which hits there are, and their energies."""
    settings = digitizer.settings.model_dump(mode="json", exclude={"detector", "calorimeter", "time_resolution"})
    return {SETTINGS: [yaml.safe_dump(settings, default_flow_style=True, sort_keys=False, width=10_000).strip()]}
