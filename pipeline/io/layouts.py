"""Collections and frame parameters as the awkward layouts that uproot writes in podio's format."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from awkward.contents import Content, ListOffsetArray, NumpyArray, RecordArray, RegularArray
from awkward.index import Index64

from pipeline.events.collection import Collection
from pipeline.events.model import USER_DATA_MEMBER
from pipeline.events.offsets import offsets_of
from pipeline.events.store import Parameters
from pipeline.io.metadata import PARAMETER_KINDS


def record(cpp_name: str, fields: Mapping[str, Content]) -> RecordArray:
    """ROOT matches members by name only if the record has its C++ name."""
    return RecordArray(list(fields.values()), list(fields), parameters={"__record__": cpp_name})


def lists(offsets: np.ndarray, items: Content) -> ListOffsetArray:
    return ListOffsetArray(Index64(offsets), items)


def nested(values: Sequence[Any], depth: int, dtype: Any) -> Content:
    """Python lists, `depth` levels above the items, typed even when empty. A dtype of None means strings."""
    if depth:
        items = [item for inner in values for item in inner]
        return lists(offsets_of(np.array([len(inner) for inner in values], int)), nested(items, depth - 1, dtype))
    if dtype is not None:
        return NumpyArray(np.array(values, dtype))
    encoded = [text.encode(errors="surrogateescape") for text in values]
    characters = NumpyArray(np.frombuffer(b"".join(encoded), np.uint8), parameters={"__array__": "char"})
    offsets = offsets_of(np.array([len(text) for text in encoded], int))
    return ListOffsetArray(Index64(offsets), characters, parameters={"__array__": "string"})


def parameter_fields(frames: Sequence[Parameters]) -> dict[str, Content]:
    fields = {}
    for kind, dtype in PARAMETER_KINDS.items():
        chosen = [
            {k: v for k, v in sorted(frame.items()) if (v.dtype.type if hasattr(v, "dtype") else None) is dtype}
            for frame in frames
        ]
        fields[f"GP{kind}Keys"] = nested([list(frame) for frame in chosen], 1, None)
        fields[f"GP{kind}Values"] = nested([list(frame.values()) for frame in chosen], 2, dtype)
    return fields


def _member(collection: Collection, path: str, cpp: str) -> Content:
    if members := collection.type.components.get(cpp):
        fields = {name: _member(collection, f"{path}.{name}", inner) for name, inner in members.items()}
        return record(cpp if collection.type.recipe else f"edm4hep::{cpp}", fields)
    values = collection[path]
    flat = NumpyArray(values.reshape(-1))
    return RegularArray(flat, values.shape[1]) if values.ndim == 2 else flat


def collection_fields(name: str, collection: Collection) -> dict[str, Content]:
    """Every field of the type: podio drops a collection that lacks one."""
    kind, offsets = collection.type, collection.offsets
    members = {member: _member(collection, member, cpp) for member, cpp in kind.members.items()}
    if kind.is_user_data:
        return {name: lists(offsets, members[USER_DATA_MEMBER])}
    side_fields = {}
    for member in (*kind.lists, *kind.one):
        if member in kind.vectors:
            items = _member(collection, member, kind.vectors[member])
        else:
            parts = {part: NumpyArray(collection[f"{member}.{part}"]) for part in ("index", "collectionID")}
            items = record("podio::ObjectID", parts)
        per_event = offsets
        if member in kind.lists:
            per_object = collection[f"{member}.offsets"]
            per_event = per_object[offsets]
            base = np.repeat(per_event[:-1], collection.counts)  # ranges start anew in every event
            members[f"{member}_begin"] = NumpyArray((per_object[:-1] - base).astype(np.uint32))
            members[f"{member}_end"] = NumpyArray((per_object[1:] - base).astype(np.uint32))
        side_fields[f"{name}_objIdx" if kind.is_subset else f"_{name}_{member}"] = lists(per_event, items)
    return side_fields if kind.is_subset else {name: lists(offsets, record(kind.struct_name, members))} | side_fields
