"""Where one collection's columns stand in a file. It goes by the fields present, not by version numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import count, takewhile
from typing import Any

from pipeline.base.errors import InputError
from pipeline.events.model import ANY, MEMBER_DTYPES, SUBSET_RELATION, USER_DATA_MEMBER, DataType, foreign_type
from pipeline.io import history
from pipeline.io.storage import Storage

_CPP_NAMES = {dtype.name: name for name, dtype in MEMBER_DTYPES.items()}


@dataclass
class Placement:
    name: str
    kind: DataType
    main: str  # the field with an item per object
    leaves: dict[str, tuple[str, str]] = field(default_factory=dict)  # field and leaf, by today's column
    sides: dict[str, tuple[str, str]] = field(default_factory=dict)  # stored name and field of lists and relations
    lists: list[str] = field(default_factory=list)  # the stored names of the members with a list for each object
    # The field and leaf of each column that has no place in today's EDM4hep, by stored member and path.
    retired: dict[str, dict[str, tuple[str, str]]] = field(default_factory=dict)

    @property
    def fields(self) -> set[str]:
        return {self.main, *(side for _, side in self.sides.values())}


def item_type(storage: Storage, name: str) -> str:
    """The C++ type of a field's items, or '' if it is no vector."""
    outer, _, item = storage.fields[name].removeprefix("std::").partition("<")
    return item.removesuffix(">").strip() if outer == "vector" else ""


def holds_references(storage: Storage, name: str) -> bool:
    return item_type(storage, name) == "podio::ObjectID"


def list_names(storage: Storage, name: str) -> list[str]:
    return [leaf.removesuffix("_begin") for leaf in storage.leaves(name) if leaf.endswith("_begin")]


def _member_leaves(storage: Storage, name: str) -> list[str]:
    ranges = {f"{member}_{side}" for member in list_names(storage, name) for side in ("begin", "end")}
    return [leaf for leaf in storage.leaves(name) if leaf not in ranges]


def numbered_sides(storage: Storage, name: str, kind: DataType | None) -> dict[str, str]:
    """Fields by member before podio 0.17: `C_k` for vector members, `C#k` for one-to-many and then one-to-one."""

    def numbered(mark: str) -> Iterator[str]:
        return (f"{name}{mark}{k}" for k in count())

    def present(mark: str) -> int:
        return len(list(takewhile(storage.fields.__contains__, numbered(mark))))

    lists = list_names(storage, name)
    vectors = [member for member in lists if history.is_vector(kind, member)] if kind else lists[: present("_")]
    relations = [member for member in lists if member not in vectors]
    relations += history.numbered_one_to_one(kind) if kind else [f"ref{k}" for k in range(len(relations), present("#"))]
    sides = dict(zip(vectors, numbered("_"), strict=False)) | dict(zip(relations, numbered("#"), strict=False))
    return {member: side for member, side in sides.items() if side in storage.fields}


def number_type(storage: Storage, name: str, leaf: str) -> str:
    dtype = storage.dtype(name, leaf)
    if dtype is None or dtype.base.name not in _CPP_NAMES or dtype.ndim > 1:
        raise InputError(f"{name}.{leaf}".rstrip(".") + " is neither a number nor an array of numbers")
    return _CPP_NAMES[dtype.base.name] + "".join(f"*{size}" for size in dtype.shape)


def derive_type(storage: Storage, name: str, podio_name: str, version: int, sides: dict[str, str]) -> DataType:
    """A type that today's EDM4hep lacks, from the leaves that hold it."""
    components: dict[str, dict[str, str]] = {}

    def add(struct: str, field: str, leaf: str) -> None:
        *outer, member = leaf.split(".")
        for part in outer:
            if not (inner := storage.member_type(struct, part)):
                raise InputError(f"the file does not name the C++ type of {field}.{part}")
            components.setdefault(struct, {})[part], struct = inner, inner
        components.setdefault(struct, {})[member] = number_type(storage, field, leaf)

    for leaf in _member_leaves(storage, name):
        add(item_type(storage, name), name, leaf)
    parts: dict[str, Any] = {"members": components.pop(item_type(storage, name), {}), "components": components}
    parts |= {"vectors": {}, "many": {}, "one": {}}
    lists = list_names(storage, name)
    for member, side in sides.items():
        if holds_references(storage, side):
            parts["many" if member in lists else "one"][member] = ANY
        elif member in lists and "" in storage.leaves(side):
            parts["vectors"][member] = number_type(storage, side, "")
        elif member in lists:
            parts["vectors"][member] = item_type(storage, side)
            for leaf in storage.leaves(side):
                add(item_type(storage, side), side, leaf)
    return foreign_type(podio_name.removesuffix("Collection"), podio_name, item_type(storage, name), version, **parts)


def declares(storage: Storage, name: str, path: str) -> bool:
    """Whether the C++ type of a field's items had this member when the file was written."""
    return bool(reduce(storage.member_type, path.split("."), item_type(storage, name)))


def place_subset(name: str, kind: DataType, references: str) -> Placement:
    leaves = {f"{SUBSET_RELATION}.{leaf}": (references, leaf) for leaf in ("index", "collectionID")}
    return Placement(name, kind.subset(), references, leaves, {SUBSET_RELATION: (SUBSET_RELATION, references)})


def place(storage: Storage, name: str, kind: DataType, sides: dict[str, str]) -> Placement:
    if kind.is_user_data:
        return Placement(name, kind, name, {USER_DATA_MEMBER: (name, "")})
    placement = Placement(name, kind, name, lists=list_names(storage, name))

    def add(stored: str, rest: str, where: tuple[str, str]) -> None:
        path = ".".join(filter(None, [history.todays_member(kind, stored), rest]))
        # Covariances were bare arrays.
        if today := next((p for p in (path, f"{path}.values") if p in kind.columns), None):
            placement.leaves[today] = where
        if not today or kind.name.startswith("edm4hep::"):  # only a type that no longer exists has that prefix
            placement.retired.setdefault(stored, {})[".".join(filter(None, [stored, rest]))] = where

    for leaf in _member_leaves(storage, name):
        add(*leaf.partition(".")[::2], (name, leaf))
    for stored, side in sides.items():
        placement.sides[history.todays_member(kind, stored)] = stored, side
        for leaf in storage.leaves(side):
            add(stored, leaf, (side, leaf))
    return placement
