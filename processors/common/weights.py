"""How a trained network is stored: its arrays in a safetensors file, and beside it a JSON file that describes them."""

import hashlib
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import safetensors.numpy

from pipeline import SteeringError
from pipeline.base.outputs import Outputs
from pipeline.steering.yaml_file import load_model


class Description(pydantic.BaseModel):
    """Each kind of network adds what it needs to be built and applied."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    weights_sha256: str
    record: dict[str, Any]  # for people: the data, the schedule and the results


def description_file(weights: Path) -> Path:
    return weights.with_suffix(".model.json")


def described_by(weights: Path) -> list[Path]:
    """The files that must travel with existing weights."""
    return [description_file(weights)] if description_file(weights).is_file() else []


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def require_torch() -> None:
    if not find_spec("torch"):
        raise SteeringError('this needs torch; install Makaira with the extra "ml"')


def write_weights(
    outputs: Outputs, path: Path, arrays: Mapping[str, np.ndarray], kind: type[Description], **described: Any
) -> None:
    content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    outputs.draft(path).write_bytes(content)
    description = kind(weights_sha256=checksum(content), **described)
    outputs.draft(description_file(path)).write_text(description.model_dump_json(indent=1) + "\n", "utf-8")


def read_weights[Kind: Description](path: Path, kind: type[Kind]) -> tuple[Kind, dict[str, np.ndarray]]:
    if not described_by(path):
        raise SteeringError(f"weights come with a file that describes them, but {description_file(path)} is missing")
    description, content = load_model(description_file(path), kind), path.read_bytes()
    if checksum(content) != description.weights_sha256:
        raise SteeringError(f"{path} is damaged, or not the file that {description_file(path).name} was written for")
    return description, safetensors.numpy.load(content)
