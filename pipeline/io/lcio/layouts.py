"""What an object of each of LCIO's types holds in a file, by the version and the collection's flags.

The order and the conditions are those of LCIO's SIO handlers. A field has the name of its member in EDM4hep, if there
is one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pipeline.io.lcio.records import Version

INT, FLOAT, DOUBLE, SHORT, BYTE = "i4", "f4", "f8", "i2", "u1"
POINTER, TAG, COUNT = "pointer", "tag", "count"  # a pointer holds the tag of its target, or 0
SUBSET_BIT, FIXED_SIZE_BIT = 18, 31
GENERIC, RELATION = "LCGenericObject", "LCRelation"


class Field(NamedTuple):
    name: str
    kind: str = FLOAT
    size: int = 1


class Items(NamedTuple):
    """A list in each object. Its length comes just before it, unless it is given."""

    name: str
    fields: Sequence[Field | Items]
    length: int | str | None = None  # a number, or the field that holds it
    shift: int = 0  # of that field, to the right


type Layout = list[Field | Items]


class Form(NamedTuple):
    """How one collection is stored in one event."""

    version: Version
    flags: int
    sizes: tuple[int, ...] = ()  # that all its generic objects have

    def has(self, bit: int) -> bool:
        return bool(self.flags >> bit & 1)

    def after(self, major: int, minor: int) -> bool:
        return self.version > (major, minor)


# With every field there is.
FULLEST = Form((99, 0), ~(1 << SUBSET_BIT))
_TAG = Field("tag", TAG)


def _if(condition: bool, *fields: Field | Items) -> Layout:
    return list(fields) if condition else []


def _floats(names: str) -> Layout:
    return [Field(name) for name in names.split()]


def _ints(names: str) -> Layout:
    return [Field(name, INT) for name in names.split()]


def _list(name: str, kind: str) -> Items:
    return Items(name, [Field("", kind)])


def _cell(has_both: bool) -> Layout:
    return _ints("cellID0 cellID1" if has_both else "cellID0")


def _particle(form: Form) -> Layout:
    end = [Field("endpoint", DOUBLE, 3), *_if(form.after(2, 6), Field("momentumAtEndpoint", FLOAT, 3))]
    return [
        *(_TAG, _list("parents", POINTER), *_ints("PDG generatorStatus simulatorStatus"), Field("vertex", DOUBLE, 3)),
        *(
            Field("time"),
            Field("momentum", FLOAT, 3),
            *_floats("mass charge"),
            Items("end", end, "simulatorStatus", 31),
        ),
        *_if(form.after(1, 51), Field("spin", FLOAT, 3), Field("colorFlow", INT, 2)),
    ]


def _sim_calorimeter_hit(form: Form) -> Layout:
    step = [*_if(form.after(2, 10), Field("stepLength")), Field("PDG", INT)]
    step += _if(form.after(1, 51), Field("stepPosition", FLOAT, 3))
    contribution = [Field("particle", POINTER), *_floats("energy time"), *_if(form.has(28), *step)]
    position = _if(form.has(31), Field("position", FLOAT, 3))
    return [*_cell(form.has(29)), Field("energy"), *position, Items("contributions", contribution), _TAG]


def _sim_tracker_hit(form: Form) -> Layout:
    return [
        *_cell(form.after(1, 51) and form.has(29)),
        *(Field("position", DOUBLE, 3), *_floats("eDep time"), Field("particle", POINTER)),
        *_if(form.has(30), Field("momentum", FLOAT, 3), *_if(form.after(1, 6), Field("pathLength"))),
        *(*_if(form.after(2, 7), Field("quality", INT)), _TAG),
    ]


def _calorimeter_hit(form: Form) -> Layout:
    return [
        *(*_cell(form.has(29)), Field("energy"), *_if(form.after(1, 9) and form.has(26), Field("energyError"))),
        *(*_if(form.has(27), Field("time")), *_if(form.has(31), Field("position", FLOAT, 3))),
        *(Field("type", INT), Field("rawHit", POINTER), *_tag_unless(form, 28)),
    ]


def _tag_unless(form: Form, bit: int) -> Layout:
    return _if(form is FULLEST or not form.has(bit), _TAG)


def _raw_calorimeter_hit(form: Form) -> Layout:
    return [*_cell(form.has(29)), *_ints("amplitude"), *_if(form.has(27), *_ints("timeStamp")), *_tag_unless(form, 28)]


def _tracker_hit(form: Form, *shape: Field | Items) -> Layout:
    return [
        *(*_if(form.after(1, 51), *_cell(form.has(31))), Field("type", INT), Field("position", DOUBLE, 3), *shape),
        *(Field("eDep"), *_if(form.after(1, 12), Field("eDepError")), Field("time")),
        *(*_if(form.after(1, 11), Field("quality", INT)), _list("rawHits", POINTER), _TAG),
    ]


def _track(form: Form) -> Layout:
    helix = [*_floats("D0 phi omega Z0 tanLambda"), Field("covMatrix", FLOAT, 15), Field("referencePoint", FLOAT, 3)]
    has_states, has_holes = form.version >= (2, 0), form.after(2, 21)
    return [
        Field("type", INT),
        Items("trackStates", [Field("location", INT), *helix]) if has_states else Items("trackStates", helix, 1),
        *(Field("chi2"), Field("ndf", INT), *_floats("dEdx dEdxError"), *_if(has_holes, Field("Nholes", INT))),
        *(Field("radiusOfInnermostHit"), _list("subdetectorHitNumbers", INT)),
        *(*_if(has_holes, _list("subdetectorHoleNumbers", INT)), _list("tracks", POINTER)),
        *(*_if(form.has(31), _list("trackerHits", POINTER)), _TAG),
    ]


_PARTICLE_ID = [Field("likelihood"), *_ints("type PDG algorithmType"), _list("parameters", FLOAT)]


def _cluster(form: Form) -> Layout:
    return [
        *(Field("type", INT), Field("energy"), *_if(form.after(1, 51), Field("energyError"))),
        *(Field("position", FLOAT, 3), Field("positionError", FLOAT, 6), *_floats("iTheta iPhi")),
        *(Field("directionError", FLOAT, 3), _list("shapeParameters", FLOAT), Items("particleIDs", _PARTICLE_ID)),
        *(_list("clusters", POINTER), *_if(form.has(31), Items("hits", [Field("", POINTER), Field("weight")]))),
        *(_list("subdetectorEnergies", FLOAT), _TAG),
    ]


def _reconstructed_particle(form: Form) -> Layout:
    return [
        *(Field("PDG", INT), Field("momentum", FLOAT, 3), Field("energy"), Field("covMatrix", FLOAT, 10)),
        *(*_floats("mass charge"), Field("referencePoint", FLOAT, 3), Items("particleIDs", [*_PARTICLE_ID, _TAG])),
        *(Field("particleIDUsed", POINTER), Field("goodnessOfPID")),
        *(_list(name, POINTER) for name in ("particles", "tracks", "clusters")),
        *(*_if(form.after(1, 7), Field("startVertex", POINTER)), _TAG),
    ]


def _vertex(_: Form) -> Layout:
    return [
        *(*_ints("primary algorithmType"), *_floats("chi2 probability"), Field("position", FLOAT, 3)),
        *(Field("covMatrix", FLOAT, 6), _list("parameters", FLOAT), Field("associatedParticle", POINTER), _TAG),
    ]


def _generic_object(form: Form) -> Layout:
    kinds = {"ints": INT, "floats": FLOAT, "doubles": DOUBLE}
    lengths: Sequence[int | str] = form.sizes or [f"number of {name}" for name in kinds]
    lists = (Items(name, [Field("", kinds[name])], length) for name, length in zip(kinds, lengths, strict=True))
    return [*(Field(length, COUNT) for length in lengths if isinstance(length, str)), *lists, _TAG]


def _tpc_hit(form: Form) -> Layout:
    raw = _if(form.has(31), _list("adcCounts", INT))
    return [*_cell(False), *_floats("time charge"), Field("quality", INT), *raw, *_tag_unless(form, 30)]


def _tracker_pulse(form: Form) -> Layout:
    errors = _if(form.after(1, 12) and form.has(30), Field("covMatrix", FLOAT, 3))
    return [*_cell(form.has(31)), *_floats("time charge"), *errors, Field("quality", INT), Field("data", POINTER), _TAG]


_PLANE = Field("u", FLOAT, 2), Field("v", FLOAT, 2), *_floats("du dv")
LAYOUTS: dict[str, Callable[[Form], Layout]] = {
    "MCParticle": _particle,
    "SimCalorimeterHit": _sim_calorimeter_hit,
    "SimTrackerHit": _sim_tracker_hit,
    "CalorimeterHit": _calorimeter_hit,
    "RawCalorimeterHit": _raw_calorimeter_hit,
    "TrackerHit": lambda form: _tracker_hit(form, Field("covMatrix", FLOAT, 6)),
    "TrackerHitPlane": lambda form: _tracker_hit(form, *_PLANE),
    "TrackerHitZCylinder": lambda form: _tracker_hit(form, Field("center", FLOAT, 2), *_floats("drphi dz")),
    "Track": _track,
    "Cluster": _cluster,
    "ReconstructedParticle": _reconstructed_particle,
    "Vertex": _vertex,
    "TPCHit": _tpc_hit,
    "TrackerRawData": lambda form: [*_cell(form.has(31)), Field("time", INT), _list("adcValues", SHORT), _TAG],
    "TrackerData": lambda form: [*_cell(form.has(31)), Field("time"), _list("chargeValues", FLOAT), _TAG],
    "TrackerPulse": _tracker_pulse,
    "LCIntVec": lambda _: [_list("", INT), _TAG],
    "LCFloatVec": lambda _: [_list("", FLOAT), _TAG],
    "LCStrVec": lambda _: [Items("", [_list("text", BYTE)]), _TAG],
    GENERIC: _generic_object,
    RELATION: lambda form: [Field("from", POINTER), Field("to", POINTER), *_if(form.has(31), Field("weight"))],
}


def layout_of(type_name: str, form: Form) -> Layout:
    return [Field("object", POINTER)] if form.has(SUBSET_BIT) else LAYOUTS[type_name](form)
