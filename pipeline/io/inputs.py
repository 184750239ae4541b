"""The one way to open an input."""

from collections.abc import Mapping
from contextlib import ExitStack

from pipeline.io.base import InputFile
from pipeline.io.formats import format_of, open_bytes, reading
from pipeline.io.lcio.reader import LcioFile
from pipeline.io.locations import Location
from pipeline.io.reader import EventFile


def open_input(location: Location, encodings: Mapping[str, str] | None = None) -> InputFile:
    """The reader for the input's format. `encodings` gives cell encodings by collection, in place of its own."""
    with reading(location), ExitStack() as on_failure:
        kind = format_of(file := on_failure.enter_context(open_bytes(location)))
        on_failure.pop_all()
    return (LcioFile if kind == "lcio" else EventFile)(location, file, encodings)
