"""What a file holds and today's EDM4hep has no place for, as parameters of its events, so that a copy loses nothing.

Events may differ in their parameters. Extra collections would stand in every event, though most such members are
never filled, and would keep old and new files from sharing an output.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.events.offsets import owners
from pipeline.events.store import Parameters
from pipeline.io.stored import StoredCollection, StoredFile


def _as_parameter(values: np.ndarray) -> Any:
    """In one of podio's four types that holds each value exactly."""
    if values.dtype.kind == "f":
        return values.ravel()
    if np.can_cast(values.dtype, np.int32):
        return values.astype(np.int32).ravel()
    return list(map(str, values.ravel().tolist()))


def retired_parameters(file: StoredFile, name: str, start: int, stop: int) -> Iterator[tuple[int, Parameters]]:
    """Each member's parameters, with the position of their event, for the events in which it is filled."""
    place, stored = file.placements[name], StoredCollection(file, name, start, stop)
    for member, leaves in place.retired.items():
        is_list = member in place.lists
        columns = {path: stored.leaf(member if is_list else None, *where) for path, where in leaves.items()}
        per_object = stored.list_offsets(member) if is_list else np.arange(stored.offsets[-1] + 1)
        if (ids := columns.pop(f"{member}.collectionID", None)) is not None:  # which mean nothing in another file
            columns[f"{member}.collection"] = np.array([file.names.get(n % 2**32, "") for n in ids.tolist()], str)
            filled = np.flatnonzero(columns[f"{member}.index"] >= 0)
        else:
            filled = np.concatenate([np.nonzero(values)[0] for values in columns.values()])
        per_event = per_object[stored.offsets]
        for event in np.flatnonzero(np.diff(per_event)) if is_list else np.unique(owners(per_event)[filled]):
            parts = {path: values[per_event[event] : per_event[event + 1]] for path, values in columns.items()}
            if is_list:
                objects = per_object[stored.offsets[event] : stored.offsets[event + 1] + 1]
                parts[f"{member}.counts"] = np.diff(objects).astype(np.int32)
            yield int(event), {f"{name}.{path}": _as_parameter(values) for path, values in parts.items()}
