"""The digitiser of a stack with one threshold."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pipeline import Batch, Collection, Parameter, SteeringError
from pipeline.events.collection import ENCODING
from pipeline.events.offsets import owners
from pipeline.events.random import absorb
from processors.detector.pads import LAYER, PadGrid
from processors.digitization import simulated
from processors.digitization.avalanches import TIME, Response, U, V
from processors.digitization.steps import avalanches_in, check_steps, read_cells
from processors.digitization.window import SLOT, SLOTS, Losses, check_window

Multiplicity = Annotated[float, Field(ge=1, le=4)]
# Crossings are found as the Digitizer finds them. No charge is measured, so any distribution of it will do.
_CROSSINGS = Response(
    link_steps=True,
    centred=1.2e-7,
    min_length=0.001,
    max_off_plane=0.0005,
    efficiency=1.0,
    polya_shape=1.0,
    polya_scale=1.0,
    gap=1.0,
    angle_power=0.0,
    min_separation=0.0,
)


class DigitalReadout(simulated.CalorimeterDigitizer):
    """Turns the steps in a stack's gas into pads of any size that are on or off, with 1 as their energy.

    A crossing is seen with some chance, and then fires the pads under a square around it. The chance and the square
    are such that muons, with their delta rays, show `efficiency` and `multiplicity`, as they would in a beam test.
    Each pad has the time of its first crossing and links to that one's simulated hit.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    pad_size: float = Parameter(10.0, "A pad's side has this length.", unit="mm", ge=5, le=200, constant="pad_size")
    efficiency: Annotated[float, Field(ge=0.3, le=1)] | list[Annotated[float, Field(ge=0, le=1)]] = Parameter(
        0.98, "This share of the layers sees a muon; a list has it for each layer.", constant="efficiency"
    )
    multiplicity: Multiplicity | list[Multiplicity] = Parameter(
        1.1,
        "A muon that a layer sees fires this many touching pads on average; a list has it for each layer.",
        constant="multiplicity",
    )
    delta_ray_pads: float = Parameter(
        0.09, "Delta rays add this share of pads at a size of 1 cm; it goes as 1/√size.", ge=0
    )
    delta_ray_cover: float = Parameter(0.16, "A delta ray makes up for this share of the missed muons.", ge=0, le=0.25)
    window: float = Parameter(150.0, "Crossings later than this are not read out.", unit="ns", gt=0)
    max_lost_share: float = Parameter(
        0.5, "It is an error if the window cuts a burst with more than this share of an event's crossings.", gt=0, le=1
    )

    def init(self) -> None:
        self.require_levels(True)
        self._hcal = self.geometry.calorimeter("hcal")
        self._grid, self._part = PadGrid(self.geometry, self.pad_size), self.parts[0]
        efficiency, multiplicity = self._by_layer("efficiency"), self._by_layer("multiplicity")
        chances = (1 - (1 - efficiency) / (1 - self.delta_ray_cover)).clip(0)
        self._response = _CROSSINGS._replace(efficiency=float(chances.max()))
        self._kept = chances / max(chances.max(), 1e-9)  # of the crossings that the best layer would see
        least = 1 + self.delta_ray_pads * np.sqrt(10 / self.pad_size)
        if multiplicity.mean().round(6) < round(least, 2):
            raise SteeringError(f"multiplicity must be at least {least:.2f}, which delta rays alone give these pads")
        # A square of side s covers (1 + s / pad_size)² pads on average.
        self._half_sides = self.pad_size * (np.sqrt((multiplicity / least).clip(1)) - 1) / 2

    def _by_layer(self, key: str) -> np.ndarray:
        if isinstance(values := getattr(self, key), list) and len(values) != self._grid.layers:
            raise SteeringError(f"{key} has {len(values)} values for {self._grid.layers} layers")
        return np.full(self._grid.layers, values, float)

    def _survive(self, points: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Which crossings a layer sees that is worse than the best. `keys` has that of each one's event."""
        for axis in points.T:
            absorb(keys, np.arange(len(keys) + 1), np.ascontiguousarray(axis).view(np.uint64))
        return keys / 2.0**64 <= self._kept[self._grid.cells_at(points)[:, LAYER] - 1]

    def _fire(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells under each point's square, and the point of each."""
        reach = self._half_sides[self._grid.cells_at(points)[:, LAYER] - 1, None] * np.array([1, 1, 0])
        low, high = self._grid.cells_at(points - reach), self._grid.cells_at(points + reach)
        corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
        wide, tall = (high > low).T[:2]
        point, corner = np.nonzero(np.column_stack([np.ones(len(points), bool), wide, tall, wide & tall]))
        return low[point] + corners[corner], point

    def _check_window(self, events: np.ndarray, times: np.ndarray, size: int) -> None:
        """Each crossing stands for the nominal energy of a hit."""
        losses, late, energy = Losses.none(size), times >= self.window, self._hcal.mip_energy
        losses.total[:], losses.hits[:] = energy * np.bincount(events, minlength=size), np.bincount(events, late, size)
        np.add.at(losses.slots, (events[late], (times[late] // SLOT % SLOTS).astype(int)), energy)
        check_window(losses, self.max_lost_share, f"window of {self.window:g} ns", is_front=True)

    def process(self, batch: Batch) -> dict[str, Collection]:
        part, grid, hits = self._part, self._grid, batch.collection(self._part.sim_hits)
        check_steps(batch, [part])
        cells = read_cells(part, hits)
        grid.check(hits)
        self.check_description(batch)
        keys = batch.random_keys(part.sim_hits)
        per_hit, avalanches = avalanches_in(batch, part, cells, self._response, keys, self._hcal.cell_size)
        seen = np.flatnonzero(avalanches[:, TIME] < self.window)
        self._check_window(owners(per_hit[hits.offsets]), avalanches[:, TIME], len(batch))
        sources, times = owners(per_hit)[seen], avalanches[seen, TIME]
        points = cells.position[sources].astype(float)
        points[:, :2] += avalanches[:, U : V + 1][seen]
        if self._kept.min() < 1:
            kept = self._survive(points, keys[hits.events[sources]])
            sources, times, points = sources[kept], times[kept], points[kept]
        fired, point = self._fire(points)
        order, starts, offsets = grid.gather(fired, hits.events[sources[point]], len(batch))
        times, pad = times[point[order]], owners(starts)
        earliest = np.flatnonzero(times == np.minimum.reduceat(times, starts[:-1])[pad])
        earliest = earliest[np.diff(pad[earliest], prepend=-1) > 0]
        pads = fired[order[earliest]]
        columns = {
            "cellID": grid.cell_ids(pads),
            "position": grid.centres(pads),
            "energy": np.ones(len(pads)),
            "time": times[earliest],
            "type": simulated.hit_type("hcal", part, pads[:, LAYER] - 1),
        }
        made = simulated.hits_and_links(batch, part, part.hits, offsets, columns, sources[point[order[earliest]]])
        return made | {part.hits: made[part.hits].replace({}, self.record | {ENCODING: [part.encoding]})}
