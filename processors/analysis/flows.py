"""The processor that compares several collections of PFOs on the same events."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, Collection, Input, InputError, OutputFile, Parameter, Port, SteeringError
from pipeline.events.batch import Origin
from pipeline.events.model import OTHER_NAMES, DataType
from pipeline.events.offsets import filtered
from pipeline.io.inputs import open_input
from pipeline.model.declarations import Role
from processors.analysis.matching import Particles, shares_of
from processors.analysis.samples import generated
from processors.analysis.scene import pfo_scene
from processors.jets.vectors import four_momenta, masses, summed, visible_rows

_CSV_COLUMNS = ["entry", "type", "charge", "energy", "px", "py", "pz"]


def _particles(collection: Collection) -> Particles:
    rows = visible_rows(collection)
    columns = four_momenta(collection), np.abs(collection["PDG"]), collection["charge"]
    return Particles(filtered(collection.offsets, rows), *(column[rows] for column in columns))


def _file_of(source: str) -> tuple[Path | None, str]:
    """FILE, FILE:COLLECTION or COLLECTION."""
    path, colon, name = source.rpartition(":")
    if colon and "." in path and "." not in name:
        return Path(path).expanduser(), name
    return (Path(source).expanduser(), "PFOs") if "." in source else (None, source)


def _read_csv(path: Path) -> np.ndarray:
    from pyarrow import ArrowException, csv

    try:
        table = csv.read_csv(path, convert_options=csv.ConvertOptions(include_columns=_CSV_COLUMNS))
        rows = np.column_stack([table[name].cast("float64").to_numpy() for name in _CSV_COLUMNS])
    except ArrowException as error:
        raise SteeringError(f"{path} must have the columns {', '.join(_CSV_COLUMNS)}: {error}") from None
    if not np.isfinite(rows).all():
        raise SteeringError(f"{path} has an empty or infinite value")
    return rows[np.argsort(rows[:, 0], kind="stable")]


class FlowReport(Accumulator):
    """Compares collections of PFOs with the generator's particles and with each other, on the same events.

    It writes a page with the resolution against energy and angle, the mass, the tails, efficiencies and fakes, and
    displays of the worst events. Each plot is also a PDF with its numbers as CSV, and each table also LaTeX.
    """

    particles: str = Input("MCParticle", "MCParticles", "These simulated particles are the truth.")
    compare: dict[str, str] | None = Parameter(
        None,
        "Each label has PFOs: a collection of the input, or FILE, FILE:COLLECTION or FILE.csv with its events in their "
        "order. The others are compared to the first. Null is the input's PFOs, PandoraPFOs and PerfectPFOs.",
        min_length=1,
        constant="compare",
    )
    folder: Path = OutputFile(
        "report", "The page and its files go into this folder; --output sets it.", constant="output"
    )
    events_per_point: int = Parameter(50, "A point of a curve has at least this many events.", ge=10)
    min_energy: float = Parameter(5.0, "Events with less visible energy are left out.", unit="GeV", gt=0)
    worst: int = Parameter(5, "This many of the first PFOs' worst events get a display.", ge=0, le=50)
    replicas: int = Parameter(200, "The errors come from this many bootstrap replicas.", ge=20, le=5000)

    _found: Mapping[str, str] = {"PFOs": "PFOs"}

    @property
    def _sources(self) -> dict[str, tuple[Path | None, str]]:
        return {label: _file_of(source) for label, source in (self.compare or self._found).items()}

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self._found = {name: name for name in ("PFOs", "PandoraPFOs", "PerfectPFOs") if name in existing} or {
            "PFOs": "PFOs"
        }

    def inputs(self) -> list[Port]:
        return super().inputs() + [
            Port(name, "ReconstructedParticle") for path, name in self._sources.values() if not path
        ]

    def files(self, role: Role) -> list[Path]:
        if role == "output file":
            return [self.folder / "report.html" if self.folder.is_dir() else self.folder]
        return [path for path, _ in self._sources.values() if path] if role == "data file" else []

    def init(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise SteeringError(f"{self.folder} is a file, and the report needs a folder")
        for path in (path for path in self.files("data file") if not path.is_file()):
            raise SteeringError(f"{path} does not exist")
        self._tables = {path: _read_csv(path) for path in self.files("data file") if path.suffix.lower() == ".csv"}
        self._input: str | None = None

    def check_input(self, origin: Origin) -> None:
        if self.files("data file") and self._input not in (None, origin.name):
            raise SteeringError("PFOs from other files go with one input; join the inputs with `makaira merge`")
        self._input = origin.name

    def _from_table(self, path: Path, entries: np.ndarray) -> Batch:
        rows = self._tables[path][np.isin(self._tables[path][:, 0], entries)]
        columns = {"PDG": rows[:, 1], "charge": rows[:, 2], "energy": rows[:, 3], "momentum": rows[:, 4:]}
        offsets = np.append(np.searchsorted(rows[:, 0], entries), len(rows))
        return Batch.of({"PFOs": Collection.of("ReconstructedParticle", offsets, columns)})

    def _from_file(self, path: Path, name: str, batch: Batch) -> tuple[Batch, str]:
        with closing(open_input(path)) as file:
            name = next((each for each in (name, *OTHER_NAMES.get(name, ())) if each in file.origin.types), name)
            first, stop = batch.entries[0], batch.entries[-1] + 1
            if stop > file.entries:
                raise InputError(f"{path} has only {file.entries} events, and must have the input's")
            events = file.read(first, stop).take(batch.entries - first)
            if (events.event_numbers != batch.event_numbers).any() or (events.run_numbers != batch.run_numbers).any():
                raise InputError(
                    f"{path} has other run or event numbers than the input, and must have its events in order"
                )
            if events.collection(name).type.name != "ReconstructedParticle":
                raise InputError(f"{name} of {path} holds no ReconstructedParticles")
            _particles(events.collection(name))  # read while the file is open
            return events, name

    def _events_of(self, label: str, batch: Batch) -> tuple[Batch, str]:
        path, name = self._sources[label]
        if path is None:
            return batch, name
        return (
            (self._from_table(path, batch.entries), "PFOs")
            if path in self._tables
            else self._from_file(path, name, batch)
        )

    def collect(self, batch: Batch) -> dict[str, Any]:
        if not len(batch):
            return {}
        particles, size = batch.collection(self.particles), len(batch)
        true, truth = _particles(particles), generated(particles, batch.weights)
        sums = summed(true.vectors, particles.events[visible_rows(particles)], size)
        used = np.flatnonzero(sums[:, 3] >= self.min_energy)
        part: dict[str, Any] = {
            "weight": truth.weight,
            "cos_theta": truth.cos_theta,
            "energy": sums[:, 3],
            "mass": masses(sums),
        }
        worst = []
        for place, label in enumerate(self._sources):
            events, name = self._events_of(label, batch)
            pfos = events.collection(name)
            own = summed((found := _particles(pfos)).vectors, pfos.events, size)
            figures = {"energy": own[:, 3], "mass": masses(own)} | shares_of(true, found)
            part |= {f"{place}/{key}": values for key, values in figures.items()}
            misses = np.abs(own[used, 3] / sums[used, 3] - 1)
            for row in np.argsort(-misses, kind="stable")[: self.worst * (place == 0)]:
                event = used[row]
                title = f"{Path(batch.origin.name).name}, entry {batch.entries[event]}: "
                title += f"{own[event, 3]:.1f} GeV for {sums[event, 3]:.1f}"
                rays = true.vectors[true.offsets[event] : true.offsets[event + 1]]
                worst.append(
                    [float(misses[row]), title, pfo_scene(events.take(used[row : row + 1]), name, rays, title)]
                )
        return {name: [values[used]] for name, values in part.items()} | {
            "worst": worst,
            "labels": [list(self._sources)],
        }

    def merge(self, part: Mapping[str, Any]) -> None:
        super().merge(part)
        self.total["worst"] = sorted(self.total.get("worst", []), key=lambda each: -each[0])[: self.worst]

    def end(self) -> dict[str, Any]:
        from processors.analysis.flow_page import write_report

        worst, labels = self.total.pop("worst", []), self.total.pop("labels", [[]])
        if any(each != labels[0] for each in labels):
            raise InputError(
                "the inputs have different collections of PFOs; name those to compare with --set compare=..."
            )
        columns = {name: np.concatenate(parts) for name, parts in self.total.items()}
        if (events := len(columns.get("energy", ()))) < 2:
            raise InputError(
                f"too few events: {events} have {self.min_energy:g} GeV in the visible particles of {self.particles}"
            )
        summary = write_report(
            self.folder, self.job.outputs, labels[0], columns, worst, self.events_per_point, self.replicas
        )
        return {"events": events} | summary | {"report": str(self.folder / "report.html")}
