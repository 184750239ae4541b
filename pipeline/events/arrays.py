"""Collections as awkward arrays with EDM4hep's field names."""

from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from pipeline.events.collection import Collection
from pipeline.events.model import SUBSET_RELATION, USER_DATA_MEMBER, DataType
from pipeline.events.offsets import offsets_of


def to_awkward(collection: Collection) -> ak.Array:
    """`events * var * record`. A column is loaded only when its values are used."""
    kind = collection.type
    buffers: dict[str, Any] = {"events-offsets": collection.offsets}

    def flat(path: str) -> np.ndarray:
        return collection[path].reshape(-1)

    def node(path: str) -> ak.forms.Form:
        if column := kind.columns.get(path):
            buffers[f"{path}-data"] = partial(flat, path)
            values = ak.forms.NumpyForm(column.dtype.name, form_key=path)
            return ak.forms.RegularForm(values, *column.shape) if column.shape else values
        fields = kind.fields(path)
        return ak.forms.RecordForm([node(f"{path}.{field}") for field in fields], fields)

    def member(name: str) -> ak.forms.Form:
        if name not in kind.lists:
            return node(name)
        buffers[f"{name}[]-offsets"] = partial(flat, f"{name}.offsets")
        return ak.forms.ListOffsetForm("i64", node(name), form_key=f"{name}[]")

    names = [*kind.members, *kind.lists, *kind.one]
    objects = node(USER_DATA_MEMBER) if kind.is_user_data else ak.forms.RecordForm([member(n) for n in names], names)
    form = ak.forms.ListOffsetForm("i64", objects, form_key="events")
    return ak.from_buffers(form, len(collection.offsets) - 1, buffers)


def from_awkward(kind: DataType, array: ak.Array) -> Collection:
    """The reverse of `to_awkward`. Members that the array lacks are zero or unset; a subset is given as IDs."""
    columns = {}

    def add(path: str, values: ak.Array) -> None:
        if path in kind.lists:
            columns[f"{path}.offsets"], values = offsets_of(ak.to_numpy(ak.num(values))), ak.flatten(values)
        for field in values.fields:
            add(f"{path}.{field}" if path else field, values[field])
        if not values.fields and len(values):
            columns[path] = ak.to_numpy(values, allow_missing=False)

    if array.layout.purelist_depth < 2:
        raise ValueError(f"a collection needs a list of objects for each event, not an array of type {array.type}")
    if kind.is_subset and not set(array.fields) <= {"index", "collectionID"}:
        raise ValueError("a subset is made of references: select from batch.ids(name), not from batch[name]")
    add(SUBSET_RELATION if kind.is_subset else USER_DATA_MEMBER if kind.is_user_data else "", ak.flatten(array))
    return Collection(kind, offsets_of(ak.to_numpy(ak.num(array))), lambda _: None).replace(columns)
