"""Running a network over many showers."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pipeline import SteeringError
from processors.common.training import choose_device
from processors.common.weights import read_weights
from processors.testbeam.neural.features import Clouds
from processors.testbeam.neural.networks import Network, build, graph_of
from processors.testbeam.neural.settings import Design, Model

_NODES_AT_ONCE = {"cpu": 3_000, "cuda": 200_000}  # on a CPU, a layer then works within the cache


class Prediction(NamedTuple):
    energy: np.ndarray
    probabilities: np.ndarray  # by species


def load(path: Path) -> tuple[Model, Network]:
    model, arrays = read_weights(path, Model)
    network = build(model.design)
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError:
        raise SteeringError(f"the weights in {path} do not fit the design in its settings") from None
    return model, network


def _pieces(clouds: Clouds, nodes: int) -> Iterator[Clouds]:
    cuts = np.flatnonzero(np.diff(clouds.offsets[:-1] // nodes, prepend=-1))
    for start, stop in pairwise([*cuts, len(clouds.showers)]):
        first, last = clouds.offsets[[start, stop]]
        yield Clouds(clouds.offsets[start : stop + 1] - first, clouds.nodes[first:last], clouds.showers[start:stop])


def predict(network: Network, design: Design, batches: Iterable[Clouds]) -> Prediction:
    device, energies, probabilities = network.nodes.centre.device, [np.zeros(0)], []
    with torch.inference_mode():
        for piece in (piece for clouds in batches for piece in _pieces(clouds, _NODES_AT_ONCE[device.type])):
            log_energy, scores = network(graph_of(piece, design, device))
            energies.append(log_energy.clamp(-10, 10).exp().cpu().numpy())
            probabilities.append(scores.softmax(1).cpu().numpy())
    return Prediction(np.concatenate(energies), np.concatenate(probabilities or [np.zeros((0, len(design.species)))]))


class Predictor:
    """A stored model, ready for a job's showers."""

    def __init__(self, path: Path, device: str) -> None:
        self.model, network = load(path)
        self._network = network.to(choose_device(device))

    def __call__(self, clouds: Clouds) -> Prediction:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # a worker has one
        try:
            raw, probabilities = predict(self._network, self.model.design, [clouds])
        finally:
            torch.set_num_threads(threads)
        return Prediction(self.model.linearisation(raw) * (np.diff(clouds.offsets) > 0), probabilities)
