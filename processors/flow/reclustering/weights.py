"""The Reclusterer's stored network."""

import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from pipeline import SteeringError
from processors.common.weights import Description, read_weights


class Weights(Description):
    format: Literal[2] = 2
    width: int = pydantic.Field(ge=4, le=256)
    rounds: int = pydantic.Field(ge=1, le=10)
    made_for: dict[str, Any]  # from `content_of`


def load_weights(path: Path) -> tuple[Weights, dict[str, np.ndarray]]:
    if zipfile.is_zipfile(path):  # as format 1 was
        raise SteeringError(
            f"{path} holds the weights of an earlier network, which knew nothing of the tracks' quality; "
            "train anew with `makaira run ild-train --input LABELLED --output WEIGHTS.safetensors`"
        )
    return read_weights(path, Weights)
