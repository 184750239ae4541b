"""The writer of reconstructed events."""

from collections.abc import Iterable
from pathlib import Path

from pipeline import OutputFile, Parameter
from pipeline.io.event_writer import EventWriter


class PFOWriter(EventWriter):
    """Writes the PFOs and all that they point to: their clusters, hits and tracks. Pandora's stay beside them."""

    file: Path = OutputFile("pfos.edm4hep.root", "The events go into this file; --output sets it.", constant="output")
    collections: list[str] = Parameter(["PFOs"], "Names of the collections to write; * and ? are wildcards.")
    beside: list[str] = Parameter(["PandoraPFOs"], "These collections are written too, where the input has them.")

    def selection(self, names: Iterable[str]) -> set[str]:
        names = set(names)
        return super().selection(names) | names.intersection(self.beside)
