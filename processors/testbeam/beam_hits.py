"""The hits that a test beam recorded."""

from collections.abc import Mapping

import numpy as np

from pipeline import Batch, Collection, EventError, InputError, Output, Parameter, Port, SteeringError
from pipeline.events.cellid import parse_encoding
from pipeline.events.collection import ENCODING
from pipeline.events.model import DataType
from pipeline.events.offsets import filtered, owners
from pipeline.io.flat.layout import Names, pick
from pipeline.io.flat.reader import IN_TIME
from processors.detector.description import DetectorProcessor
from processors.detector.pads import LAYER, PadGrid
from processors.digitization.simulated import hit_type

type Codes = tuple[float, float, float]
_SURE = 5.0  # standard deviations
_OFF_CENTRE = 0.3  # of a pad or a layer; a position further from its centre is in doubt


class BeamHits(DetectorProcessor):
    """Makes a stack's hits from the columns of a table, or from LCIO's hits with the fields I, J and K or K-1.

    Each column is given by its name, or by a list of which the first that exists is taken, in any case of letters.
    A pad that an event has twice keeps its highest level.
    """

    detector = "SDHCAL_prototype"  # type: ignore[assignment]
    recorded: Names = Parameter(
        ["HCALEndcap", "HCALBarrel", "SDHCAL_HIT"], "These hits are read, if the input has them.", constant="hits"
    )
    i: Names = Parameter(["I"], "This column numbers the pads along x.", constant="i")
    j: Names = Parameter(["J"], "This column numbers the pads along y.", constant="j")
    k: Names = Parameter(["K", "layer"], "This column numbers the layers.", constant="k")
    x: Names = Parameter(["x"], "Without `i`, `j` and `k`, this column has the pads' x.", constant="x")
    y: Names = Parameter(["y"], "This column has their y.", constant="y")
    z: Names = Parameter(["z"], "This column has their z.", constant="z")
    threshold: Names = Parameter(
        ["threshold"], "This column has the thresholds' codes; null is a readout with one.", constant="threshold"
    )
    time: Names = Parameter(["time"], "This column has the times, if it exists.", constant="time")
    first: tuple[int, int, int] = Parameter((1, 1, 1), "I, J and K count from these numbers.", constant="first")
    origin: tuple[float, float, float] | None = Parameter(
        None, "The first pad of the first layer has this x, y and z; null is the description's.", unit="mm"
    )
    codes: Codes | None = Parameter(
        None,
        "These codes mean the first, second and third threshold; null is 1, 2, 3 or `usual_codes`.",
        constant="codes",
    )
    usual_codes: dict[str, Codes] = Parameter({}, "Unless `codes` is given, a column of one of these names has these.")
    tick: float = Parameter(1.0, "The times are in this unit.", unit="ns", gt=0)
    idle: str = Output("CalorimeterHit", "IdleHits", "This gets the hits that a stream has between its events.")

    def init(self) -> None:
        if len(set(self.codes or (1, 2, 3))) < 3:
            raise SteeringError("the three codes must differ")
        hcal = self.geometry.calorimeter("hcal")
        self._grid, self._part = PadGrid(self.geometry, hcal.cell_size), hcal.parts[0]
        self._names: dict[str, str] = {}

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        if recorded := pick(self.recorded, existing):
            self._names = {"recorded": recorded}
            return
        found = {key: pick(getattr(self, key), existing) for key in (*"ijkxyz", "threshold", "time")}
        keys = [
            *("ijk" if any(map(found.get, "ij")) or not found["x"] else "xyz"),
            *["threshold"] * bool(self.threshold),
        ]
        if existing and (missing := [key for key in keys if not found[key]]):
            raise SteeringError(
                f"the input has neither the hits {' or '.join(self.recorded)} nor a column for `{missing[0]}`; give "
                f"--set hits=NAME or --set {missing[0]}=NAME. It has {', '.join(existing)[:500]}"
            )
        found |= {IN_TIME: pick([IN_TIME], existing)}
        self._names = {key: name for key in (*keys, "time", IN_TIME) if (name := found[key])}

    def inputs(self) -> list[Port]:
        return [Port(name, "CalorimeterHit" if key == "recorded" else "any") for key, name in self._names.items()]

    def outputs(self) -> list[Port]:
        return [*super().outputs(), Port(self._part.hits, "CalorimeterHit")]

    def _columns(self, batch: Batch) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if name := self._names.get("recorded"):
            hits = batch.collection(name)
            from_zero = "K-1" in parse_encoding(hits.encoding or "K:1")
            layers = hits.decode("K-1") + 1 if from_zero else hits.decode("K")
            columns = {"k": layers, "time": hits.finite("time")}
            for key, lowest in zip("ij", self.first, strict=False):
                # The collaboration's digitiser spreads charge to a pad beyond the edge, which counts as the edge's.
                pads = hits.decode(key.upper())
                columns[key] = pads + (pads == lowest - 1) - (pads == lowest + 2 * self._grid.reach)
            return hits.offsets, columns | ({"threshold": hits.finite("energy")} if self.threshold else {})
        found = {key: batch.collection(name) for key, name in self._names.items()}
        first = next(iter(found.values()), Collection.of("double", np.zeros(len(batch) + 1), {}))
        for column in found.values():
            if (differs := column.counts != first.counts).any():
                raise EventError(differs.argmax(), f"the columns {first.name} and {column.name} differ in length")
        return first.offsets, {key: column.finite("value") for key, column in found.items()}

    def _cells(self, columns: Mapping[str, np.ndarray], events: np.ndarray) -> np.ndarray:
        grid, keys = self._grid, "xyz" if "x" in columns else "ijk"
        corner, sizes = np.array([-grid.reach, -grid.reach, 1]), np.array([2 * grid.reach, 2 * grid.reach, grid.layers])
        given = np.column_stack([columns.get(key, events) for key in keys])
        if keys == "xyz":
            steps = [grid.pad_size, grid.pad_size, grid.sensors.step]
            counted, remedy = (given - (self.origin or grid.centres(corner[None]))) / steps, f"{self.name}.origin"
        else:
            counted, remedy = given - self.first, "first"
        whole = np.rint(counted)
        if (wrong := (whole < 0) | (whole >= sizes) | (np.abs(counted - whole) > _OFF_CENTRE)).any():
            row, axis = np.argwhere(wrong)[0]
            problem = f"{keys[axis]} = {given[row, axis]:g} is none of the {sizes[axis]} of {self.geometry.name}"
            raise EventError(events[row], f"{problem}; see `{remedy}` and `detector`")
        return whole.astype(int) + corner

    def _levels(self, found: np.ndarray, events: np.ndarray) -> np.ndarray:
        codes = self.codes or self.usual_codes.get(self._names.get("threshold", ""), (1, 2, 3))
        levels, named = (found[:, None] == codes) @ [1, 2, 3], ", ".join(f"{code:g}" for code in codes)
        if not levels.all():
            row = levels.argmin()
            raise EventError(events[row], f"the threshold's code {found[row]:g} is none of `codes`: {named}")
        counts = np.bincount(levels, minlength=4)[1:]
        if counts.max() - counts[0] > _SURE * np.sqrt(counts.sum()):
            shares = ", ".join(f"{count / counts.sum():.0%}" for count in counts)
            likely = ", ".join(f"{codes[level]:g}" for level in np.argsort(-counts))
            raise InputError(
                f"the codes {named} have {shares} of the hits, but most hits pass only the first threshold. "
                f"The codes seem to be swapped: give --set 'codes=[{likely}]'"
            )
        return levels

    def process(self, batch: Batch) -> dict[str, Collection]:
        offsets, columns = self._columns(batch)
        events = owners(offsets)
        cells, ones = self._cells(columns, events), np.ones(len(events))
        levels = self._levels(columns["threshold"], events) if "threshold" in columns else ones
        in_time, times = columns.get(IN_TIME, ones) > 0, columns.get("time", ones)
        rows = np.flatnonzero(in_time)
        order, starts, pad_offsets = self._grid.gather(cells[rows], events[rows], len(batch))
        rows, earliest = rows[order], np.full(len(batch), np.inf)
        np.minimum.at(earliest, events[rows], times[rows])
        pads, idle = rows[starts[:-1]], np.flatnonzero(~in_time)
        delays = self.tick * (np.minimum.reduceat(times[rows], starts[:-1]) - earliest[events[pads]])
        return {
            self._part.hits: self._hits(
                pad_offsets, cells[pads], np.maximum.reduceat(levels[rows], starts[:-1]), delays
            ),
            self.idle: self._hits(filtered(offsets, idle), cells[idle], levels[idle], np.zeros(len(idle))),
        }

    def _hits(self, offsets: np.ndarray, cells: np.ndarray, levels: np.ndarray, times: np.ndarray) -> Collection:
        grid, part = self._grid, self._part
        columns = {"cellID": grid.cell_ids(cells), "position": grid.centres(cells), "energy": levels, "time": times}
        columns["type"] = hit_type("hcal", part, cells[:, LAYER] - 1)
        return Collection.of("CalorimeterHit", offsets, columns, {ENCODING: [part.encoding]})
