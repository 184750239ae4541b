"""The one way to open an input."""

from collections.abc import Mapping
from contextlib import ExitStack, closing

import uproot

from pipeline.base.errors import InputError
from pipeline.io.base import InputFile
from pipeline.io.flat.layout import TableLayout
from pipeline.io.flat.reader import TableFile
from pipeline.io.formats import format_of, open_bytes, reading
from pipeline.io.lcio.reader import LcioFile
from pipeline.io.locations import Location
from pipeline.io.reader import EventFile


def _is_podio(location: Location) -> bool:
    with closing(open_bytes(location)) as file:  # one of its own, as uproot closes what it is given
        return "podio_metadata" in uproot.ReadOnlyFile(file, use_threads=False).root_directory


def open_input(
    location: Location, encodings: Mapping[str, str] | None = None, table: TableLayout | None = None
) -> InputFile:
    """The reader for the input's format.

    `encodings` gives cell encodings by collection, in place of its own. Only with `table` are plain tables read.
    """
    with reading(location), ExitStack() as on_failure:
        on_failure.callback((file := open_bytes(location)).close)
        kind = format_of(file, location.name)
        if kind in ("parquet", "csv") and not table:
            raise InputError("it is a plain table, which only a steering with `table` reads, such as sdhcal-beam")
        if kind == "lcio" or (kind == "root" and table and _is_podio(location)):
            table = None
        on_failure.pop_all()
    if table:
        return TableFile(location, file, kind, table)
    return (LcioFile if kind == "lcio" else EventFile)(location, file, encodings)
