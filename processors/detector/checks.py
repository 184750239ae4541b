"""Checking a description against the hits, whatever name their file gives its detector.

A check fails only on what no event of the described detector can show, so no split of a job raises a false alarm.
"""

import numpy as np

from pipeline import Collection, InputError
from pipeline.events.cellid import parse_encoding
from processors.detector.content import DESCRIPTION, SETTINGS, calorimeter_content, differences, record_of
from processors.detector.description import CALORIMETERS, Calorimeter, CalorimeterName, Detector, Part
from processors.detector.field import FIELD_TOLERANCE

_SAMPLE = 1000  # hits of a collection in each batch
_ENOUGH = 10  # hits or pairs of hits that must agree
_ROUGH = 0.05
_ROUNDING = 1.0  # mm
CELL_AXES = ("x", "y"), ("cellX", "cellY"), ("x", "z")  # DD4hep's names for the fields of a square grid
_FINE = 0.01
type Tolerance = tuple[float, float]  # the shares by which cells may be smaller and larger
_FACED = CALORIMETERS[:2]  # reconstruction uses the faces of the ECAL and the HCAL


def check_hits(
    detector: Detector, name: CalorimeterName, part: Part, hits: Collection, tolerance: Tolerance | None = None
) -> None:
    """Refuse simulated or digitised hits that do not lie where the description has this part or its cells.

    `tolerance` is that of the cells' size. Pads and gap hits are placed by it; elsewhere it is only a scale.
    """
    if len(hits) < _ENOUGH or "layer" not in parse_encoding(part.encoding_of(hits)):
        return
    calorimeter, rows = detector.calorimeter(name), slice(None, None, 1 + len(hits) // _SAMPLE)
    layers = part.bit_field(hits, "layer").decode(hits["cellID"][rows])
    if not layers.any():  # as with hits that have no cell IDs
        return
    tolerance = tolerance or ((_FINE, _FINE) if calorimeter.level_energies or part.gap_hits else (_ROUGH, _ROUGH))
    problem = _cells(calorimeter, part, hits, tolerance)
    if name in _FACED and not problem:
        problem = _extent(calorimeter, part, _points(hits, rows), layers)
    if problem:
        raise contradiction(detector, name, f"{problem} in {hits.name}")


def check_digitized(detector: Detector, name: CalorimeterName, part: Part, hits: Collection) -> None:
    """Hits whose digitiser had the same description were checked then."""
    calorimeter, record = detector.calorimeter(name), record_of(hits, DESCRIPTION) or {}
    used = calorimeter_content(calorimeter) | {"field": detector.field}
    changed = list(differences(record, used))
    if record and not changed:
        return
    for change in changed:
        is_other_field = change.key == "field" and not np.isclose(change.used, change.recorded, FIELD_TOLERANCE)
        if is_other_field or change.key == "cell_size" or change.key.endswith((".scale", ".gap_hits")):
            raise contradiction(detector, name, f"{hits.name} was digitised with {change}")
    is_analogue_hcal = name == "hcal" and not calorimeter.level_energies
    if is_analogue_hcal and len(hits) >= _ENOUGH and np.isin(hits["energy"][:_SAMPLE], (1, 2, 3)).all():
        raise contradiction(detector, name, f"it has no level_energies, but {hits.name} holds threshold levels")
    if is_analogue_hcal and len(hits) >= 5 * _ENOUGH and len(np.unique(hits["energy"][:_SAMPLE])) <= 3:
        raise contradiction(detector, name, f"it has no level_energies, but {hits.name} holds only three energies")
    # A readout may have pads of its own, and ILD's SimDigital places pads by a pitch 4 % below that of its cells.
    has_own_pads = "pad_size" in (record_of(hits, SETTINGS) or {})
    tolerance = (np.inf, np.inf) if has_own_pads else (_ROUGH, _FINE) if calorimeter.level_energies else None
    check_hits(detector, name, part, hits, tolerance)


def contradiction(detector: Detector, name: str, problem: str) -> InputError:
    return InputError(
        f"the events contradict the {name} of the description {detector.name}: {problem}. "
        "Correct it, or give the file's own detector with --set detector=FILE.yaml"
    )


def _points(hits: Collection, rows: slice | np.ndarray) -> np.ndarray:
    return np.array([hits[f"position.{axis}"][rows] for axis in "xyz"], float)


def _extent(calorimeter: Calorimeter, part: Part, points: np.ndarray, layers: np.ndarray) -> str | None:
    along_z = np.abs(points[2:])
    if (along_z > calorimeter.outer_z + _ROUNDING).sum() >= _ENOUGH:
        return f"outer_z is {calorimeter.outer_z:g} mm, but there are hits at |z| = {along_z.max():.0f} mm"
    if part.layout == "ring":  # which has a face of its own
        return None
    key, face, distances = "endcap_z", calorimeter.endcap_z, along_z
    if part.layout == "barrel":
        key, face, distances = "barrel_radius", calorimeter.barrel_radius, calorimeter.side_normals @ points[:2]
    claim = f"{key} is {face:g} mm" + f", with {calorimeter.sides} sides" * (part.layout == "barrel")
    distance = distances.max(axis=0)
    if part.layout == "barrel" and (distance > calorimeter.outer_radius + _ROUNDING).sum() >= _ENOUGH:
        return f"outer_radius is {calorimeter.outer_radius:g} mm, but there are hits at {distance.max():.0f} mm"
    if (distance < face - _ROUNDING).sum() >= _ENOUGH:
        return f"{claim}, but there are hits at {distance.min():.0f} mm"
    # Where staves overlap, a first layer runs on behind the next side's face, so any side may be a hit's own.
    first, reach = layers <= 1, max(5 * calorimeter.cell_size, 0.01 * abs(face))
    is_near = ((distances[:, first] >= face - _ROUNDING) & (distances[:, first] <= face + reach)).any(axis=0)
    if np.count_nonzero(~is_near) >= max(_ENOUGH, len(is_near) / 2):
        return f"{claim}, but the first layer lies at {np.median(distance[first]):.0f} mm"
    return None


def _cells(calorimeter: Calorimeter, part: Part, hits: Collection, tolerance: Tolerance) -> str | None:
    """From pairs of hits in one chamber or wafer. Overlaid events add false pairs, which agree on nothing."""
    fields = parse_encoding(part.encoding_of(hits))
    if not (axes := next(([fields[u], fields[v]] for u, v in CELL_AXES if u in fields and v in fields), None)):
        return None
    cell_ids = hits["cellID"][:_SAMPLE]
    chamber = cell_ids & ~(axes[0].mask | axes[1].mask)
    rows = np.argsort(chamber, kind="stable")
    cells = np.hypot(*(np.diff(axis.decode(cell_ids[rows])) for axis in axes))
    pairs = np.flatnonzero((np.diff(chamber[rows]) == 0) & (cells > 0))
    sizes = np.linalg.norm(np.diff(_points(hits, rows))[:, pairs], axis=0) / cells[pairs]
    excess = sizes / calorimeter.cell_size - 1
    if len(sizes) < _ENOUGH or ((excess >= -tolerance[0]) & (excess <= tolerance[1])).mean() > 0.1:
        return None
    size = np.median(sizes)
    if size > 0 and (np.abs(sizes / size - 1) < 0.001).sum() >= max(_ENOUGH, len(sizes) / 2):
        return f"cell_size is {calorimeter.cell_size:g} mm, but cells lie {size:.4g} mm apart"
    return None
