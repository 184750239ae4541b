"""EDM4hep's types, and the flat columns that each of them has in memory.

A column is named by its path: `energy`, `position.x`. A list per object (a vector member or a
one-to-many relation) `m` adds `m.offsets`, and a relation `m` has `m.index` and `m.collectionID`.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import yaml

from pipeline.base.errors import SteeringError, suggestion

_MODEL = yaml.load(files(__package__).joinpath("edm4hep.yaml").read_bytes(), yaml.CSafeLoader)
COMPONENTS: dict[str, dict[str, str]] = _MODEL["components"]
_INTEGERS = {f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
DTYPES = {cpp: np.dtype(code) for cpp, code in ({"float": "f4", "double": "f8"} | _INTEGERS).items()}
MEMBER_DTYPES = DTYPES | {"bool": np.dtype(bool)}
LINKS: list[str] = list(_MODEL["links"])
ANY = "any"  # in place of a type's name
UNSET_INDEX = -2
SUBSET_RELATION = "object"
USER_DATA_MEMBER = "value"
ALL_CONTRIBUTIONS = "AllCaloHitContributionsCombined"  # in events that come from LCIO
# An input of the first name takes the first of the others that exists, where it is missing itself.
OTHER_NAMES = {"MCParticles": ("MCParticle", "MCParticlesSkimmed", "Particle"), "PFOs": ("PandoraPFOs",)}


class Column(NamedTuple):
    dtype: np.dtype
    shape: tuple[int, ...]  # of one element: () or the size of a fixed array
    owner: str | None  # the list that it belongs to, or None where there is one element per object
    default: int


@dataclass(frozen=True, eq=False)
class DataType:
    """The type of a collection's objects. A subset has no members, just a relation to the objects."""

    name: str
    podio_name: str
    struct_name: str
    schema_version: int
    members: dict[str, str] = field(default_factory=dict)
    vectors: dict[str, str] = field(default_factory=dict)
    many: dict[str, str] = field(default_factory=dict)
    one: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, int] = field(default_factory=dict)
    is_subset: bool = False
    components: dict[str, dict[str, str]] = field(default_factory=lambda: COMPONENTS)
    recipe: str = ""  # of a type that today's EDM4hep lacks: what `foreign_type` made it from

    def __repr__(self) -> str:
        return f"subset of {self.name}" if self.is_subset else self.name

    def subset(self) -> DataType:
        """The type of a collection that refers to objects of this type."""
        if not self.recipe:
            return data_type(self.name, subset=True)
        names = self.name, self.podio_name, self.struct_name, self.schema_version
        return foreign_type(*names, one={SUBSET_RELATION: self.name}, is_subset=True)

    def may_point_to(self, relation: str, target: DataType) -> bool:
        wanted = self.relations[relation]
        return not (target.is_subset or target.is_user_data) and (target.name in wanted or ANY in wanted)

    def targets_among(self, types: Mapping[str, DataType]) -> frozenset[str]:
        """The names of those collections that its relations may point into."""
        return frozenset(n for n, kind in types.items() if any(self.may_point_to(r, kind) for r in self.relations))

    @property
    def is_user_data(self) -> bool:
        return self.name in DTYPES

    @property
    def lists(self) -> list[str]:
        return [*self.vectors, *self.many]

    @cached_property
    def relations(self) -> dict[str, list[str]]:
        """The types that each relation may point to."""
        return {name: _MODEL["interfaces"].get(to, [to]) for name, to in (self.many | self.one).items()}

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column but the lists' offsets."""
        columns = {}
        for member, cpp in (self.members | self.vectors).items():
            owner = member if member in self.vectors else None
            for path, dtype, shape in self._leaves(member, cpp):
                columns[path] = Column(dtype, shape, owner, self.defaults.get(path, 0))
        for relation in self.relations:
            owner = relation if relation in self.many else None
            columns[f"{relation}.index"] = Column(np.dtype("i4"), (), owner, UNSET_INDEX)
            columns[f"{relation}.collectionID"] = Column(np.dtype("u4"), (), owner, 0)
        return columns

    def _leaves(self, path: str, cpp: str) -> Iterator[tuple[str, np.dtype, tuple[int, ...]]]:
        if cpp in self.components:
            for member, member_cpp in self.components[cpp].items():
                yield from self._leaves(f"{path}.{member}", member_cpp)
        else:
            element, _, size = cpp.partition("*")
            yield path, MEMBER_DTYPES[element], (int(size),) if size else ()

    def fields(self, path: str = "") -> list[str]:
        """The names of an object's members and relations, or of the parts of one of them."""
        prefix = f"{path}." if path else ""
        below = (other.removeprefix(prefix) for other in self.columns if other.startswith(prefix))
        return list(dict.fromkeys(rest.partition(".")[0] for rest in below))

    def __reduce__(self) -> tuple[object, ...]:
        return (_from_recipe, (self.recipe,)) if self.recipe else (data_type, (self.name, self.is_subset))


@cache
def _from_recipe(recipe: str) -> DataType:
    names, parts = json.loads(recipe)
    return DataType(*names, **parts, recipe=recipe)  # type: ignore[misc]


def foreign_type(*names: str | int, **parts: Any) -> DataType:
    """A type of another data model. Equal arguments give the same object, so that types compare as EDM4hep's do."""
    return _from_recipe(json.dumps([names, parts]))


@cache
def _data_types() -> dict[tuple[str, bool], DataType]:
    version = _MODEL["schema_version"]
    types = [
        DataType(name, f"edm4hep::{name}Collection", f"edm4hep::{name}Data", version, **parts)
        for name, parts in _MODEL["datatypes"].items()
    ]
    for name, (source, target) in _MODEL["links"].items():
        podio_name = f"podio::LinkCollection<edm4hep::{source},edm4hep::{target}>"
        ends = {"from": source, "to": target}
        types.append(DataType(name, podio_name, "podio::LinkData", 1, {"weight": "float"}, one=ends))
    types += [
        DataType(t.name, t.podio_name, t.struct_name, t.schema_version, one={SUBSET_RELATION: t.name}, is_subset=True)
        for t in types
    ]
    types += [
        DataType(name, f"podio::UserDataCollection<{name}>", name, 1, {USER_DATA_MEMBER: name}) for name in DTYPES
    ]
    return {(t.name, t.is_subset): t for t in types}


def data_type(name: str, subset: bool = False) -> DataType:
    """A type by its EDM4hep name (`Cluster`, `TrackMCParticleLink`) or, for user data, `float` and the like."""
    key = name.removeprefix("edm4hep::"), subset
    if key not in _data_types():
        raise SteeringError(f"no EDM4hep type '{name}'; {suggestion(key[0], (n for n, _ in _data_types()))}")
    return _data_types()[key]


def link_between(source: str, target: str) -> DataType | None:
    """EDM4hep's link from objects of one type to those of another."""
    links = (data_type(name) for name in LINKS)
    return next((link for link in links if source in link.relations["from"] and target in link.relations["to"]), None)


def type_name(declared: str) -> str:
    """The `name` of the type that a processor declares. A name with a namespace may be another model's."""
    is_foreign = "::" in declared and (declared.removeprefix("edm4hep::"), False) not in _data_types()
    return declared if is_foreign or declared == ANY else data_type(declared).name


@cache
def types_by_podio_name() -> dict[str, DataType]:
    return {kind.podio_name: kind for kind in _data_types().values() if not kind.is_subset}


@cache
def collection_id(name: str) -> int:
    """podio's ID of a collection: the 32-bit MurmurHash3 of its name, with seed 0."""
    data, mask, state = name.encode(), 0xFFFFFFFF, 0

    def rotate(value: int, bits: int) -> int:
        return (value << bits | value >> (32 - bits)) & mask

    for start in range(0, len(data), 4):
        word = data[start : start + 4]
        state ^= rotate(int.from_bytes(word, "little") * 0xCC9E2D51 & mask, 15) * 0x1B873593 & mask
        if len(word) == 4:
            state = (rotate(state, 13) * 5 + 0xE6546B64) & mask
    state ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        state = (state ^ state >> shift) * factor & mask
    return state ^ state >> 16


def podio_definition() -> str:
    """The data model as the JSON that podio keeps in a file, from which other readers derive the fields."""

    def declare(members: dict[str, str]) -> list[str]:
        def cpp(name: str) -> str:
            element, _, size = name.partition("*")
            if size:
                return f"std::array<{element}, {size}>"
            return name if name in DTYPES else f"edm4hep::{name}"

        return [f"{cpp(kind)} {member} // {member}" for member, kind in members.items()]

    def section(entries: dict[str, dict[str, object]]) -> dict[str, object]:
        return {f"edm4hep::{n}": {"Description": n, "Author": "EDM4hep"} | e for n, e in entries.items()}

    keys = dict(members="Members", vectors="VectorMembers", many="OneToManyRelations", one="OneToOneRelations")  # noqa: C408
    datatypes, interfaces, links = _MODEL["datatypes"], _MODEL["interfaces"], _MODEL["links"]
    return json.dumps(
        {
            "options": {"getSyntax": True, "exposePODMembers": False, "includeSubfolder": "edm4hep/"},
            "schema_version": _MODEL["schema_version"],
            "components": section({n: {"Members": declare(m)} for n, m in COMPONENTS.items()}),
            "datatypes": section(
                {n: {key: declare(t.get(part, {})) for part, key in keys.items()} for n, t in datatypes.items()}
            ),
            "interfaces": section(
                {n: {"Members": [], "Types": [f"edm4hep::{t}" for t in ts]} for n, ts in interfaces.items()}
            ),
            "links": section({n: {"From": f"edm4hep::{a}", "To": f"edm4hep::{b}"} for n, (a, b) in links.items()}),
        }
    )
