"""A flat table of events or PFOs."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from pipeline import Accumulator, Batch, Input, OutputFile, Parameter
from pipeline.events.offsets import owners
from processors.analysis.samples import OTHER, generated
from processors.common.export import check_suffix, write_table
from processors.detector.description import DetectorProcessor
from processors.flow.summary import KINDS, kinds_of


class FlatTable(DetectorProcessor, Accumulator):
    """Writes a row for each event or each PFO, as Parquet or CSV. Energies and momenta are in GeV.

    Every row names its event by input and entry. If there is truth, a single particle's or a dijet's is added.
    """

    pfos: str = Input("ReconstructedParticle", "PFOs", "These PFOs fill the table.")
    particles: str | None = Input(
        "MCParticle", "MCParticles", "These simulated particles, if present, give the columns of truth.", optional=True
    )
    rows: Literal["events", "pfos"] = Parameter("pfos", "The table has a row for each event, or for each PFO.")
    file: Path = OutputFile(
        "pfos.parquet", "The table goes into this .parquet or .csv file; --output sets it.", constant="output"
    )

    def init(self) -> None:
        check_suffix(self.file, ".parquet", ".csv")

    def _event_columns(self, batch: Batch) -> dict[str, np.ndarray]:
        columns = {"entry": batch.entries, "run": batch.run_numbers, "event": batch.event_numbers}
        columns = {name: values.astype(np.int64) for name, values in columns.items()}
        known = np.full((2, len(batch)), np.nan, np.float32)
        if self.particles and self.particles in batch:
            truth = generated(batch.collection(self.particles), batch.weights, self.geometry)
            known[:] = np.where(truth.species == OTHER, np.nan, [truth.energy, truth.cos_theta])
        return columns | {"weight": batch.weights, "true_energy": known[0], "true_abs_cos_theta": known[1]}

    def collect(self, batch: Batch) -> dict[str, Any]:
        pfos, columns = batch.collection(self.pfos), self._event_columns(batch)
        vectors = dict(zip(("energy", "px", "py", "pz"), (pfos.finite("energy"), *pfos.xyz("momentum")), strict=True))
        if self.rows == "pfos":
            columns = {name: values[pfos.events] for name, values in columns.items()}
            columns |= {"index": pfos.own_refs().indices, "pdg": pfos["PDG"], "charge": pfos["charge"], **vectors}
            columns["mass"] = pfos["mass"]
            columns |= {name: np.diff(pfos[f"{name}.offsets"]).astype(np.int32) for name in ("tracks", "clusters")}
        else:
            events, kinds = owners(pfos.offsets), kinds_of(pfos["PDG"], pfos["charge"])

            def total(values: np.ndarray) -> np.ndarray:
                return np.bincount(events, values, len(batch)).astype(float)

            columns |= {"pfos": pfos.counts} | {name: total(values) for name, values in vectors.items()}
            for i, kind in enumerate(name.replace(" ", "_") for name in KINDS):
                columns[kind] = total(kinds == i).astype(np.int64)
                columns[f"{kind}_energy"] = total(vectors["energy"] * (kinds == i))
        return {"input": [batch.origin.name]} | {name: [np.array(values)] for name, values in columns.items()}

    def end(self) -> dict[str, Any]:
        import pyarrow as pa

        parts = dict(self.total)
        names, of_part = np.unique(parts.pop("input"), return_inverse=True)
        of_row = np.repeat(of_part.astype(np.int32), [len(part) for part in parts["entry"]])
        columns = {"input": pa.DictionaryArray.from_arrays(of_row, names.tolist())}
        columns |= {name: pa.chunked_array(chunks) for name, chunks in parts.items()}
        write_table(columns, self.file, self.job.outputs.draft(self.file))
        return {"file": str(self.file), "rows": len(of_row)}
