"""How the chambers of a stack work: their answer to muons, and their noisy and dead pads."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import NONE, full
from processors.detector.pads import LAYER, X, Y
from processors.testbeam.nodes import Showers
from processors.testbeam.segments import line_at
from processors.testbeam.variables import Tracks

_SIDE_NODES = 4  # on each side of a layer, which give the place of the crossing
_NEAR = 3  # layers, within which a track must have a node
_EDGE = 2  # pads from a chamber's edge, where crossings do not count


class Crossings(NamedTuple):
    """A row for each layer that a muon has crossed."""

    cells: np.ndarray  # the pad that it aims at
    pads: np.ndarray  # of the node that it has made there, or 0


@kernel
def _other_nodes(tracks: Tracks, chain: np.ndarray, layer: int, others: np.ndarray) -> int:
    """Puts the chain's nodes around a layer into `others`. None if the muon may not have got there."""
    layers, before = tracks.nodes.layer, 0
    while before < len(chain) and layers[chain[before]] < layer:
        before += 1
    after = before + (before < len(chain) and layers[chain[before]] == layer)
    has_come = layer <= _NEAR or (before > 0 and layer - layers[chain[before - 1]] <= _NEAR)
    is_last = layer > tracks.nodes.starts.shape[1] - 2 - _NEAR
    goes_on = is_last or (after < len(chain) and layers[chain[after]] - layer <= _NEAR)
    count = 0
    for place in range(max(before - _SIDE_NODES, 0), min(after + _SIDE_NODES, len(chain))):
        if not before <= place < after:
            others[count], count = chain[place], count + 1
    return count if has_come and goes_on and (before > 0 or not is_last) and (after < len(chain) or is_last) else 0


@kernel
def _pads_near(showers: Showers, tracks: Tracks, shower: int, layer: int, x: float, y: float, reach: float) -> int:
    """The size of the node with the nearest pad."""
    pads, least = 0, reach**2
    for pad in range(showers.offsets[shower], showers.offsets[shower + 1]):
        cell = showers.cells[pad]
        distance = (cell[X] - x) ** 2 + (cell[Y] - y) ** 2
        if cell[LAYER] == layer and distance < least:
            pads, least = tracks.nodes.pads[showers.node[pad]], distance
    return pads


@kernel
def _cross(showers: Showers, tracks: Tracks, muons: np.ndarray, reach: float, half_side: int, out: Crossings) -> int:
    others, count = full(2 * _SIDE_NODES, NONE), 0
    for muon in muons:
        first = tracks.longest[muon]
        chain = tracks.members[tracks.offsets[first] : tracks.offsets[first + 1]]
        for layer in range(1, tracks.nodes.starts.shape[1] - 1):
            known = _other_nodes(tracks, chain, layer, others)
            if known < _SIDE_NODES:
                continue
            x, y, _ = line_at(tracks.nodes, others[:known], float(layer))
            if max(abs(x + 0.5), abs(y + 0.5)) < half_side - _EDGE:
                out.cells[count, X], out.cells[count, Y], out.cells[count, LAYER] = round(x), round(y), layer
                out.pads[count] = _pads_near(showers, tracks, muon, layer, x, y, reach)
                count += 1
    return count


def crossings_of(showers: Showers, tracks: Tracks, muons: np.ndarray, reach: float, half_side: int) -> Crossings:
    """Each layer is probed with the track that the other layers give. Lengths are in pads."""
    room = len(muons) * tracks.nodes.starts.shape[1]
    crossings = Crossings(np.empty((room, 3), np.int64), np.empty(room, np.int64))
    count = _cross(showers, tracks, muons, reach, half_side, crossings)
    return Crossings(crossings.cells[:count], crossings.pads[:count])


def _usual(counts: np.ndarray) -> np.ndarray:
    """For counts by layer, y and x: the median over the four nearest other layers, each smoothed over 3 × 3 pads."""
    from scipy import ndimage

    smooth, others = ndimage.uniform_filter(counts.astype(float), (1, 3, 3)), np.array([1, 1, 0, 1, 1], bool)
    return ndimage.median_filter(smooth, footprint=others[:, None, None], mode="mirror")


def noisy_pads(counts: np.ndarray, factor: float, chance: float) -> np.ndarray:
    """Those that fire `factor` times as often as is usual there or in their layer, and beyond `chance` for any pad."""
    from scipy.special import gammainc

    usual = np.maximum(_usual(counts), counts.mean(axis=(1, 2), keepdims=True))
    return (counts > factor * usual) & (gammainc(counts.clip(1), 2 * usual) < chance / counts.size)


def dead_pads(counts: np.ndarray, chance: float) -> np.ndarray:
    """Those that never fire, beyond `chance` for any pad that had half the rate that is usual there."""
    return (counts == 0) & (_usual(counts) / 2 > np.log(counts.size / chance))
