"""Batches of events from a podio file. A column is read when something first uses it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.batch import Batch
from pipeline.events.collection import ENCODING
from pipeline.events.model import DataType, collection_id
from pipeline.events.store import Origin, Parameters, Store
from pipeline.io import metadata
from pipeline.io.base import InputFile
from pipeline.io.catalogue import Catalogue
from pipeline.io.formats import Bytes, open_bytes
from pipeline.io.locations import Location
from pipeline.io.placement import Placement, declares, item_type
from pipeline.io.retired import retired_parameters
from pipeline.io.storage import Storage
from pipeline.io.stored import StoredCollection
from pipeline.io.tables import RootFile

_ENTRIES_AT_ONCE = 1000
_EVENT_STORE_MAPS = ("evt_metadata", "run_metadata", "col_metadata")
_PARAMETER_FIELD = re.compile(rf"GP\w+(Keys|Values)|{metadata.OLD_PARAMETERS}")


class EventFile(InputFile):
    def __init__(self, path: Location, content: Bytes, encodings: Mapping[str, str] | None = None) -> None:
        super().__init__(path, encodings)
        self.placements: dict[str, Placement] = {}
        self.names: dict[int, str] = {}  # by the file's collection IDs
        self._targets: dict[DataType, frozenset[str]] = {}
        self._has_parameters: bool | None = None
        with self._reading(), ExitStack() as on_failure:
            on_failure.callback(content.close)
            self._root = RootFile(content)
            self.uuid, self._tables = self._root.uuid, self._root.tables
            categories = self._categories()
            notes = self._catalogue() if "events" in categories else []
            self.origin = self._origin(categories, notes)
            self._closing: ExitStack | None = on_failure.pop_all()
        self.new_ids = {old: collection_id(name) for old, name in self.names.items() if old != collection_id(name)}

    def _categories(self) -> list[str]:
        classes = self._root.classes
        if "ROOT::Experimental::RNTuple" in classes.values():
            raise InputError(
                "it holds RNTuples in the format from before ROOT 6.34, which neither uproot nor a later ROOT reads; "
                "convert it to a TTree with `podio-ttree-to-rntuple -r FILE NEW`, in the Key4hep release that wrote it"
            )
        if metadata.METADATA not in classes:
            events = self._root.storage("events") if "events" in self._tables else None
            if events is None or not any(re.fullmatch(r"\w+::\w+Data", item_type(events, f)) for f in events.fields):
                found = ", ".join(list(classes)[:8]) or "nothing"
                raise InputError(f"this is not a podio file, or was never closed: it holds {found}")
        return list(self._tables)

    def _catalogue(self) -> list[str]:
        self.storage = self._root.storage("events")
        self.entries = self.storage.entries
        catalogue = Catalogue(self.storage, table := metadata.read_type_table(self._tables))
        self.placements, self.names = catalogue.placements, catalogue.names
        unlisted = ["it has no podio metadata, so it is a skim or was never closed"] if not table else []
        return (unlisted if self.placements else []) + catalogue.notes

    def _origin(self, categories: list[str], notes: list[str]) -> Origin:
        frames: dict[str, list[Parameters]] = {}
        if any(name in categories for name in _EVENT_STORE_MAPS):
            notes.append("uproot cannot read the parameters and cell encodings of podio's old event store")
        else:
            for category in (name for name in categories if name not in ("events", metadata.METADATA)):
                fields = self._root.storage(category).fields
                if any(map(_PARAMETER_FIELD.fullmatch, fields)):
                    frames[category] = metadata.read_parameters(self._tables[category])
                if not all(map(_PARAMETER_FIELD.fullmatch, fields)):
                    notes.append(f"of '{category}', only podio's parameters are read and copied")
        types = {name: place.kind for name, place in self.placements.items()}
        given = {f"{name}__{ENCODING}": [encoding] for name, encoding in self._encodings.items()}
        models = metadata.read_models(self._tables) if any(kind.recipe for kind in types.values()) else {}
        return Origin(
            str(self.path),
            types,
            metadata.joined_metadata(frames.pop("metadata", []), types, given),
            tuple(frames.pop("runs", [])),
            frames,
            {name: definition for name, definition in models.items() if name != "edm4hep"},
            {name: list(place.retired) for name, place in self.placements.items() if place.retired},
            tuple(notes),
        )

    def versions(self) -> dict[str, str]:
        with self._reading():
            return metadata.read_versions(self._tables)

    def format(self) -> list[str]:
        container = [type(self.storage).__name__.removesuffix("Storage")] if self.placements else []
        return container + [f"{name} {number}" for name, number in self.versions().items()]

    def targets(self, kind: DataType) -> frozenset[str]:
        """The collections that objects of this type may point into."""
        if kind not in self._targets:
            self._targets[kind] = kind.targets_among(self.origin.types)
        return self._targets[kind]

    def close(self) -> None:
        if self._closing:
            self._closing.close()
            self._closing = None

    @contextmanager
    def _open_storage(self) -> Iterator[Storage]:
        """A lazy array that a processor has kept may be read after the job has moved on to another file."""
        if self._closing is None:
            with closing(EventFile(self.path, open_bytes(self.path), self._encodings)) as again, again._reading():
                yield again.storage
        else:
            with self._reading():
                yield self.storage

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        with self._open_storage() as storage:
            return storage.counts(field, start, stop)

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        with self._open_storage() as storage:
            return storage.values(field, leaf, start, stop)

    def declares(self, field: str, path: str) -> bool:
        with self._open_storage() as storage:
            return declares(storage, field, path)

    def sizes(self, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        fields = {field for name in names if name in self.placements for field in self.placements[name].fields}
        with self._reading():
            return self.storage.sizes(sorted(fields))

    def totals(self, names: Sequence[str]) -> dict[str, tuple[int, float | None]]:
        spans = list(pairwise([*range(0, self.entries, _ENTRIES_AT_ONCE), self.entries]))
        objects = (sum(int(self.counts(self.placements[name].main, *span).sum()) for span in spans) for name in names)
        return {name: (count, self.sizes([name])[1][-1]) for name, count in zip(names, objects, strict=True)}

    def _parameters(self, start: int, stop: int) -> Sequence[Parameters]:
        with self._reading():
            if self._has_parameters is None:
                keys = (field for field in self.storage.fields if re.fullmatch(r"GP\w+Keys", field))
                is_old = metadata.OLD_PARAMETERS in self.storage.fields
                self._has_parameters = is_old or any(map(self.storage.has_strings, keys))
            own = metadata.read_parameters(self._tables["events"], start, stop) if self._has_parameters else ()
        if not (retired := [name for name, place in self.placements.items() if place.retired]):
            return own
        frames = [dict(frame) for frame in own or [{}] * (stop - start)]
        for name in retired:
            for event, parameters in retired_parameters(self, name, start, stop):
                frames[event] |= parameters
        return frames

    def read(self, start: int, stop: int) -> Batch:
        store = Store(
            self.origin.types,
            lambda name: StoredCollection(self, name, start, stop).collection(),
            lambda: self._parameters(start, stop),
        )
        return Batch(store, np.arange(start, stop), self.origin)
