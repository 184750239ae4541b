"""The one way to open an input."""

from collections.abc import Mapping

from pipeline.io.base import InputFile
from pipeline.io.formats import format_of, open_bytes, reading
from pipeline.io.lcio.reader import LcioFile
from pipeline.io.locations import Location
from pipeline.io.reader import EventFile

_READERS: dict[str, type[InputFile]] = {"podio": EventFile, "lcio": LcioFile}


def open_input(location: Location, encodings: Mapping[str, str] | None = None) -> InputFile:
    """The reader for the input's format. `encodings` gives cell encodings by collection, in place of its own."""
    with reading(location), open_bytes(location) as file:
        reader = _READERS[format_of(file)]
    return reader(location, encodings)
