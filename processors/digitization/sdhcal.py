"""The semi-digital HCAL's digitiser."""

import numpy as np

from pipeline import Batch, Collection, EventError, Parameter, SteeringError
from processors.detector.description import Part
from processors.digitization import simulated
from processors.digitization.avalanches import Cells, Response
from processors.digitization.pads import DX, DY, SOURCE, TABLE_STEPS, Chambers, Pads, Plane, fire_pads, share_table
from processors.digitization.steps import avalanches_in, check_steps, read_cells
from processors.digitization.timing import smear

_PLANE_SIDE = 1024  # pads; ILD's largest chamber has 311


class Digitizer(simulated.CalorimeterDigitizer):
    """Turns the steps in the HCAL's RPCs into pads with a threshold level 1, 2 or 3 as their energy.

    The defaults are ILD's settings of SimDigital. Each pad links to the simulated hit that gave it most charge.
    """

    thresholds: tuple[float, float, float] = Parameter(
        (0.114, 6.12, 16.83), "A pad needs these charges for the levels 1, 2 and 3.", unit="pC"
    )
    efficiency: float = Parameter(0.95, "A crossing makes an avalanche with this chance.", ge=0, le=1)
    polya_mean: float = Parameter(5.55942, "An avalanche has this mean charge.", unit="pC", gt=0)
    polya_scale: float = Parameter(2.42211, "The charge's gamma distribution has this scale.", unit="pC", gt=0)
    gas_gap: float = Parameter(1.2, "Steps longer than this make more charge.", unit="mm", gt=0)
    angle_power: float = Parameter(0.65, "The charge grows as (length / gas_gap) to this power.", ge=0)
    link_steps: bool = Parameter(True, "Join the steps of one crossing.")
    centred_step: float = Parameter(1.2e-7, "A step this near the mid-plane is never joined.", unit="mm", ge=0)
    min_step_length: float = Parameter(0.001, "Steps shorter than this are dropped.", unit="mm", ge=0)
    max_off_plane: float = Parameter(0.0005, "A full crossing is centred this near the mid-plane.", unit="mm", ge=0)
    min_separation: float = Parameter(0.5, "An avalanche screens smaller ones this near.", unit="mm", ge=0)
    spread_depth: float = Parameter(0.221368, "The charge lies this far from the pads.", unit="mm", gt=0)
    pad_pitch: float = Parameter(
        10.0, "The charge is shared as if pads had this pitch; ILD's differs from its cell size.", unit="mm", gt=0
    )
    pad_gap: float = Parameter(0.408, "The dead space between pads is this wide.", unit="mm", ge=0)
    spread_range: int = Parameter(6, "Charge spreads this many pads each way.", ge=0, le=12)
    time_resolution: float | None = Parameter(
        None, "Each pad's time is smeared by a Gaussian of this width.", unit="ns", ge=0, constant="time_resolution"
    )

    def init(self) -> None:
        if not 0 < self.thresholds[0] < self.thresholds[1] < self.thresholds[2]:
            raise SteeringError(f"thresholds must be positive and rising, not {list(self.thresholds)}")
        if self.pad_gap >= self.pad_pitch:
            raise SteeringError("pad_gap must be smaller than pad_pitch")
        self.require_levels(True)
        self._hcal = self.geometry.calorimeter("hcal")
        spreading = self.spread_range, self.pad_pitch, self.pad_gap, self.spread_depth
        self._shares = share_table(self._hcal.cell_size, *spreading)
        self._plane = Plane(*(np.zeros((_PLANE_SIDE, _PLANE_SIDE + 16), kind) for kind in ("f4", "f4", "i4")))
        self._response = Response(
            self.link_steps,
            self.centred_step,
            self.min_step_length,
            self.max_off_plane,
            self.efficiency,
            self.polya_mean / self.polya_scale,
            self.polya_scale,
            self.gas_gap,
            self.angle_power,
            self.min_separation,
        )

    def process(self, batch: Batch) -> dict[str, Collection]:
        made: dict[str, Collection] = {}
        keys = batch.random_keys(*(part.sim_hits for part in self._hcal.parts))
        self.check_description(batch)
        check_steps(batch, self._hcal.parts)
        for part in self._hcal.parts:
            made |= self._digitize(batch, part, keys)
            made[part.hits] = made[part.hits].replace({}, self.record)
        return made

    def _digitize(self, batch: Batch, part: Part, keys: np.ndarray) -> dict[str, Collection]:
        hits = batch.collection(part.sim_hits)
        cells = read_cells(part, hits)
        layers = part.decode(hits, "layer")
        self._check_layers(part, hits, cells, layers)
        per_hit, avalanches = avalanches_in(batch, part, cells, self._response, keys, self._hcal.cell_size)

        x, y = part.bit_field(hits, "x"), part.bit_field(hits, "y")
        chamber = hits["cellID"] & ~(x.mask | y.mask)
        chambers = Chambers(
            hits.offsets, chamber.view(np.int64), part.decode(hits, "x"), part.decode(hits, "y"), per_hit
        )
        self._check_width(hits, chambers)
        pads = self._fire(chambers, avalanches)
        source, dx, dy = (np.ascontiguousarray(pads.cell[:, column]) for column in (SOURCE, DX, DY))
        frame = cells.frame[source]
        axes = cells.frames * self._hcal.cell_size
        columns = {
            "cellID": chamber[source] | x.encode(chambers.x[source] + dx) | y.encode(chambers.y[source] + dy),
            "energy": 1 + (pads.charge >= self.thresholds[1]).astype("f4") + (pads.charge >= self.thresholds[2]),
            "time": smear(pads.time, pads.offsets, self.time_resolution, keys),
            "type": simulated.hit_type("hcal", part, layers[source] - 1),
        }
        for i, axis in enumerate("xyz"):
            shift = dx * axes[:, 0, i][frame] + dy * axes[:, 1, i][frame]
            columns[f"position.{axis}"] = hits[f"position.{axis}"][source] + shift
        return simulated.hits_and_links(batch, part, part.hits, pads.offsets, columns, source)

    def _fire(self, chambers: Chambers, avalanches: np.ndarray) -> Pads:
        room, steps_per_mm = 4 * len(chambers.x) + 10_000, 2 * TABLE_STEPS / self._hcal.cell_size
        while True:
            offsets = np.empty(len(chambers.offsets), np.int64)
            pads = Pads(offsets, np.empty((room, 3), np.int64), np.empty(room, "f4"), np.empty(room, "f4"))
            if fire_pads(chambers, avalanches, self._shares, steps_per_mm, self.thresholds[0], self._plane, pads):
                return Pads(offsets, *(column[: offsets[-1]] for column in pads[1:]))
            room *= 4

    def _check_width(self, hits: Collection, chambers: Chambers) -> None:
        starts = hits.offsets[filled := np.flatnonzero(hits.counts)]
        for pads in (chambers.x, chambers.y):
            width = np.maximum.reduceat(pads, starts) - np.minimum.reduceat(pads, starts) + 2 * self.spread_range
            if (wide := width >= _PLANE_SIDE).any():
                problem = f"the cell IDs of {hits.name} span over {_PLANE_SIDE} pads, the limit for a chamber"
                raise EventError(filled[wide.argmax()], problem)

    def _check_layers(self, part: Part, hits: Collection, cells: Cells, layers: np.ndarray) -> None:
        """Catches another detector's file even if it does not name its detector."""
        if part.layers is None:
            return
        depth = np.sum([cells.frames[:, 2, i][cells.frame] * cells.position[:, i] for i in range(3)], axis=0)
        if (wrong := np.abs(depth - part.layers.at(layers)) > self.gas_gap).any():
            row = wrong.argmax()
            raise EventError(
                hits.events[row],
                f"layer {layers[row]} of {hits.name} lies at {depth[row]:.1f} mm, but at "
                f"{part.layers.at(layers)[row]:.1f} mm in {self.geometry.name}: the file is of another detector",
            )
