"""A podio RNTuple file, written with uproot."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import awkward as ak
import numpy as np
import uproot
from awkward.contents import Content, RecordArray
from uproot.writing import _cascadentuple

from pipeline.base.errors import MakairaError
from pipeline.events.collection import Collection
from pipeline.events.model import DataType, collection_id, podio_definition
from pipeline.events.store import Parameters
from pipeline.io.checksums import SealedPage, seal_pages
from pipeline.io.layouts import collection_fields, lists, nested, parameter_fields, record

PODIO_VERSION, EDM4HEP_VERSION = (1, 7, 0), (1, 0, 0)


@contextmanager
def _uproot_hooks() -> Iterator[None]:
    """uproot has no public way to give a record its C++ type name, which podio needs, or a page its checksum."""
    cpp_typename, page = _cascadentuple._cpp_typename, _cascadentuple.NTuple_PageDescription

    def typename(form: Any, *args: Any, **kwargs: Any) -> Any:
        return form.parameter("__record__") or cpp_typename(form, *args, **kwargs)

    _cascadentuple._cpp_typename, _cascadentuple.NTuple_PageDescription = typename, SealedPage
    try:
        yield
    finally:
        _cascadentuple._cpp_typename, _cascadentuple.NTuple_PageDescription = cpp_typename, page


def _create(handle: Any, **options: Any) -> Any:
    # uproot's default UUID is made of the time and the network card's address, which containers share.
    return uproot.recreate(handle, uuid_function=uuid4, **options)


def _type_table(types: Mapping[str, DataType]) -> Content:
    kinds = list(types.values())
    columns = {
        "collectionID": nested([collection_id(name) for name in types], 0, np.uint32),
        "dataType": nested([kind.podio_name for kind in kinds], 0, None),
        "isSubset": nested([kind.is_subset for kind in kinds], 0, bool),
        "schemaVersion": nested([kind.schema_version for kind in kinds], 0, np.uint32),
        "name": nested(list(types), 0, None),
        "storageType": nested([f"std::vector<{kind.struct_name}>" for kind in kinds], 0, None),
    }
    return lists(np.array([0, len(types)]), record("podio::root_utils::CollectionWriteInfo", columns))


def write_histograms(path: Path, histograms: Mapping[str, Any]) -> None:
    """A ROOT file. A slash in a name makes a folder."""
    with path.open("w+b") as handle, _create(handle) as file:
        for name, histogram in histograms.items():
            file[name] = histogram


def write_tree(path: Path, name: str, columns: Mapping[str, Any]) -> None:
    """A plain TTree. A column of lists of records gives a branch NAME_FIELD for each field, and their count nNAME."""
    with path.open("w+b") as handle, _create(handle) as file:
        types = {
            key: values.dtype if isinstance(values, np.ndarray) else values.type.content
            for key, values in columns.items()
        }
        tree = file.mktree(name, types)
        if len(next(iter(columns.values()))):
            tree.extend(columns)


class PodioFile:
    """`append` events at least once, even if there are none, and then `close`."""

    def __init__(self, path: Path, compression_level: int = 1) -> None:
        self._handle = path.open("w+b")
        self._file = _create(self._handle, compression=uproot.ZSTD(compression_level))
        self._ntuples: dict[str, Any] = {}
        self._types: dict[str, DataType] | None = None

    def _extend(self, category: str, fields: Mapping[str, Content], entries: int) -> None:
        layout = RecordArray(list(fields.values()), list(fields), entries)
        with _uproot_hooks():
            if category not in self._ntuples:
                self._ntuples[category] = self._file.mkrntuple(category, layout.form)
                seal_pages(self._ntuples[category])
            if entries:  # ROOT rejects an RNTuple with an empty cluster
                self._ntuples[category].extend(ak.Array(layout))

    def append(self, collections: Mapping[str, Collection], parameters: Sequence[Parameters]) -> None:
        """`parameters` has an entry for each event."""
        types = {name: collections[name].type for name in sorted(collections, key=str.lower)}
        if self._types is not None and types != self._types:
            changed = sorted({name for name, _ in types.items() ^ self._types.items()})
            raise MakairaError(f"all events of a file need the same collections, but {', '.join(changed)} differ")
        self._types = types
        fields: dict[str, Content] = {}
        for name in types:
            fields |= collection_fields(name, collections[name])
        self._extend("events", fields | parameter_fields(parameters), len(parameters))

    def close(self, frames: Mapping[str, Sequence[Parameters]], models: Mapping[str, str] | None = None) -> None:
        """`frames` holds the other categories, such as `runs`; `models` the JSON of data models but EDM4hep."""
        models = {"edm4hep": podio_definition(), **(models or {})}
        frames = {category: entries for category, entries in frames.items() if entries}
        for category, entries in frames.items():
            self._extend(category, parameter_fields(entries), len(entries))
        definition = RecordArray([nested(list(part), 0, None) for part in (models, models.values())], None)
        fields = {
            "PodioBuildVersion": nested([PODIO_VERSION], 1, np.uint16),
            "edm4hep___Version": nested([EDM4HEP_VERSION], 1, np.uint16),
            "EDMDefinitions": lists(np.array([0, len(models)]), definition),
            "availableCategories": nested([["events", *frames]], 1, None),
            "events___CollectionTypeInfo": _type_table(self._types or {}),
        } | {f"{category}___CollectionTypeInfo": _type_table({}) for category in frames}
        self._extend("podio_metadata", fields, 1)
        self._file.close()
        self._handle.close()
