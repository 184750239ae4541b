"""Removing the hits of dead or noisy channels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from pipeline import Batch, Collection, DataFile, Parameter, Port, Processor, SteeringError
from pipeline.events.offsets import filtered

CellID = Annotated[int, Field(ge=0, lt=2**64)]
Region = Annotated[dict[str, int | tuple[int, int]], Field(min_length=1)]
_CELL_ID = re.compile(r"[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}")


def read_cells(path: Path) -> list[int]:
    cells = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if text := line.partition("#")[0].strip():
            if not _CELL_ID.fullmatch(text) or (cell := int(text, 16 if "x" in text.lower() else 10)) >= 2**64:
                raise SteeringError(
                    f"{path}:{number}: expected one 64-bit cell ID, decimal or 0x..., not {text[:40]!r}"
                )
            cells.append(cell)
    return cells


class ChannelMask(Processor):
    """Removes the hits of dead or noisy channels.

    The remaining hits take over each collection's name, so the rest of the chain needs no change. The
    whole collection stays as NAMEUnmasked, and links that were made earlier point to that.
    """

    hits: list[str] = Parameter(help="These collections of calorimeter hits are masked.", min_length=1)
    cells: list[CellID] = Parameter([], "Hits with these cell IDs are removed.")
    regions: list[Region] = Parameter(
        [], "Hits in these regions are removed; each gives fields a value or a range, as {layer: 7, x: [0, 7]} does."
    )
    file: Path | None = DataFile("masks", None, "Hits are also removed if this text file has their cell ID on a line.")

    def renames(self) -> Mapping[str, str]:
        return {name: f"{name}Unmasked" for name in self.hits}

    def inputs(self) -> list[Port]:
        return [Port(name, "CalorimeterHit") for name in self.renames().values()]

    def outputs(self) -> list[Port]:
        return [Port(name, "CalorimeterHit") for name in self.hits]

    def init(self) -> None:
        if not (self.cells or self.regions or self.file):
            raise SteeringError("give `cells`, `regions` or `file`")
        self._cells = np.array(self.cells + (read_cells(self.file) if self.file else []), np.uint64)
        self._ranges = [
            {field: (span, span) if isinstance(span, int) else span for field, span in region.items()}
            for region in self.regions
        ]
        if any(first > last for region in self._ranges for first, last in region.values()):
            raise SteeringError("a range in `regions` must be [first, last], with first ≤ last")

    def process(self, batch: Batch) -> dict[str, Collection]:
        return {name: self._masked(batch.collection(whole)) for name, whole in self.renames().items()}

    def _masked(self, hits: Collection) -> Collection:
        dead = np.isin(hits["cellID"], self._cells)
        fields = {field: hits.decode(field) for field in set().union(*self._ranges) if len(hits)}
        for region in self._ranges if len(hits) else ():
            inside = [(first <= fields[field]) & (fields[field] <= last) for field, (first, last) in region.items()]
            dead |= np.all(inside, axis=0)
        kept = np.flatnonzero(~dead)
        return hits.take(kept, filtered(hits.offsets, kept))
