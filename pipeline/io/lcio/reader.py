"""Batches of events from an LCIO file."""

import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.batch import HEADER, Batch
from pipeline.events.collection import ENCODING, Collection
from pipeline.events.store import Origin, Parameters, Store
from pipeline.io.base import InputFile
from pipeline.io.formats import Bytes, fingerprint
from pipeline.io.lcio.catalogue import catalogue_of, metadata_of
from pipeline.io.lcio.conversion import Converter
from pipeline.io.lcio.events import Stored, StoredEvents, read_head
from pipeline.io.lcio.layouts import LAYOUTS, SUBSET_BIT
from pipeline.io.lcio.records import Cursor, Record, blocks_of, records_of, stored_bytes, unpacked
from pipeline.io.locations import Location

_SUBSET_SUFFIX = "_References"  # of a type's name in an event's header
_INDEX_RECORDS = (b"LCIORandomAccess", b"LCIOIndex")
_WEIGHT = "_weight"


class _Header(NamedTuple):
    run: int
    number: int
    time: int
    detector: str
    rest: Cursor  # at its parameters


def _cursor(record: Record, stored: bytes, block: bytes) -> Cursor:
    data = unpacked(record, stored)
    if block not in (blocks := blocks_of(data, 0, len(data))):
        raise InputError(f"it is damaged: the record at byte {record.start} has no block {block.decode()}")
    return Cursor(data, blocks[block])


def _run(cursor: Cursor) -> Parameters:
    own = {"runNumber": np.array([cursor.integer()], np.int32), "detectorName": [cursor.text()]}
    return own | {"description": [cursor.text()], "activeSubdetectors": cursor.texts()} | cursor.parameters()


class LcioFile(InputFile):
    """A collection that some events lack is empty in those."""

    def __init__(self, path: Location, file: Bytes, encodings: Mapping[str, str] | None = None) -> None:
        super().__init__(path, encodings)
        self._events: list[tuple[Record, Record]] = []  # each one's header, and its collections
        self._firsts: dict[str, tuple[str, int]] = {}  # each collection's type, and the first entry that has it
        self._listing, self._version = b"", (0, 0)
        with self._reading(), ExitStack() as on_failure:
            self._file: Bytes | None = file
            on_failure.callback(file.close)
            self.uuid, (runs, detector, notes) = fingerprint(file), self._scan(file)
            self.entries, self._stored = len(self._events), self._first_sights(file)
            self._catalogue = catalogue_of(self._stored) if self.entries else {}
            given = {f"{name}__{ENCODING}": [encoding] for name, encoding in self._encodings.items()}
            metadata = metadata_of(self._stored) | ({"detectorName": [detector]} if detector else {}) | given
            types = {name: entry.type for name, entry in self._catalogue.items()}
            self.origin = Origin(str(path), types, metadata, tuple(runs), notes=tuple(notes))
            on_failure.pop_all()

    def _header(self, record: Record, stored: bytes, entry: int) -> _Header:
        cursor = _cursor(record, stored, b"EventHeader")
        header = _Header(cursor.integer(), cursor.integer(), cursor.integer(8), cursor.text(), cursor)
        if not cursor.skips(self._listing):
            start = cursor.position
            for name, kind in (
                (cursor.text(), cursor.text().removesuffix(_SUBSET_SUFFIX)) for _ in range(cursor.count())
            ):
                if kind not in LAYOUTS:
                    raise InputError(f"the collection {name} has the type {kind[:60]!r}, which LCIO does not have")
                if self._firsts.setdefault(name, (kind, entry))[0] != kind:
                    raise InputError(f"the collection {name} changes its type to {kind} in entry {entry}")
            self._listing, self._version = cursor.since(start), cursor.version
        return header

    def _scan(self, file: Bytes) -> tuple[list[Parameters], str, list[str]]:
        runs, detector, header, others = [], "", None, set()
        for record in records_of(file, file.seek(0, io.SEEK_END)):
            if (record.name == b"LCEvent") != (header is not None):
                raise InputError(f"it is damaged: entry {len(self._events)} lacks its header or its collections")
            if header:
                self._events.append((header, record))
                header = None
            elif record.name == b"LCEventHeader":
                header, named = record, self._header(record, stored_bytes(file, record), len(self._events)).detector
                detector = detector or named
            elif record.name == b"LCRunHeader":
                runs.append(_run(_cursor(record, stored_bytes(file, record), b"RunHeader")))
            elif record.name not in _INDEX_RECORDS:
                others.add(record.name.decode(errors="replace"))
        if header:
            raise InputError(f"it is cut off, after the header of entry {len(self._events)}")
        return (
            runs,
            detector,
            [f"its records called {name!r} are none of LCIO's, and are not read" for name in sorted(others)],
        )

    def _first_sights(self, file: Bytes) -> dict[str, Stored]:
        found, current = {}, -1
        for name, (kind, entry) in self._firsts.items():
            if entry != current:
                record, current = self._events[entry][1], entry
                data = unpacked(record, stored_bytes(file, record))
                blocks = blocks_of(data, 0, len(data))
            if name.encode() not in blocks:
                raise InputError(f"it is damaged: entry {entry} lists the collection {name}, but does not hold it")
            head = read_head(data, blocks[name.encode()], kind)
            found[name] = Stored(kind, head.form.has(SUBSET_BIT), head.parameters or {}, head.raw_parameters)
        return found

    def format(self) -> list[str]:
        return [f"LCIO {self._version[0]}.{self._version[1]}"] * bool(self.entries)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def sizes(self, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """An event is compressed as a whole, so all of it counts."""
        return np.arange(self.entries + 1.0), np.cumsum([0.0, *(record.size for _, record in self._events)])

    def totals(self, names: Sequence[str]) -> dict[str, tuple[int, float | None]]:
        objects, cuts = dict.fromkeys(names, 0), self.cut(names, 0, self.entries, 30_000_000) if names else []
        for start, stop in pairwise(cuts):
            batch = self.read(start, stop)
            objects = {name: count + len(batch.stored(name)) for name, count in objects.items()}
        return {name: (count, None) for name, count in objects.items()}

    def read(self, start: int, stop: int) -> Batch:
        assert self._file, "it is closed"
        with self._reading():
            loaded = [
                [(record, stored_bytes(self._file, record)) for record in pair] for pair in self._events[start:stop]
            ]
            headers = [self._header(*header, entry) for entry, (header, _) in enumerate(loaded, start)]
            own = [header.rest.parameters() for header in headers]
        events = StoredEvents([collections for _, collections in loaded], self._stored)
        converter = Converter(events, self._catalogue, self.origin, self._reading)

        @cache
        def parameters() -> list[dict[str, Any]]:
            """With those of a collection, where they differ from the ones in the metadata."""
            with self._reading():
                for name in self._stored:
                    for frame, head in zip(own, events.heads(name), strict=True):
                        frame |= {
                            f"{name}__{key}": values for key, values in ((head and head.parameters) or {}).items()
                        }
            return own

        def fetch(name: str) -> Collection:
            return _event_headers(headers, own) if name == HEADER else converter.collection(name)

        return Batch(Store(self.origin.types, fetch, parameters), np.arange(start, stop), self.origin)


def _event_headers(headers: Sequence[_Header], parameters: Sequence[Parameters]) -> Collection:
    numbers = np.array([header[:3] for header in headers], np.int64).reshape(-1, 3)
    # As in LCIO, a weight that is missing or 0 is 1.
    weights = [float(next(iter(frame.get(_WEIGHT, ())), 0)) or 1.0 for frame in parameters]
    columns = dict(zip(("runNumber", "eventNumber", "timeStamp"), numbers.T, strict=True)) | {"weight": weights}
    return Collection.of(HEADER, np.arange(len(headers) + 1), columns)
