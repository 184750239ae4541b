"""What the calorimeters hold where a track points."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.detector.description import MUON
from processors.detector.hits import Hits
from processors.tracking import helix


class Evidence(NamedTuple):
    hits: np.ndarray
    energy: np.ndarray  # nominal, in GeV
    muon_hits: np.ndarray


@kernel
def _add_cones(
    hits: Hits, events: np.ndarray, lines: np.ndarray, radius: float, opening: float, sums: Evidence
) -> None:
    for track, event in enumerate(events):
        for hit in range(hits.offsets[event], hits.offsets[event + 1]):
            x, y = hits.position[hit, 0] - lines[track, 0], hits.position[hit, 1] - lines[track, 1]
            z = hits.position[hit, 2] - lines[track, 2]
            along = max(x * lines[track, 3] + y * lines[track, 4] + z * lines[track, 5], 0.0)
            if x * x + y * y + z * z - along * along < (radius + opening * along) ** 2:
                sums.hits[track] += 1.0
                sums.energy[track] += hits.energy[hit]
                sums.muon_hits[track] += hits.calorimeter[hit] == MUON


def evidence_for(hits: Hits, events: np.ndarray, faces: np.ndarray, radius: float, opening: float) -> Evidence:
    """Sums over a cone behind each track's state at the calorimeter; `radius` is that of its narrow end."""
    sums = Evidence(*np.zeros((3, len(events))))
    _add_cones(hits, events, np.column_stack([faces[:, :3], helix.direction_of(faces)]), radius, opening, sums)
    return sums
