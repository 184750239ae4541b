"""A podio file's table of collections, its data models, and the parameters of its frames."""

from functools import partial
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import uproot

from pipeline.events.store import Parameters

PARAMETER_KINDS = {"Int": np.int32, "Float": np.float32, "Double": np.float64, "String": None}
METADATA, OLD_PARAMETERS = "podio_metadata", "PARAMETERS"
TYPE_TABLE = "events___CollectionTypeInfo"


class TableRow(NamedTuple):
    name: str
    id: int
    podio_type: str = ""
    schema_version: int = 1


def _first(table: Any, name: str) -> Any:
    return table[name].array(entry_stop=1)[0].tolist()


def _tuple_strings(tree: Any, name: str) -> list[str]:
    """uproot cannot tell by itself how the strings of a tuple are stored."""
    strings = uproot.AsObjects(uproot.containers.AsArray(True, False, uproot.containers.AsString(False)))
    return list(tree[name].array(strings, library="np")[0])


def _id_table(branch: Any) -> dict[int, str]:
    numbers = np.array(_first(branch, "m_collectionIDs"), np.int64).astype(np.uint32).tolist()
    return dict(zip(numbers, _first(branch, "m_names"), strict=True))


def read_type_table(file: Any) -> list[TableRow]:
    """Empty for a file without metadata. The event store of the oldest podio lists no types."""
    if METADATA not in file:
        is_event_store = "metadata" in file and "CollectionIDs" in file["metadata"]
        names = _id_table(file["metadata"]["CollectionIDs"]) if is_event_store else {}
        return [TableRow(name, number) for number, name in names.items()]
    metadata, columns = file[METADATA], ("name", "collectionID", "dataType", "schemaVersion")
    keys, first = set(metadata.keys(full_paths=False)), partial(_first, metadata)
    if "events_collectionNames" in keys:
        values = map(first, ("events_collectionNames", "events___idTable", TYPE_TABLE))
    elif not isinstance(metadata, uproot.TTree):
        return [TableRow(*(row[column] for column in columns)) for row in first(TYPE_TABLE)]
    elif f"{TYPE_TABLE}.name" in keys:
        values = map(first, (f"{TYPE_TABLE}.{column}" for column in columns))
    else:
        names, numbers = _id_table(metadata["events___idTable"]), first(f"{TYPE_TABLE}._0")
        versions = first(f"{TYPE_TABLE}._3") if f"{TYPE_TABLE}._3" in keys else [1] * len(numbers)
        rows = zip(numbers, _tuple_strings(metadata, f"{TYPE_TABLE}._1"), versions, strict=True)
        return [TableRow(names[number % 2**32], number % 2**32, kind, version) for number, kind, version in rows]
    return [TableRow(*row) for row in zip(*values, strict=True)]


def read_models(file: Any) -> dict[str, str]:
    """The JSON definition of each data model, by its name."""
    if METADATA not in file or "EDMDefinitions" not in (metadata := file[METADATA]).keys(full_paths=False):
        return {}
    if isinstance(metadata, uproot.TTree):
        return dict(zip(*(_tuple_strings(metadata, f"EDMDefinitions._{i}") for i in (0, 1)), strict=True))
    return dict(_first(metadata, "EDMDefinitions"))


def read_versions(file: Any) -> dict[str, str]:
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
