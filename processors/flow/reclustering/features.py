"""Tables of named inputs for the network, and their way from physical values to numbers near 1."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.detector.description import Detector

_BITS_OF_ONE = 0x3F800000


class Units(NamedTuple):
    """The detector's own scales: those of the calorimeter that particles reach first."""

    cell: float  # mm
    mip: float  # GeV

    @classmethod
    def of(cls, detector: Detector) -> Units:
        return cls(detector.front.cell_size, detector.front.mip_energy)

    def size(self, unit: str) -> float:
        """In mm, GeV and ns, in which all features are measured."""
        own = {"cell": self.cell, "MIP": self.mip, "MIP/cell²": self.mip / self.cell**2}
        return (own | dict.fromkeys(["1", "mm", "GeV", "ns", "1/ns"], 1.0))[unit]


class Features:
    """Each feature is `name=(step, unit)`, where the step is about the smallest difference that matters."""

    def __init__(self, **steps: tuple[float, str]) -> None:
        self.steps = steps
        self.dtype = np.dtype([(name, np.float32) for name in steps])

    def __len__(self) -> int:
        return len(self.steps)

    def zeros(self, *shape: int) -> np.ndarray:
        """Records with a field for each feature."""
        return np.zeros((*shape, len(self)), np.float32).view(self.dtype)[..., 0]

    def of(self, **columns: np.ndarray) -> np.ndarray:
        return np.stack([columns[name] for name in self.steps], axis=1, dtype=np.float32).view(self.dtype)[:, 0]

    def as_inputs(self, records: np.ndarray, units: Units) -> np.ndarray:
        """The records' own memory, as plain numbers along a last axis: each is `squash` of a value over its step."""
        values = records[..., None].view(np.float32)
        factors = np.array([1 / (step * units.size(unit)) for step, unit in self.steps.values()], np.float32)
        squash(values.reshape(-1, len(self)), factors)
        return values


@kernel
def squash(values: np.ndarray, factors: np.ndarray) -> None:
    """In place, sign(x) log2(1 + |x|) of each value times its column's factor.

    It has straight lines between powers of two, since a float's bits are just that.
    """
    for row in range(len(values)):
        for i in range(len(factors)):
            bits = np.float32(np.float32(1.0) + abs(values[row, i] * factors[i])).view(np.int32)
            values[row, i] = math.copysign(np.float32(bits - _BITS_OF_ONE) * np.float32(2.0**-23), values[row, i])


@kernel
def norm(x: float, y: float, z: float) -> float:
    """Never 0, so that it can divide."""
    return math.sqrt(x * x + y * y + z * z) + 1e-6


@kernel
def across(length: float, along: float) -> float:
    """What a vector of this length has at right angles to a direction."""
    return math.sqrt(max(length * length - along * along, 0.0))
