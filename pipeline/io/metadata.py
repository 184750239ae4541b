"""A podio file's table of collections, its data models, and the parameters of its frames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import uproot

from pipeline.base.errors import InputError
from pipeline.events.store import Parameters

PARAMETER_KINDS = {"Int": np.int32, "Float": np.float32, "Double": np.float64, "String": None}
METADATA, OLD_PARAMETERS = "podio_metadata", "PARAMETERS"
TYPE_TABLE = "events___CollectionTypeInfo"

type Tables = Mapping[str, Any]  # a file's TTrees and RNTuples


class TableRow(NamedTuple):
    name: str
    id: int
    podio_type: str = ""
    schema_version: int = 1


def _first(table: Any, name: str) -> Any:
    return table[name].array(entry_stop=1)[0].tolist()


def _tuple_strings(tree: Any, name: str) -> list[list[str]]:
    """Of each entry. uproot cannot tell by itself how the strings of a tuple are stored."""
    strings = uproot.AsObjects(uproot.containers.AsArray(True, False, uproot.containers.AsString(False)))
    return list(map(list, tree[name].array(strings, library="np")))


def _entries(table: Any, *names: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(table[name].array().tolist() for name in names), strict=True)


def _id_tables(branch: Any) -> Iterator[dict[int, str]]:
    for numbers, names in _entries(branch, "m_collectionIDs", "m_names"):
        yield {number % 2**32: name for number, name in zip(numbers, names, strict=True)}


def _rows(file: Tables) -> Iterator[TableRow]:
    if METADATA not in file:
        if "metadata" in file and "CollectionIDs" in file["metadata"]:  # the event store, which lists no types
            for names in _id_tables(file["metadata"]["CollectionIDs"]):
                yield from map(TableRow, names.values(), names, strict=True)
        return
    metadata, columns = file[METADATA], ("name", "collectionID", "dataType", "schemaVersion")
    keys = set(metadata.keys(full_paths=False))
    if "events_collectionNames" in keys:
        for lists in _entries(metadata, "events_collectionNames", "events___idTable", TYPE_TABLE):
            yield from map(TableRow, *lists, strict=True)
    elif not isinstance(metadata, uproot.TTree):
        for (rows,) in _entries(metadata, TYPE_TABLE):
            yield from (TableRow(*(row[column] for column in columns)) for row in rows)
    elif f"{TYPE_TABLE}.name" in keys:
        for lists in _entries(metadata, *(f"{TYPE_TABLE}.{column}" for column in columns)):
            yield from map(TableRow, *lists, strict=True)
    else:
        ids, kinds = _id_tables(metadata["events___idTable"]), _tuple_strings(metadata, f"{TYPE_TABLE}._1")
        numbered = _entries(metadata, *(key for key in (f"{TYPE_TABLE}._0", f"{TYPE_TABLE}._3") if key in keys))
        for names, types, (signed, *versions) in zip(ids, kinds, numbered, strict=True):
            numbers = [number % 2**32 for number in signed]
            yield from map(TableRow, [names[number] for number in numbers], numbers, types, *versions, strict=True)


def read_type_table(file: Tables) -> list[TableRow]:
    """Empty for a file without metadata. One that hadd made has a table from each of its parts."""
    by_name: dict[str, TableRow] = {}
    by_id: dict[int, TableRow] = {}
    for row in _rows(file):
        if by_name.setdefault(row.name, row)[:3] != row[:3] or by_id.setdefault(row.id, row).name != row.name:
            raise InputError(f"it joins files that differ in the type or ID of {row.name}; read them one by one")
    return list(by_name.values())


def joined_metadata(frames: Sequence[Parameters], collections: Mapping[str, Any], given: Parameters) -> Parameters:
    """hadd keeps the frame of each part, and nothing tells which events belong to which."""
    joined: dict[str, Any] = {}
    for key, values in (item for frame in frames for item in frame.items() if item[0] not in given):
        first = joined.setdefault(key, values)
        if key.split("__")[0] in collections and repr(list(first)) != repr(list(values)):
            raise InputError(f"it joins files that differ in {key}; read them one by one")
    return {**joined, **given}


def read_models(file: Tables) -> dict[str, str]:
    """The JSON definition of each data model, by its name."""
    if METADATA not in file or "EDMDefinitions" not in (metadata := file[METADATA]).keys(full_paths=False):
        return {}
    if isinstance(metadata, uproot.TTree):
        return dict(zip(*(_tuple_strings(metadata, f"EDMDefinitions._{i}")[0] for i in (0, 1)), strict=True))
    return dict(_first(metadata, "EDMDefinitions"))


def read_versions(file: Tables) -> dict[str, str]:
    """The versions of podio and EDM4hep that a file is stamped with."""
    metadata, versions = file.get(METADATA), {}
    for label, key in (("podio", "PodioBuildVersion"), ("EDM4hep", "edm4hep___Version")):
        if metadata is not None and key in metadata.keys(full_paths=False):
            parts = _first(metadata, key)
            versions[label] = ".".join(map(str, parts.values() if isinstance(parts, dict) else parts))
    return versions


def read_parameters(table: Any, start: int = 0, stop: int | None = None) -> list[Parameters]:
    """The parameters of some frames of a category."""
    stop = table.num_entries if stop is None else stop
    frames: list[dict[str, Any]] = [{} for _ in range(start, stop)]
    for kind, dtype in PARAMETER_KINDS.items():
        names = [f"GP{kind}Keys", f"GP{kind}Values"]
        if not _has(table, names[0]):
            names = [f"{OLD_PARAMETERS}/_{kind.lower()}Map/_{kind.lower()}Map.{part}" for part in ("first", "second")]
        if not frames or not _has(table, names[0]):
            continue
        columns = (ak.to_list(table[name].array(entry_start=start, entry_stop=stop)) for name in names)
        if not any(keys := next(columns)):  # as for most kinds, whose values then need not be read
            continue
        for frame, frame_keys, lists in zip(frames, keys, next(columns), strict=True):
            frame |= {k: np.array(v, dtype) if dtype else v for k, v in zip(frame_keys, lists, strict=True)}
    return list(frames)


def _has(table: Any, name: str) -> bool:
    try:
        table[name]
    except KeyError:
        return False
    return True
