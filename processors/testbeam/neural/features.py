"""What the networks see of a shower. Lengths are in mm until they are scaled to about 1."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import EventError, kernel
from processors.detector.pads import LAYER, PadGrid, X, Y
from processors.testbeam.nodes import Showers

MAX_PADS = 20_000  # in a shower; one of 100 GeV has about 1500
MARGIN = 3  # empty cells around the grid, as wide as the largest window's reach
LENGTH = 100.0  # mm that count as 1 in a node's position
START_PADS = 9  # a shower starts where three layers in a row have this many pads

# A node's columns. ACROSS_X and ACROSS_Y, from the shower's centre, are the only ones that a symmetry changes.
ACROSS_X, ACROSS_Y, DEPTH, OFF_AXIS, FROM_START, EDGE, LAYER_PADS, PADS, SIZE, SECOND, THIRD = range(11)
BESIDE, AROUND, BEFORE, BEHIND, VOLUME, NODE_FEATURES = range(11, 17)  # its pads' mean numbers of neighbours
# A shower's columns: most are logarithms of counts. Pads are classed by their neighbours within 3 × 3 × 3 cells.
DENSITY_CLASS = np.searchsorted([1, 2, 3, 5, 8, 12, 17, 22], np.arange(27), "right")
PAD_COUNT, NODE_COUNT, FIRST_LAYER, START_LAYER, SLOPE, CLASSES = range(6)
FRONT = CLASSES + 9
OPENING, BACK, SHOWER_FEATURES = FRONT + 3, FRONT + 11, FRONT + 13


class Clouds(NamedTuple):
    """Showers as point clouds."""

    offsets: np.ndarray  # of each shower's nodes
    nodes: np.ndarray
    showers: np.ndarray


class _Stack(NamedTuple):
    pad_size: float
    pitch: float
    reach: int
    layers: int


@kernel
def _count(fired: np.ndarray, layer: int, y: int, x: int, reach: int) -> int:
    count = 0
    for row in range(y - reach, y + reach + 1):
        for column in range(x - reach, x + reach + 1):
            count += fired[np.uint64(layer), np.uint64(row), np.uint64(column)]
    return count


@kernel
def _add_pads(showers: Showers, shower: int, stack: _Stack, fired: np.ndarray, clouds: Clouds) -> None:
    """Sum each pad's position and neighbours into its node. `fired` is all zero before and after."""
    cells, nodes, shift = showers.cells, clouds.nodes, stack.reach + MARGIN
    pads = range(showers.offsets[shower], showers.offsets[shower + 1])
    for pad in pads:
        fired[cells[pad, LAYER] + MARGIN, cells[pad, Y] + shift, cells[pad, X] + shift] = 1
    for pad in pads:
        node, layer, y, x = showers.node[pad], cells[pad, LAYER] + MARGIN, cells[pad, Y] + shift, cells[pad, X] + shift
        before, behind = _count(fired, layer - 1, y, x, 1), _count(fired, layer + 1, y, x, 1)
        beside = _count(fired, layer, y, x, 1) - 1
        clouds.showers[shower, CLASSES + DENSITY_CLASS[before + beside + behind]] += 1
        nodes[node, ACROSS_X] += (cells[pad, X] + 0.5) * stack.pad_size
        nodes[node, ACROSS_Y] += (cells[pad, Y] + 0.5) * stack.pad_size
        nodes[node, DEPTH] = cells[pad, LAYER]
        nodes[node, PADS] += 1
        nodes[node, SECOND] += showers.level[pad] == 2
        nodes[node, THIRD] += showers.level[pad] == 3
        nodes[node, BESIDE] += beside
        nodes[node, AROUND] += _count(fired, layer, y, x, 3) - 1
        nodes[node, BEFORE] += before
        nodes[node, BEHIND] += behind
        for other in range(layer - 2, layer + 3):
            nodes[node, VOLUME] += _count(fired, other, y, x, 2)
    for pad in pads:
        fired[cells[pad, LAYER] + MARGIN, cells[pad, Y] + shift, cells[pad, X] + shift] = 0


@kernel
def _axis(nodes: np.ndarray) -> tuple[float, float, float, float, float]:
    """The centre and the slopes per layer of a line through the pads, in which dense ones count most."""
    total = x = y = layer = 0.0
    for i in range(len(nodes)):
        weight = nodes[i, VOLUME] / nodes[i, PADS]
        total, layer = total + nodes[i, VOLUME], layer + nodes[i, VOLUME] * nodes[i, DEPTH]
        x, y = x + weight * nodes[i, ACROSS_X], y + weight * nodes[i, ACROSS_Y]
    x, y, layer = x / total, y / total, layer / total
    spread, slope_x, slope_y = total, 0.0, 0.0  # the first spread keeps a short shower's line straight
    for i in range(len(nodes)):
        lever = nodes[i, VOLUME] * (nodes[i, DEPTH] - layer)
        spread += lever * (nodes[i, DEPTH] - layer)
        slope_x += lever * (nodes[i, ACROSS_X] / nodes[i, PADS] - x)
        slope_y += lever * (nodes[i, ACROSS_Y] / nodes[i, PADS] - y)
    return x, y, layer, slope_x / spread, slope_y / spread


@kernel
def _describe_shower(nodes: np.ndarray, stack: _Stack, profile: np.ndarray, whole: np.ndarray) -> int:
    """Fill `profile` with the pads by layer and `whole` with the shower's features, and return its first layer."""
    profile[:] = 0.0
    for i in range(len(nodes)):
        profile[int(nodes[i, DEPTH])] += nodes[i, PADS]
        whole[PAD_COUNT] += nodes[i, PADS]
    start = first = int(nodes[0, DEPTH])
    for layer in range(stack.layers, first - 1, -1):
        if profile[layer] >= 2 and profile[layer] + profile[layer + 1] + profile[layer + 2] >= START_PADS:
            start = layer
    for i in range(OPENING - FRONT):
        whole[FRONT + i] = profile[1 + i]
    for i in range(BACK - OPENING):
        whole[OPENING + i] = profile[start - 1 + i]
    for layer in range(max(stack.layers - 9, 1), stack.layers + 1):
        whole[BACK + (layer > stack.layers - 3)] += profile[layer]
    whole[NODE_COUNT], whole[FIRST_LAYER], whole[START_LAYER] = len(nodes), first, start
    for column in range(SHOWER_FEATURES):
        whole[column] = math.log(1.0 + whole[column])
    return start


@kernel
def _describe(showers: Showers, stack: _Stack, fired: np.ndarray, profile: np.ndarray, clouds: Clouds) -> None:
    for shower in range(len(clouds.showers)):
        nodes = clouds.nodes[clouds.offsets[shower] : clouds.offsets[shower + 1]]
        if not len(nodes):
            continue
        _add_pads(showers, shower, stack, fired, clouds)
        start = _describe_shower(nodes, stack, profile, clouds.showers[shower])
        centre_x, centre_y, centre, slope_x, slope_y = _axis(nodes)
        clouds.showers[shower, SLOPE] = math.hypot(slope_x, slope_y) / stack.pitch
        for i in range(len(nodes)):
            pads, layer = nodes[i, PADS], nodes[i, DEPTH]
            x, y = nodes[i, ACROSS_X] / pads, nodes[i, ACROSS_Y] / pads
            off_x, off_y = x - centre_x - slope_x * (layer - centre), y - centre_y - slope_y * (layer - centre)
            nodes[i, ACROSS_X], nodes[i, ACROSS_Y] = (x - centre_x) / LENGTH, (y - centre_y) / LENGTH
            nodes[i, DEPTH], nodes[i, FROM_START] = layer * stack.pitch / LENGTH, math.asinh((layer - start) / 2)
            nodes[i, OFF_AXIS], nodes[i, LAYER_PADS] = math.hypot(off_x, off_y) / 10.0, profile[int(layer)]
            nodes[i, EDGE], nodes[i, SIZE] = max(abs(x), abs(y)) / (stack.reach * stack.pad_size), pads / 5.0
            for column in range(BESIDE, NODE_FEATURES):
                nodes[i, column] /= pads


def clouds_of(showers: Showers, grid: PadGrid, events: np.ndarray) -> Clouds:
    """`events` holds each shower's, to name it in an error."""
    if (sizes := np.diff(showers.offsets)).max(initial=0) > MAX_PADS:
        raise EventError(events[sizes.argmax()], f"a shower has {sizes.max()} hits; a network's limit is {MAX_PADS}")
    offsets, side = showers.node_offsets, 2 * (grid.reach + MARGIN)
    clouds = Clouds(
        offsets, np.zeros((offsets[-1], NODE_FEATURES), "f4"), np.zeros((len(sizes), SHOWER_FEATURES), "f4")
    )
    fired, profile = np.zeros((grid.layers + 1 + 2 * MARGIN, side, side), np.uint8), np.zeros(grid.layers + BACK)
    _describe(showers, _Stack(grid.pad_size, grid.sensors.step, grid.reach, grid.layers), fired, profile, clouds)
    counts = np.isin(np.arange(NODE_FEATURES), (OFF_AXIS, LAYER_PADS, PADS, SECOND, THIRD, *range(BESIDE, VOLUME + 1)))
    return clouds._replace(nodes=np.where(counts, np.log1p(np.abs(clouds.nodes)), clouds.nodes))
