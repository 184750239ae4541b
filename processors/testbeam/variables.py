"""The shower variables of the SDHCAL collaboration's beam tests (JINST 11 (2016) P04001), for any stack."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from pipeline.events.offsets import owners
from processors.common.tables import NONE, group
from processors.detector.pads import LAYER, PadGrid, X, Y
from processors.testbeam.nodes import Showers
from processors.testbeam.segments import Following, Nodes, find_segments, line_at, nodes_of

REACH = 20.0  # mm, from a track to its node
START_PADS, START_LAYERS, START_REACH = 5, 3, 100.0  # a shower has so many pads within so many mm of its axis
CORE = 50.0  # mm, about three Molière radii of steel
FRONT_LAYERS, BACK_LAYERS = 5, 4
APART = 100.0  # mm between two particles at the front


class Variables(NamedTuple):
    """One value for each shower. Layers count from 1."""

    hits: np.ndarray
    layers_hit: np.ndarray
    first_layer: np.ndarray
    start_layer: np.ndarray  # 0 if no shower starts
    busy_layers: np.ndarray  # with a shower's number of pads
    depth: np.ndarray  # the hits' mean layer
    length: np.ndarray  # the RMS of their layers
    radius: np.ndarray  # the RMS of their distance from the axis, in mm
    core_share: np.ndarray  # of the hits, near the axis
    density: np.ndarray  # the mean number of hits in the 3 × 3 pads around a hit
    leakage: np.ndarray  # the share of the hits in the last layers
    segments: np.ndarray
    track_layers: np.ndarray  # of the longest segment
    track_slope: np.ndarray  # the tangent of its angle to the beam
    track_share: np.ndarray  # of the nodes, on any segment
    entering: np.ndarray  # particles along the beam through the first layers


class Tracks(NamedTuple):
    nodes: Nodes
    offsets: np.ndarray  # by a segment's first node, into `members`
    members: np.ndarray
    longest: np.ndarray  # by shower: its longest segment's first node, or NONE


def tracks_of(showers: Showers, grid: PadGrid) -> Tracks:
    nodes = nodes_of(showers, grid.layers)
    offsets, members = group(find_segments(nodes, Following(max(REACH / grid.pad_size, 1.2))), len(nodes.pads))
    firsts, longest = np.flatnonzero(sizes := np.diff(offsets)), np.full(len(nodes.starts), NONE)
    firsts = firsts[np.argsort(sizes[firsts], kind="stable")]
    longest[owners(showers.node_offsets)[firsts]] = firsts
    return Tracks(nodes, offsets, members, longest)


@kernel
def _slopes(tracks: Tracks) -> np.ndarray:
    slopes = np.empty(len(tracks.longest))
    for shower, first in enumerate(tracks.longest):
        chain = tracks.members[tracks.offsets[first] : tracks.offsets[first + 1]]
        slopes[shower] = line_at(tracks.nodes, chain, 0.0)[2] if first != NONE else 0.0
    return slopes


@kernel
def _layers_along(nodes: Nodes, starts: np.ndarray, seed: int, reach: float, depth: int) -> int:
    """How many of the first layers have a node in line with `seed`."""
    count = last = 0
    for node in range(starts[1], starts[depth + 1]):
        is_near = (nodes.x[node] - nodes.x[seed]) ** 2 + (nodes.y[node] - nodes.y[seed]) ** 2 <= reach**2
        if is_near and nodes.layer[node] != last:
            count, last = count + 1, nodes.layer[node]
    return count


@kernel
def _entering(nodes: Nodes, reach: float, apart: float, depth: int) -> np.ndarray:
    """0, 1, or 2 for more. A particle may miss one of the first layers."""
    counts = np.empty(len(nodes.starts), np.int64)
    for shower, starts in enumerate(nodes.starts):
        first, counts[shower] = NONE, 0
        for seed in range(starts[1], starts[3]):
            if _layers_along(nodes, starts, seed, reach, depth) < depth - 1:
                continue
            if first == NONE:
                first, counts[shower] = seed, 1
            elif (nodes.x[seed] - nodes.x[first]) ** 2 + (nodes.y[seed] - nodes.y[first]) ** 2 > apart**2:
                counts[shower] = 2
    return counts


@kernel
def _touching(offsets: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The pairs of pads that touch, in each shower."""
    pairs = np.empty(len(offsets) - 1, np.int64)
    for shower in range(len(pairs)):
        pairs[shower] = 0
        for pad in range(offsets[shower], offsets[shower + 1]):
            for other in range(pad - 1, offsets[shower] - 1, -1):
                if cells[other, LAYER] != cells[pad, LAYER] or cells[other, Y] < cells[pad, Y] - 1:
                    break
                pairs[shower] += abs(cells[other, X] - cells[pad, X]) <= 1
    return pairs


def _first_true(table: np.ndarray) -> np.ndarray:
    return np.where(table.any(axis=1), table.argmax(axis=1) + 1, 0)


def variables_of(showers: Showers, grid: PadGrid, tracks: Tracks) -> Variables:
    owner, hits, layers = owners(showers.offsets), np.diff(showers.offsets), grid.layers
    x, y, layer = showers.cells.T

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values, len(hits)) / hits.clip(1)

    def profile(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(owner * layers + layer - 1, weights, len(hits) * layers).reshape(len(hits), layers)

    squares = grid.pad_size**2 * ((x - mean(x)[owner]) ** 2 + (y - mean(y)[owner]) ** 2)
    is_busy = profile(squares < START_REACH**2) >= max(START_PADS * REACH / (REACH / 2 + grid.pad_size), 2)
    goes_on = np.lib.stride_tricks.sliding_window_view(is_busy, min(START_LAYERS, layers), axis=1).all(axis=2)
    is_hit, depth, sizes = profile() > 0, mean(layer), np.append(np.diff(tracks.offsets), 0)
    node_owner, reach = owners(showers.node_offsets), max(REACH / grid.pad_size, 1.2)
    return Variables(
        hits=hits,
        layers_hit=is_hit.sum(axis=1),
        first_layer=_first_true(is_hit),
        start_layer=_first_true(goes_on),
        busy_layers=is_busy.sum(axis=1),
        depth=depth,
        length=np.sqrt(mean((layer - depth[owner]) ** 2)),
        radius=np.sqrt(mean(squares)),
        core_share=mean(squares < CORE**2),
        density=(hits + 2 * _touching(showers.offsets, showers.cells)) / hits.clip(1),
        leakage=mean(layer > layers - BACK_LAYERS),
        segments=np.bincount(node_owner, sizes[:-1] > 0, len(hits)),
        track_layers=sizes[tracks.longest],
        track_slope=_slopes(tracks) * grid.pad_size / grid.sensors.step,
        track_share=np.bincount(node_owner, sizes[:-1], len(hits)) / np.diff(showers.node_offsets).clip(1),
        entering=_entering(tracks.nodes, reach, APART / grid.pad_size, min(FRONT_LAYERS, layers)),
    )
