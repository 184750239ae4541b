"""The paper's two networks and its two baselines. Each gives ln E and a score for each species, per shower."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.events.offsets import owners
from processors.testbeam.neural.features import CLASSES, DEPTH, FRONT, NODE_FEATURES, PAD_COUNT, SHOWER_FEATURES, Clouds
from processors.testbeam.neural.graphs import box_edges, nearest_edges
from processors.testbeam.neural.settings import HEADS, Design

GEV_PER_PAD = 0.08  # roughly; the networks learn the factor that is missing


class Graph(NamedTuple):
    nodes: Tensor
    showers: Tensor
    owner: Tensor  # each node's shower
    sizes: Tensor  # each shower's nodes, at least 1
    edges: Tensor

    def sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.showers), values.shape[1]).index_add_(0, self.owner, values)


def graph_of(clouds: Clouds, design: Design, device: torch.device) -> Graph:
    edges = np.empty((2, 0), np.int64)
    if design.architecture == "attention":
        edges = box_edges(clouds, *design.box) if design.edges == "box" else nearest_edges(clouds, design.neighbours)
    sizes = np.diff(clouds.offsets).clip(1).astype(np.float32)[:, None]
    arrays = clouds.nodes, clouds.showers, owners(clouds.offsets), sizes, edges
    return Graph(*(torch.from_numpy(array).to(device) for array in arrays))


def _perceptron(*widths: int) -> nn.Sequential:
    steps = [step for pair in pairwise(widths) for step in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*steps[:-1])


class _Standardised(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def adapt(self, sample: Tensor) -> None:
        self.centre, self.scale = sample.mean(0), 1 / sample.std(0).clamp(min=0.3)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.centre) * self.scale


class _DeepSetsLayer(nn.Module):
    """Every node is updated from itself and from the mean over its shower."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(width, width, bias=False), nn.Linear(2 * width, width)

    def forward(self, state: Tensor, whole: Tensor, graph: Graph) -> Tensor:
        shared = self.shared(torch.cat([graph.sum(state) / graph.sizes, whole], 1))
        return shared.index_select(0, graph.owner).addmm_(state, self.own.weight.T).relu_()


class _AttentionLayer(nn.Module):
    """Every node is updated from itself and from its neighbours, weighted by their content and where they lie."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(2 * width, width, bias=False), nn.Linear(width, width)
        self.value, self.score = nn.Linear(width, width), nn.Linear(width, 2 * HEADS)
        self.geometry = nn.Linear(3, HEADS, bias=False)

    def forward(self, state: Tensor, whole: Tensor, graph: Graph) -> Tensor:
        source, target = graph.edges
        step = graph.nodes[source, : DEPTH + 1] - graph.nodes[target, : DEPTH + 1]
        step = torch.stack([step[:, :2].norm(dim=1), step[:, 2], step[:, 2].abs()], 1)
        sent, wanted = self.score(state).chunk(2, 1)
        scores = nn.functional.leaky_relu(sent[source] + wanted[target] + self.geometry(3 * step), 0.2)
        weights = (5 * torch.tanh(scores / 5)).exp()  # bounded, so that the softmax needs no maximum
        weights = weights / weights.new_zeros(len(state), HEADS).index_add_(0, target, weights)[target]
        messages = self.value(state).index_select(0, source).unflatten(1, (HEADS, -1)) * weights[:, :, None]
        gathered = torch.zeros_like(state).index_add_(0, target, messages.flatten(1))
        return (self.own(torch.cat([state, gathered], 1)) + self.shared(whole).index_select(0, graph.owner)).relu_()


class Network(nn.Module):
    """The base. Its inputs are scaled to the showers that it first saw."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes, self.showers = _Standardised(NODE_FEATURES), _Standardised(SHOWER_FEATURES)

    def adapt(self, graph: Graph) -> None:
        self.nodes.adapt(graph.nodes)
        self.showers.adapt(graph.showers)

    def forward(self, graph: Graph) -> tuple[Tensor, Tensor]:
        result = self.outputs(graph)
        return result[:, 0] + graph.showers[:, PAD_COUNT] + np.log(GEV_PER_PAD), result[:, 1:]

    def outputs(self, graph: Graph) -> Tensor:
        """ln(energy per pad / GEV_PER_PAD), and then the scores."""
        raise NotImplementedError


class _NodeNetwork(Network):
    def __init__(self, design: Design) -> None:
        super().__init__()
        width, layer = design.width, _DeepSetsLayer if design.architecture == "deepsets" else _AttentionLayer
        self.encoder, self.summary = (
            _perceptron(NODE_FEATURES, width, width),
            _perceptron(SHOWER_FEATURES, width, width),
        )
        self.layers = nn.ModuleList(layer(width) for _ in range(design.layers))
        self.head = _perceptron(3 * width, 2 * width, 2 * width)
        self.energy, self.species = nn.Linear(2 * width, 1), nn.Linear(2 * width, len(design.species))

    def outputs(self, graph: Graph) -> Tensor:
        state, whole = self.encoder(self.nodes(graph.nodes)), self.summary(self.showers(graph.showers))
        for layer in self.layers:
            state = state.add(layer(state, whole, graph), alpha=2 / len(self.layers))
        # The sum keeps what the mean dilutes in a large shower: a few telling nodes, such as those of a track.
        pooled = [graph.sum(state) / graph.sizes, graph.sum((state - 1).relu()).log1p() / 2, whole]
        hidden = nn.functional.silu(self.head(torch.cat(pooled, 1)))
        return torch.cat([0.2 * self.energy(hidden), self.species(hidden)], 1)


class _Baseline(Network):
    """A pad's weight is a polynomial in ln(pads): the same for all, or one for each class of local density."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(4, FRONT - CLASSES if design.architecture == "density" else 1))

    def outputs(self, graph: Graph) -> Tensor:
        size = self.showers(graph.showers)[:, PAD_COUNT].clamp(-3, 2) / 2
        weights = (torch.linalg.vander(size, N=4) @ self.weights).exp()
        counts = graph.showers[:, CLASSES:FRONT].expm1() + 1e-6
        return ((weights * counts).sum(1) / counts.sum(1)).log()[:, None]


def build(design: Design) -> Network:
    return _NodeNetwork(design) if design.layers else _Baseline(design)
