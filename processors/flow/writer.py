"""The writer of reconstructed events."""

from pathlib import Path

from pipeline import OutputFile, Parameter
from pipeline.io.event_writer import EventWriter


class PFOWriter(EventWriter):
    """Writes the PFOs and all that they point to: their clusters, hits and tracks."""

    file: Path = OutputFile("pfos.edm4hep.root", "The events go into this file; --output sets it.", constant="output")
    collections: list[str] = Parameter(["PFOs"], "Names of the collections to write; * and ? are wildcards.")
