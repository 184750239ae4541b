"""Track segments in a stack: chains of small nodes, followed from the front layer by layer."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from pipeline.events.offsets import owners
from processors.common.tables import NONE, full
from processors.detector.pads import LAYER, X, Y
from processors.testbeam.nodes import Showers


class Nodes(NamedTuple):
    """In the order of shower and layer. Lengths are in pads."""

    starts: np.ndarray  # (showers, layers + 2): the first node of each layer, which count from 1
    x: np.ndarray
    y: np.ndarray
    layer: np.ndarray
    pads: np.ndarray


class Following(NamedTuple):
    reach: float  # from the line through a segment's last nodes to its next, in pads
    max_slope: float = 8.0  # pads per layer, of a steep cosmic muon
    max_pads: int = 10  # of a node
    max_gap: int = 4  # layers without a node
    memory: int = 6  # nodes that give the line, since a slow muon scatters
    min_nodes: int = 5


def nodes_of(showers: Showers, layers: int) -> Nodes:
    pads = np.bincount(showers.node, minlength=showers.node_offsets[-1])
    x, y, layer = (np.bincount(showers.node, showers.cells[:, i], len(pads)) / pads for i in (X, Y, LAYER))
    layer, count = layer.astype(int), len(showers.offsets) - 1
    starts = np.searchsorted(owners(showers.node_offsets) * (layers + 2) + layer, np.arange(count * (layers + 2)))
    return Nodes(starts.reshape(count, layers + 2), x, y, layer, pads)


@kernel
def line_at(nodes: Nodes, chain: np.ndarray, layer: float) -> tuple[float, float, float]:
    """The x and y at which the straight line through some nodes crosses a layer, and its slope."""
    n = sz = szz = sx = sy = szx = szy = 0.0
    for node in chain:
        z = nodes.layer[node] - layer
        n, sz, szz, sx, sy = n + 1, sz + z, szz + z * z, sx + nodes.x[node], sy + nodes.y[node]
        szx, szy = szx + z * nodes.x[node], szy + z * nodes.y[node]
    slope_x, slope_y = (n * szx - sz * sx) / (n * szz - sz * sz), (n * szy - sz * sy) / (n * szz - sz * sz)
    return (sx - slope_x * sz) / n, (sy - slope_y * sz) / n, (slope_x * slope_x + slope_y * slope_y) ** 0.5


@kernel
def _nearest(nodes: Nodes, is_free: np.ndarray, start: int, stop: int, x: float, y: float, reach: float) -> int:
    nearest, least = NONE, reach * reach
    for node in range(start, stop):
        distance = (nodes.x[node] - x) ** 2 + (nodes.y[node] - y) ** 2
        if is_free[node] and distance < least:
            nearest, least = node, distance
    return nearest


@kernel
def _extend(nodes: Nodes, starts: np.ndarray, is_free: np.ndarray, rules: Following, chain: np.ndarray) -> int:
    """Goes on from the first two nodes of `chain`, and returns its length."""
    size, layer = 2, nodes.layer[chain[1]] + 1
    while layer < len(starts) - 1 and layer - nodes.layer[chain[size - 1]] <= min(size, rules.max_gap + 1):
        x, y, slope = line_at(nodes, chain[max(size - rules.memory, 0) : size], float(layer))
        nearest = _nearest(nodes, is_free, starts[layer], starts[layer + 1], x, y, rules.reach + slope / 2)
        if nearest != NONE:
            chain[size], size = nearest, size + 1
        layer += 1
    return size


@kernel
def _longest_from(
    nodes: Nodes, starts: np.ndarray, is_free: np.ndarray, rules: Following, first: int, chains: np.ndarray
) -> int:
    """Tries each second node in the next two layers. The longest chain ends up in `chains[0]`."""
    layer, longest, chain = nodes.layer[first], 0, chains[1]
    for second in range(starts[layer + 1], starts[min(layer + 3, len(starts) - 1)]):
        step = (nodes.x[second] - nodes.x[first]) ** 2 + (nodes.y[second] - nodes.y[first]) ** 2
        if is_free[second] and step <= rules.max_slope**2:
            chain[0], chain[1] = first, second
            size = _extend(nodes, starts, is_free, rules, chain)
            if size > longest:
                longest = size
                for place in range(size):
                    chains[0, place] = chain[place]
    return longest


@kernel
def _follow(nodes: Nodes, is_free: np.ndarray, rules: Following) -> np.ndarray:
    segments, chains = full(len(is_free), NONE), np.empty((2, nodes.starts.shape[1]), np.int64)
    for starts in nodes.starts:
        for first in range(starts[1], starts[-1]):
            size = _longest_from(nodes, starts, is_free, rules, first, chains) if is_free[first] else 0
            if size >= rules.min_nodes:
                for node in chains[0, :size]:
                    segments[node], is_free[node] = first, False
    return segments


@kernel
def _crowding(nodes: Nodes, radius: float) -> np.ndarray:
    """The pads of the layer's other nodes around each node."""
    pads = full(len(nodes.pads), 0)
    for starts in nodes.starts:
        for node in range(starts[1], starts[-1]):
            for other in range(starts[nodes.layer[node]], node):
                if (nodes.x[other] - nodes.x[node]) ** 2 + (nodes.y[other] - nodes.y[node]) ** 2 < radius**2:
                    pads[node], pads[other] = pads[node] + nodes.pads[other], pads[other] + nodes.pads[node]
    return pads


def find_segments(nodes: Nodes, rules: Following) -> np.ndarray:
    """For each node, the first node of its segment, or NONE. A shower's core is left out."""
    return _follow(nodes, (nodes.pads <= rules.max_pads) & (_crowding(nodes, 2 * rules.reach) <= 2), rules)
