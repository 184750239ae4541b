"""Square pads on the layers of a test-beam stack."""

import numpy as np

from pipeline import Collection, EventError, InputError, SteeringError
from pipeline.events.cellid import bit_field
from processors.detector.description import Detector

X, Y, LAYER = range(3)  # the columns of a table of cells
_TOLERANCE = 0.5  # mm
_MAX_PADS = 4096  # along a side


class PadGrid:
    """Four pads meet on the beam's axis, so the grid has the square's symmetries. Layers count from 1."""

    def __init__(self, detector: Detector, pad_size: float) -> None:
        hcal, stack = detector.calorimeter("hcal"), detector.stack
        # It may come from a file's metadata, and sizes the tables that kernels index.
        if not (isinstance(pad_size, int | float) and stack.width / _MAX_PADS <= pad_size <= 100 * stack.width):
            raise InputError(f"a stack of {stack.width:g} mm cannot have pads of the size {pad_size!r}")
        self.pad_size, self.layers, self.sensors = pad_size, stack.layers, stack.sensors(hcal.endcap_z)
        self._half_width = stack.width / 2
        self.reach = int(np.ceil(self._half_width / pad_size - 1e-6))  # x and y run from -reach to reach - 1
        self._fields = [bit_field(hcal.parts[0].encoding, name) for name in ("x", "y", "layer")]
        ends = np.array([[-self.reach, -self.reach, 1], [self.reach - 1, self.reach - 1, self.layers]])
        if (np.column_stack([field.decode(self.cell_ids(ends)) for field in self._fields]) != ends).any():
            raise SteeringError(f"the cell encoding of {detector.name} is too narrow for its layers and pads")

    def check(self, hits: Collection) -> None:
        """Catches another detector's hits even if their file does not name it."""
        x, y, z = hits.xyz("position")
        layers = np.rint((z - self.sensors.first) / self.sensors.step).clip(1, self.layers)
        beside = np.maximum(np.abs(x), np.abs(y)) > self._half_width + self.pad_size
        if (wrong := beside | (np.abs(z - self.sensors.at(layers)) > _TOLERANCE)).any():
            row = wrong.argmax()
            problem = (
                f"{hits.name} has a hit at ({x[row]:.1f}, {y[row]:.1f}, {z[row]:.1f}) mm, in no layer of the stack"
            )
            raise EventError(hits.events[row], f"{problem}: the file is of another detector")

    def cells_at(self, positions: np.ndarray) -> np.ndarray:
        pads = np.floor(positions[:, :2] / self.pad_size).clip(-self.reach, self.reach - 1)
        return np.column_stack([pads, np.rint((positions[:, 2] - self.sensors.first) / self.sensors.step)]).astype(int)

    def centres(self, cells: np.ndarray) -> np.ndarray:
        return np.column_stack([(cells[:, :2] + 0.5) * self.pad_size, self.sensors.at(cells[:, LAYER])])

    def cell_ids(self, cells: np.ndarray) -> np.ndarray:
        return np.bitwise_or.reduce([field.encode(cells[:, i]) for i, field in enumerate(self._fields)])

    def places(self, cells: np.ndarray, events: np.ndarray) -> np.ndarray:
        """Numbers that rise with the event, the layer, y and x."""
        side = 2 * self.reach
        return ((events * (self.layers + 1) + cells[:, LAYER]) * side + cells[:, Y] + self.reach) * side + (
            cells[:, X] + self.reach
        )

    def gather(self, cells: np.ndarray, events: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The stable order that brings equal cells together, the offsets of those runs, and theirs by event."""
        places = self.places(cells, events)
        order = np.argsort(places, kind="stable")
        starts = np.flatnonzero(np.diff(places[order], prepend=-1))
        return order, np.append(starts, len(order)), np.searchsorted(events[order][starts], np.arange(size + 1))
