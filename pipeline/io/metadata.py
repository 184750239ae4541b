"""A podio file's table of collections, and the parameters of its frames."""

from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import uproot

from pipeline.errors import InputError
from pipeline.events.batch import Parameters

PARAMETER_KINDS = {"Int": np.int32, "Float": np.float32, "Double": np.float64, "String": None}
TYPE_TABLE = "events___CollectionTypeInfo"


class TableRow(NamedTuple):
    name: str
    id: int
    podio_type: str
    is_subset: bool


def read_type_table(file: Any) -> list[TableRow]:
    metadata, columns = file["podio_metadata"], ("name", "collectionID", "dataType", "isSubset")
    if not isinstance(metadata, uproot.TTree):
        rows = metadata[TYPE_TABLE].array()[0].tolist()
        return [TableRow(*(row[column] for column in columns)) for row in rows]
    if f"{TYPE_TABLE}.name" not in metadata.keys(full_paths=False):
        raise InputError("it was written by a podio older than 1.3; convert it with podio-merge-files")
    values = [metadata[f"{TYPE_TABLE}.{column}"].array()[0].tolist() for column in columns]
    return [TableRow(*row) for row in zip(*values, strict=True)]


def read_parameters(file: Any, category: str) -> list[Parameters]:
    """The parameters of each frame of a category."""
    if category not in file:
        return []
    table = file[category]
    frames: list[dict[str, Any]] = [{} for _ in range(table.num_entries)]
    for kind, dtype in PARAMETER_KINDS.items():
        keys, values = (ak.to_list(table[f"GP{kind}{part}"].array()) for part in ("Keys", "Values"))
        for frame, names, lists in zip(frames, keys, values, strict=True):
            frame |= {n: np.array(v, dtype) if dtype else v for n, v in zip(names, lists, strict=True)}
    return list(frames)
