"""The processor that reports on a beam test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, DataFile, Input, InputError, OutputFile, Parameter, SteeringError
from pipeline.io.flat.layout import pick
from pipeline.io.flat.text import numbers_in, read_csv
from pipeline.model.declarations import Role
from processors.detector.hits import HitProcessor
from processors.detector.pads import LAYER, PadGrid, X, Y
from processors.flow.clusters import read_members, shapes_of
from processors.testbeam.chambers import crossings_of
from processors.testbeam.classifier import BEAM_MUON, KIND
from processors.testbeam.nodes import showers_of
from processors.testbeam.variables import tracks_of

_MAP_SIDE = 8  # pads; a chip reads 8 × 8


def read_runs(path: Path) -> dict[int, tuple[float, str]]:
    """Each run's energy and particle."""
    try:
        table, delimiter = read_csv(path.read_bytes())
        run, energy, particle = (pick([key], table.column_names) for key in ("run", "energy", "particle"))
        if not (run and energy and len(table)):
            raise InputError("it must have the columns run and energy, and a row for each run")
        runs, energies = (np.array(numbers_in(table, key, delimiter).to_list(), float) for key in (run, energy))
    except InputError as error:
        raise SteeringError(f"{path}: {error}") from None
    if not ((runs % 1 == 0) & (energies > 0)).all() or len(set(runs.tolist())) < len(runs):
        raise SteeringError(f"{path} must have each run once, with an energy above 0 in GeV")
    particles = [str(name or "").strip() for name in table[particle].to_pylist()] if particle else [""] * len(runs)
    return dict(zip(map(int, runs), zip(energies.tolist(), particles, strict=True), strict=True))


class BeamReport(HitProcessor, Accumulator):
    """Writes a page on a beam test: its selection, the chambers' efficiency and multiplicity, bad pads and energies.

    With the beam's energies it fits the four formulas to every other hadron, and measures them on the rest.
    A folder beside the page has each plot as PDF, a row for each event, and a file for `ChannelMask`.
    """

    detector = "SDHCAL_prototype"  # type: ignore[assignment]
    clusters: str = Input("Cluster", "Clusters", "These clusters have been through `ShowerClassifier`.")
    idle: str = Input("CalorimeterHit", "IdleHits", "These hits lie between events.", optional=True)
    file: Path = OutputFile("beam.html", "The page goes into this file; --output sets it.", constant="output")
    runs: Path | None = DataFile(
        "runs", None, "This CSV file has the columns run, energy in GeV and, optionally, particle.", constant="runs"
    )
    reach: float = Parameter(30.0, "A layer sees a muon if it has a hit this near to the track.", unit="mm", gt=0)
    min_track_layers: int = Parameter(10, "Muons with a track of this many layers probe the chambers.", ge=5)
    noise_factor: float = Parameter(10.0, "A noisy pad fires this many times as often as is usual.", gt=1)
    false_alarms: float = Parameter(0.01, "Some good pad is called bad with at most this chance.", gt=0, lt=1)

    @property
    def _folder(self) -> Path:
        return self.file.with_name(f"{self.file.stem}_files")

    def files(self, role: Role) -> list[Path]:
        tables = [self._folder / "events.csv"] * (role == "output file" and self._folder.is_dir())
        return super().files(role) + tables

    def init(self) -> None:
        if self.file.suffix.lower() != ".html":
            raise SteeringError(f"the name {self.file} must end in .html")
        self._runs = read_runs(self.runs) if self.runs else {}
        self._grid: PadGrid | None = None

    @staticmethod
    def _counts(grid: PadGrid, cells: np.ndarray, side: int = 1, weights: np.ndarray | None = None) -> np.ndarray:
        """By layer, y and x, in squares of `side` pads."""
        shape = grid.layers, *[-(-2 * grid.reach // side)] * 2
        places = cells[:, LAYER] - 1, (cells[:, Y] + grid.reach) // side, (cells[:, X] + grid.reach) // side
        return np.bincount(np.ravel_multi_index(places, shape), weights, np.prod(shape)).reshape(shape)

    def _beam(self, batch: Batch) -> tuple[float, str]:
        if self._runs and (run := int(batch.run_numbers[0])) not in self._runs:
            raise InputError(f"{self.runs} has no row for run {run}")
        return self._runs[run] if self._runs else (0.0, "")

    def collect(self, batch: Batch) -> dict[str, Any]:
        if not len(batch):
            return {}
        clusters, (energy, particle) = batch.collection(self.clusters), self._beam(batch)
        if KIND not in (shapes := shapes_of(clusters)):
            raise InputError(f"the clusters in {self.clusters} have not been through ShowerClassifier")
        grid, showers = showers_of(self, batch, read_members(self, batch, self.clusters))
        is_probe = (shapes[KIND] == BEAM_MUON) & (shapes["track_layers"] >= self.min_track_layers)
        reach = max(self.reach / grid.pad_size, 1.5)
        cells, pads = crossings_of(showers, tracks_of(showers, grid), np.flatnonzero(is_probe), reach, grid.reach)
        levels = np.repeat(3 * np.arange(len(clusters)), np.diff(showers.offsets)) + showers.level - 1
        counts = np.bincount(levels, minlength=3 * len(clusters)).reshape(-1, 3).T
        numbers = {"run": batch.run_numbers, "event": batch.event_numbers, "entry": batch.entries}
        columns = {key: values[clusters.events] for key, values in numbers.items()}
        columns |= {"beam_energy": np.full(len(clusters), energy), "beam_particle": np.full(len(clusters), particle)}
        columns |= shapes | dict(zip(("N1", "N2", "N3"), counts, strict=True)) | {"energy": clusters["energy"]}
        idle = np.column_stack(batch.collection(self.idle).xyz("position")) if self.idle in batch else np.zeros((0, 3))
        return {
            "events": [columns | {"weight": batch.weights[clusters.events]}],
            "pad_size": [grid.pad_size],
            "muons": int(is_probe.sum()),
            "crossings": np.array([self._counts(grid, cells, _MAP_SIDE, w) for w in (None, pads > 0, pads, pads**2)]),
            "hits": self._counts(grid, showers.cells),
            "idle": self._counts(grid, grid.cells_at(idle)),
        }

    def end(self) -> Mapping[str, Any]:
        from processors.analysis.beam_page import BeamPage

        if not self.total:
            raise InputError("there are no events to report on")
        parts, grid = self.total["events"], PadGrid(self.geometry, self.total["pad_size"][0])
        events = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        page = BeamPage(self._folder, self.job.outputs, events)
        page.selection()
        page.chambers(self.total["crossings"], self.total["muons"])
        page.channels(grid, self.total["hits"], self.total["idle"], self.noise_factor, self.false_alarms)
        page.energies()
        self.job.outputs.draft(self.file).write_text(page.text(self.job.steering), encoding="utf-8")
        return page.headlines | {"file": str(self.file)}
