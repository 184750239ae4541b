"""Collections from Python objects: for each event a list of dictionaries, or objects that exist."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.base.errors import EventError, suggestion
from pipeline.events.collection import Collection
from pipeline.events.model import SUBSET_RELATION, UNSET_INDEX, USER_DATA_MEMBER, DataType, collection_id
from pipeline.events.offsets import offsets_of
from pipeline.model.objects import Object, Objects

type Contents = Mapping[str, tuple[DataType, Sequence[Any]]]  # by name: the type, and each event's objects


def build(contents: Contents) -> dict[str, Collection]:
    """A relation takes an existing object, or one of the dictionaries that are built with it for the same event."""
    places = {
        (event, id(item)): (index, collection_id(name))
        for name, (kind, events) in contents.items()
        if not kind.is_subset
        for event, items in enumerate(events)
        if isinstance(items, list | tuple)
        for index, item in enumerate(items)
        if isinstance(item, Mapping)
    }
    return {name: _Builder(name, kind, places).collection(events) for name, (kind, events) in contents.items()}


def _copied(kind: DataType, events: Sequence[Any]) -> Collection | None:
    """The quick way for selections from one collection."""
    filled = [objects for objects in events if len(objects)]
    if kind.is_subset or not filled or not all(isinstance(objects, Objects) for objects in filled):
        return None
    source = filled[0]._collection
    if source.type is not kind or any(objects._collection is not source for objects in filled):
        return None
    rows = np.concatenate([objects._all_rows() for objects in filled])
    return source.take(rows, offsets_of(np.array([len(objects) for objects in events])))


class _Builder:
    def __init__(self, name: str, kind: DataType, places: Mapping[tuple[int, int], tuple[int, int]]) -> None:
        self._name, self._kind, self._places = name, kind, places
        self._event = 0
        self._sizes = dict.fromkeys([None, *kind.lists], 0)  # objects, and items of each list, so far
        self._ends: dict[str, list[int]] = {name: [0] for name in kind.lists}
        self._values: dict[str, dict[int, Any]] = {}  # by column and row

    def collection(self, events: Sequence[Any]) -> Collection:
        if (copy := _copied(self._kind, events)) is not None:
            return copy
        offsets = [0]
        for self._event, items in enumerate(events):
            try:
                for item in items:
                    self._add(item)
            except (TypeError, ValueError, OverflowError) as error:
                raise EventError(self._event, f"cannot make '{self._name}': {error}") from None
            offsets.append(self._sizes[None])
        columns = {f"{name}.offsets": np.array(ends) for name, ends in self._ends.items()}
        for path, values in self._values.items():
            dtype, shape, owner, default = self._kind.columns[path]
            columns[path] = np.full((self._sizes[owner], *shape), default, dtype)
            columns[path][list(values)] = np.array(list(values.values()), dtype)
        return Collection(self._kind, np.array(offsets), lambda _: None).replace(columns)

    def _add(self, item: Any) -> None:
        kind = self._kind
        if kind.is_subset or kind.is_user_data:
            item = {SUBSET_RELATION if kind.is_subset else USER_DATA_MEMBER: item}
        elif isinstance(item, Object) and item._collection.type is kind:
            item = {name: item[name] for name in kind.fields()}
        if not isinstance(item, Mapping):
            raise TypeError(f"an object is a dictionary of the members of {kind.name}, not {item!r}")
        for member, value in item.items():
            for one in value if member in self._ends else [value]:
                owner = member if member in self._ends else None
                self._put(member, self._id_of(one) if member in kind.relations else one, self._sizes[owner])
                self._sizes[owner] += owner is not None
        self._sizes[None] += 1
        for name, ends in self._ends.items():
            ends.append(self._sizes[name])

    def _id_of(self, target: Any) -> tuple[int, int]:
        if target is None:
            return UNSET_INDEX, 0
        if isinstance(target, Object):
            if target._event.position != self._event:
                raise ValueError("a relation points to an object of another event")
            return target.id
        if (self._event, id(target)) not in self._places:
            raise ValueError(f"a relation points to {target!r}, which is in no collection of this event")
        return self._places[self._event, id(target)]

    def _put(self, path: str, value: Any, row: int) -> None:
        if column := self._kind.columns.get(path):
            if np.shape(value) != column.shape or np.asarray(value).dtype.kind not in "biuf":
                raise ValueError(f"{path} takes {column.shape[0] if column.shape else 'one'} number(s), not {value!r}")
            self._values.setdefault(path, {})[row] = np.array(value, column.dtype)
            return
        if not (fields := self._kind.fields(path)):
            parent, _, member = path.rpartition(".")
            raise ValueError(f"{self._kind.name} has no '{path}'; {suggestion(member, self._kind.fields(parent))}")
        if not isinstance(value, Mapping):
            parts = list(value) if isinstance(value, Object) or len(fields) > 1 else [value]
            if len(parts) != len(fields):
                raise ValueError(f"{path} takes the {len(fields)} values {', '.join(fields)}, not {value!r}")
            value = dict(zip(fields, parts, strict=True))
        for field, part in value.items():
            self._put(f"{path}.{field}", part, row)
