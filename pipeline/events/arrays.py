"""Collections as awkward arrays with EDM4hep's field names."""

from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from pipeline.events.collection import Collection
from pipeline.events.model import USER_DATA_MEMBER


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
        below = (other.removeprefix(f"{path}.") for other in kind.columns if other.startswith(f"{path}."))
        fields = list(dict.fromkeys(rest.partition(".")[0] for rest in below))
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
