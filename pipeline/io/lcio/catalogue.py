"""Which EDM4hep collections an LCIO file gives, under the names of k4EDM4hep2LcioConv."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.batch import HEADER
from pipeline.events.model import ALL_CONTRIBUTIONS, DTYPES, DataType, data_type, link_between
from pipeline.io.lcio.events import Stored, fullest_layout
from pipeline.io.lcio.layouts import COUNT, POINTER, RELATION, TAG, Field, Items
from pipeline.io.lcio.members import TAKEN_IN
from pipeline.io.lcio.objects import dtype_of

LENGTHS = "VecLenghts"  # as that converter spells it
_SAME = (
    "MCParticle SimCalorimeterHit SimTrackerHit CalorimeterHit RawCalorimeterHit TrackerHitPlane Track Cluster Vertex"
)
COUNTERPARTS = {name: name for name in (*_SAME.split(), "ReconstructedParticle")} | {
    "TrackerHit": "TrackerHit3D",
    "TrackerHitZCylinder": "TrackerHit3D",
    "TPCHit": "RawTimeSeries",
}
_USER_TYPES = {dtype: name for name, dtype in DTYPES.items()}

type Role = Literal[
    "header", "objects", "links", "contributions", "dQdx", "start", "associated", "PID", "PID used", "extra"
]


class Entry(NamedTuple):
    type: DataType
    role: Role
    source: str = ""  # the stored collection
    detail: Any = None


def _has_member(kind: DataType | None, path: Sequence[str]) -> bool:
    member = ".".join(filter(None, path))
    return bool(kind) and any(member in (c, c.rpartition(".")[0]) for c in (kind.columns if kind else ()))


def _extras(
    kind: DataType | None, layout: Sequence[Field | Items], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path and type of each field that EDM4hep has no place for. A pointer gives two, and a list its lengths."""
    for field in layout:
        here = (*path, field.name)
        if (
            kind
            and not path
            and (field.name in TAKEN_IN or (field.name, kind.name) == ("particleIDs", "ReconstructedParticle"))
        ):
            continue
        if isinstance(field, Items):
            if inner := list(_extras(kind, field.fields, here)):
                yield from (*inner, ((*here, LENGTHS), "uint32_t"))
        elif field.kind in (TAG, COUNT) or _has_member(kind, here):
            continue
        elif field.kind == POINTER:
            yield from (((*here, "index"), "int32_t"), ((*here, "collectionID"), "uint32_t"))
        else:
            yield here, _USER_TYPES[dtype_of(field)]


def algorithms_of(stored: Stored) -> dict[int, str]:
    names, numbers = (stored.parameters.get(f"PIDAlgorithmType{key}", ()) for key in ("Name", "ID"))
    return {int(number): str(name) for number, name in zip(numbers, names, strict=False)}


def _companions(name: str, stored: Stored) -> Iterator[tuple[str, Entry]]:
    to_vertices = data_type("VertexRecoParticleLink")
    if stored.type == "SimCalorimeterHit":
        yield ALL_CONTRIBUTIONS, Entry(data_type("CaloHitContribution"), "contributions")
    elif stored.type == "Track":
        yield f"{name}_dQdx", Entry(data_type("RecDqdx"), "dQdx", name)
    elif stored.type == "Vertex":
        yield f"{name}_associatedParticles", Entry(to_vertices, "associated", name)
    elif stored.type == "ReconstructedParticle":
        yield f"{name}_startVertices", Entry(to_vertices, "start", name)
        yield f"{name}_particleIDUsed", Entry(data_type("int32_t"), "PID used", name)
        for number, algorithm in (*algorithms_of(stored).items(), (None, "unnamed")):
            yield f"{name}_PID_{algorithm}", Entry(data_type("ParticleID"), "PID", name, number)


def _entries(name: str, stored: Stored) -> Iterator[tuple[str, Entry]]:
    kind = data_type(COUNTERPARTS[stored.type], stored.is_subset) if stored.type in COUNTERPARTS else None
    if kind:
        yield name, Entry(kind, "objects", name)
        yield from () if stored.is_subset else _companions(name, stored)
    elif stored.type == RELATION and not stored.is_subset:
        ends = [
            COUNTERPARTS.get(str(next(iter(stored.parameters.get(key, ())), "")), "") for key in ("FromType", "ToType")
        ]
        if kind := link_between(*ends) or link_between(*ends[::-1]):
            yield name, Entry(kind, "links", name, kind is not link_between(*ends))
    for path, type_name in _extras(kind, fullest_layout(stored), ()):
        yield "_".join(filter(None, (name, *path))), Entry(data_type(type_name), "extra", name, path)


def catalogue_of(stored: Mapping[str, Stored]) -> dict[str, Entry]:
    catalogue = {HEADER: Entry(data_type(HEADER), "header")}
    for name, entry in (each for item in stored.items() for each in _entries(*item)):
        if catalogue.setdefault(name, entry) != entry:
            raise InputError(f"two of its collections would both be called {name} in EDM4hep")
    return dict(sorted(catalogue.items(), key=lambda item: item[0].lower()))


def metadata_of(stored: Mapping[str, Stored]) -> dict[str, Any]:
    """The collections' parameters, and what EDM4hep's PIDHandler looks for."""
    metadata = {f"{name}__{key}": values for name, own in stored.items() for key, values in own.parameters.items()}
    for name, own in stored.items():
        for number, algorithm in algorithms_of(own).items() if own.type == "ReconstructedParticle" else ():
            names = own.parameters.get(f"ParameterNames_{algorithm}", [])
            known = {"AlgoName": [algorithm], "AlgoType": np.array([number], np.int32), "ParameterNames": names}
            metadata |= {f"{name}_PID_{algorithm}__{key}": values for key, values in known.items() if not own.is_subset}
    return metadata
