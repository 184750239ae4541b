"""What passes between the source and its Geant4 process. Units are mm, ns and GeV."""

from typing import Any, NamedTuple

import numpy as np

PRIMARY = np.dtype([("PDG", "i4"), ("charge", "f8"), ("mass", "f8"), ("momentum", "f8"), ("endpoint", "f8", 3)])
STEP = np.dtype([("stepPosition", "f8", 3), ("stepLength", "f8"), ("time", "f8"), ("energy", "f8"), ("PDG", "i4")])


class Setup(NamedTuple):
    stack: dict[str, Any]
    face: float
    physics_list: str
    range_cut: float
    neutron_time_limit: float
    kinetic: bool


class Shot(NamedTuple):
    particle: str
    energy: float
    vertex: list[float]
    direction: list[float]
    seeds: list[int]


class Showers(NamedTuple):
    primaries: np.ndarray
    steps: np.ndarray
    step_counts: np.ndarray  # per event
    seconds: float = 0.0  # of CPU time
