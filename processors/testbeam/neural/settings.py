"""What a model is, and the file beside its weights that says so. Nothing here needs torch."""

from typing import Any, Literal, Self

import numpy as np
import pydantic

from processors.common.weights import Description
from processors.detector.content import differences
from processors.detector.description import Data

Architecture = Literal["deepsets", "attention", "counting", "density"]
Target = Literal["energy", "species", "both"]
LAYERS = {"deepsets": 10, "attention": 4}  # the paper's
HEADS = 4  # of attention


class Design(Data):
    architecture: Architecture
    target: Target
    species: list[int] = pydantic.Field(min_length=1, max_length=100)
    width: int = pydantic.Field(ge=HEADS, le=512, multiple_of=HEADS)
    layers: int = pydantic.Field(ge=0, le=50)
    edges: Literal["box", "nearest"]
    box: tuple[pydantic.PositiveFloat, pydantic.PositiveFloat]  # its half sides across and along the beam, in mm
    neighbours: int = pydantic.Field(ge=1, le=64)

    @property
    def has_energy(self) -> bool:
        return self.target != "species"

    @property
    def has_species(self) -> bool:
        return self.target != "energy"


class Linearisation(Data):
    """The factor that a network's energy needs, at some of those energies. It is constant beyond the ends."""

    energies: tuple[pydantic.PositiveFloat, ...] = (1.0,)
    factors: tuple[pydantic.PositiveFloat, ...] = (1.0,)

    @pydantic.model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if not self.energies or len(self.energies) != len(self.factors) or (np.diff(self.energies) <= 0).any():
            raise ValueError("the energies must rise, and each have a factor")
        return self

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return raw * np.interp(np.log(raw), np.log(self.energies), self.factors)


class Model(Description):
    format: Literal[1] = 1
    design: Design
    readout: dict[str, Any]
    linearisation: Linearisation = Linearisation()
    electrons: Linearisation | None = None  # from their number of pads to their energy

    def mismatches(self, readout: dict[str, Any]) -> list[str]:
        """How hits with this readout differ from those that it was trained on. The detector's name does not count."""
        return list(
            map(str, differences({key: own for key, own in self.readout.items() if key != "detector"}, readout))
        )
