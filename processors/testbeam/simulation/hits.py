"""From Geant4's steps in a stack to simulated hits, as ddsim makes them in its detailed shower mode."""

import numpy as np

from pipeline import Collection
from pipeline.events.collection import ENCODING, Refs
from pipeline.events.offsets import offsets_of
from processors.detector.description import Detector
from processors.detector.pads import PadGrid
from processors.digitization.simulated import contributions_name


def simulated_hits(
    detector: Detector, particles: Collection, steps: np.ndarray, counts: np.ndarray
) -> dict[str, Collection]:
    """A step belongs to the cell that holds its middle. Within a cell, steps keep Geant4's order."""
    hcal = detector.calorimeter("hcal")
    part, grid = hcal.parts[0], PadGrid(detector, hcal.cell_size)
    cells = grid.cells_at(steps["stepPosition"])
    order, starts, offsets = grid.gather(cells, np.repeat(np.arange(len(counts)), counts), len(counts))
    steps, cells = steps[order], cells[order][starts[:-1]]
    columns = {name: steps[name] for name in steps.dtype.names or ()}
    indices, ids, targets = particles.own_refs()
    columns["particle"] = Refs(np.repeat(indices, counts), np.repeat(ids, counts), targets)
    contributions = Collection.of("CaloHitContribution", offsets_of(counts), columns).named(
        contributions_name(part.sim_hits)
    )
    columns = {
        "cellID": grid.cell_ids(cells),
        "position": grid.centres(cells),
        "energy": np.add.reduceat(steps["energy"], starts[:-1]),
        "contributions.offsets": starts,
        "contributions": contributions.own_refs(),
    }
    hits = Collection.of("SimCalorimeterHit", offsets, columns, {ENCODING: [part.encoding]})
    return {part.sim_hits: hits, contributions.name: contributions}
