"""A plain table of jets and event sums."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from pipeline import Accumulator, Batch, Input, OutputFile, Parameter, Port, SteeringError
from pipeline.io.writer import write_tree
from processors.common.export import check_suffix, write_table
from processors.jets.clustering import Y_NAMES
from processors.jets.thrust import thrust_of
from processors.jets.vectors import four_momenta, masses, summed, visible_rows

_AXES = ("px", "py", "pz")


class JetNtuple(Accumulator):
    """Writes a row for each event, as the TTree `events` or as Parquet. Energies and momenta are in GeV.

    The sums and the thrust are over all particles, those that were taken out as isolated included.
    """

    particles: str = Input("any", "PFOs", "These particles give the event's sums.", constant="pfos")
    jets: str = Input("ReconstructedParticle", "Jets", "These jets come from a JetClusterer.")
    file: Path = OutputFile(
        "jets.root", "The rows go into this .root or .parquet file; --output sets it.", constant="output"
    )
    sqrt_s: float | None = Parameter(
        None, "The collision has this energy, which adds the recoil mass.", unit="GeV", gt=0, constant="sqrt_s"
    )
    crossing_angle: float = Parameter(
        0.0,
        "The beams cross at this full angle, which gives them momentum along x.",
        unit="rad",
        ge=-1,
        le=1,
        constant="crossing_angle",
    )

    def inputs(self) -> list[Port]:
        return [*super().inputs(), Port(f"{self.jets}_y", "ParticleID")]

    def init(self) -> None:
        check_suffix(self.file, ".root", ".parquet")
        if self.crossing_angle and not self.sqrt_s:
            raise SteeringError("crossing_angle needs `sqrt_s`")

    def collect(self, batch: Batch) -> dict[str, Any]:
        source, jets = batch.collection(self.particles), batch.collection(self.jets)
        vectors, events = four_momenta(source)[rows := visible_rows(source)], source.events[rows]
        visible, (thrust, axis) = summed(vectors, events, len(batch)), thrust_of(vectors[:, :3], events, len(batch))
        beams = (self.sqrt_s or 0) * np.array(
            [np.tan(self.crossing_angle / 2), 0, 0, 1 / np.cos(self.crossing_angle / 2)]
        )
        y_values = np.zeros((len(batch), len(Y_NAMES)))
        y_values[jets.events] = batch.collection(f"{self.jets}_y")["parameters"].reshape(-1, len(Y_NAMES))
        sums = {"visible_energy": visible[:, 3], "visible_mass": masses(visible)}
        sums |= {f"missing_{name}": column for name, column in zip(_AXES, (beams - visible).T, strict=False)}
        sums |= {"recoil_mass": masses(beams - visible)} if self.sqrt_s else {}
        sums |= {
            "thrust": thrust,
            "thrust_abs_cos_theta": np.abs(axis[:, 2]),
            **dict(zip(Y_NAMES, y_values.T, strict=True)),
        }
        members = {
            "energy": jets["energy"],
            **dict(zip(_AXES, jets.xyz("momentum"), strict=True)),
            "mass": jets["mass"],
        }
        columns = {"run": batch.run_numbers, "event": batch.event_numbers.astype(np.uint64), "weight": batch.weights}
        columns |= {name: values.astype(np.float32) for name, values in sums.items()}
        columns |= {"jets": jets.counts} | {f"jet_{name}": values for name, values in members.items()}
        return {name: [np.array(values)] for name, values in columns.items()}

    def end(self) -> dict[str, Any]:
        columns: dict[str, Any] = {name: np.concatenate(parts) for name, parts in self.total.items()}
        counts, draft = columns.pop("jets"), self.job.outputs.draft(self.file)
        lists = {name: ak.unflatten(columns.pop(name), counts) for name in list(columns) if name.startswith("jet_")}
        if self.file.suffix.lower() == ".root":
            write_tree(draft, "events", columns | {"jet": ak.zip({name[4:]: own for name, own in lists.items()})})
        else:
            arrays = {name: ak.to_arrow(own, extensionarray=False) for name, own in lists.items()}
            write_table(columns | arrays, self.file, draft)
        return {
            "file": str(self.file),
            "events": len(counts),
            "jets per event": len(lists["jet_energy"].layout.content) / max(len(counts), 1),
        }
