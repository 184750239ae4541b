"""A stack's showers as pads, and as nodes: the pads of a layer that touch, at a side or a corner."""

from typing import Any, NamedTuple

import numpy as np

from pipeline import Batch, kernel
from pipeline.events.offsets import owners
from processors.common.tables import full, root_of
from processors.detector.content import SETTINGS, record_of
from processors.detector.hits import HitProcessor
from processors.detector.pads import LAYER, PadGrid, X, Y
from processors.flow.clusters import Members


class Showers(NamedTuple):
    """A row for each pad of each shower, in the order of layer, y and x."""

    offsets: np.ndarray  # per shower
    cells: np.ndarray
    level: np.ndarray
    hit: np.ndarray  # its row among the batch's hits
    node: np.ndarray  # numbered through the batch, in the order of their first pads
    node_offsets: np.ndarray  # per shower


@kernel
def _first_pads(offsets: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """For each pad, the first pad of its node."""
    roots = full(len(cells), 0)
    for shower in range(len(offsets) - 1):
        for pad in range(offsets[shower], offsets[shower + 1]):
            roots[pad], other = pad, pad - 1
            while (
                other >= offsets[shower]
                and cells[other, LAYER] == cells[pad, LAYER]
                and cells[other, Y] >= cells[pad, Y] - 1
            ):
                if abs(cells[other, X] - cells[pad, X]) <= 1:
                    one, two = root_of(roots, pad), root_of(roots, other)
                    roots[max(one, two)] = min(one, two)
                other -= 1
    for pad in range(len(roots)):
        roots[pad] = roots[roots[pad]]
    return roots


def find_nodes(grid: PadGrid, positions: np.ndarray, levels: np.ndarray, members: Members) -> Showers:
    cells = grid.cells_at(positions[members.hits])
    order = np.argsort(grid.places(cells, owners(members.offsets)), kind="stable")
    hits, cells = members.hits[order], cells[order]
    first = _first_pads(members.offsets, cells)
    numbers = np.append(0, np.cumsum(first == np.arange(len(first))))
    return Showers(members.offsets, cells, levels[hits], hits, numbers[first], numbers[members.offsets])


def readout_of(processor: HitProcessor, batch: Batch) -> dict[str, Any]:
    """The stack, and the settings of the digitiser that made its hits, where they are recorded."""
    geometry = processor.geometry
    stack, hcal = geometry.stack, geometry.calorimeter("hcal")
    settings = record_of(batch.collection(hcal.parts[0].hits), SETTINGS) or {}
    return {"detector": geometry.name, "stack": stack.model_dump(), "pad_size": hcal.cell_size} | settings


def showers_of(processor: HitProcessor, batch: Batch, members: Members) -> tuple[PadGrid, Showers]:
    grid = PadGrid(processor.geometry, readout_of(processor, batch)["pad_size"])
    for source in processor.sources:
        grid.check(batch.collection(source.name))
    hits = processor.hits(batch)
    return grid, find_nodes(grid, hits.position, hits.level, members)
