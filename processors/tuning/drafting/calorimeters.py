"""From the measured collections of one calorimeter to its entry in a description."""

from typing import Any, NamedTuple

import numpy as np

from pipeline import InputError
from processors.detector.description import Calorimeter
from processors.tuning.drafting.layout import Layout, face_and_back, first_thick_layer, pad_frames
from processors.tuning.drafting.response import ENOUGH, Deposits, Truth
from processors.tuning.drafting.text import Guess

_GAS = 2e-5  # GeV; a MIP leaves less than this only in a gas
_SAME_PLACE = 30.0  # mm
_LEVELS = (0.0367023, 0.0745279, 0.363042)  # ILD's, for steel and RPCs; only the clustering uses them
_EVENTS_FOR_RATIO = 50
_MUON_HIT = 0.05  # GeV that a muon's hit is to read


class Measured(NamedTuple):
    layout: Layout
    deposits: Deposits


class Part(NamedTuple):
    """Collections that fill one volume with different layers."""

    members: list[Measured]

    @property
    def layout(self) -> Layout:
        return self.members[0].layout

    @property
    def distances(self) -> dict[int, float]:
        return dict(sorted(item for each in self.members for item in each.layout.distances.items()))

    @property
    def deposits(self) -> Deposits:
        return Deposits.joined([each.deposits for each in self.members])


def parts_of(collections: list[Measured]) -> list[Part]:
    """Barrels first, and then the one with more hits."""
    parts: list[Part] = []
    for new in sorted(collections, key=lambda each: (not each.layout.is_barrel, -len(each.layout.layers))):
        for part in (part for part in parts if _fill_one_volume(part.layout, new.layout)):
            if not set(part.distances) & set(new.layout.distances):
                part.members.append(new)
                break
        else:
            if twin := next((part.layout.name for part in parts if _fill_one_volume(part.layout, new.layout)), None):
                raise InputError(
                    f"{twin} and {new.layout.name} measure the same layers, as where two technologies are simulated "
                    "at once. Leave out those of one technology with --ignore, which takes patterns such as '*RPC*'"
                )
            parts.append(Part([new]))
    return parts


def _fill_one_volume(one: Layout, other: Layout) -> bool:
    if (
        one.is_barrel != other.is_barrel
        or abs(min(one.distances.values()) - min(other.distances.values())) > _SAME_PLACE
    ):
        return False
    radii = [np.quantile(np.hypot(*each.position[:, :2].T), [0.05, 0.95]) for each in (one, other)]
    return one.is_barrel or min(radii[0][1], radii[1][1]) > max(radii[0][0], radii[1][0]) + _SAME_PLACE


def _shape(name: str, parts: list[Part]) -> dict[str, Any]:
    barrels, endcaps = ([part for part in parts if part.layout.is_barrel == wanted] for wanted in (True, False))
    if not barrels or not endcaps:
        missing = "endcap" if barrels else "barrel"
        raise InputError(f"too few events: the {name} shows no {missing}; the sample needs showers at all angles")
    sides, angle = barrels[0].layout.polygon
    radius, z = (round(face_and_back(own[0].distances)[0], 1) for own in (barrels, endcaps))
    shape = {"barrel_radius": radius, "endcap_z": z, "sides": sides, "first_side_angle": angle}
    return shape | {"cell_size": round(barrels[0].layout.cell_size, 3)}


def _entries(parts: list[Part]) -> list[dict[str, Any]]:
    first_endcap = next(part for part in parts if not part.layout.is_barrel)
    entries = []
    for part in parts:
        names = sorted(each.layout.name for each in part.members)
        layout = "barrel" if part.layout.is_barrel else "endcap" if part is first_endcap else "ring"
        own = {"sim_hits": names if len(names) > 1 else names[0], "hits": f"{names[0]}Digitised"}
        entries.append({"layout": layout, **own, "encoding": part.layout.encoding})
    return entries


def _mip(name: str, parts: list[Part], truth: Truth) -> float:
    if not (mip := truth.mip(Deposits.joined([part.deposits for part in parts]))):
        raise InputError(f"too few events: the {name} needs {ENOUGH} hits of charged particles that pass through it")
    return float(f"{mip:.3g}")


def draft_ecal(parts: list[Part], truth: Truth) -> tuple[dict[str, Any], Deposits]:
    """With its deposits in GeV of shower."""
    shape, entries, mip = _shape("ecal", parts), _entries(parts), _mip("ecal", parts, truth)
    front, whole = Calorimeter(**shape, parts=[]), Deposits.joined([part.deposits for part in parts]).above(mip / 2)
    scale, scaled = None, []
    for part, entry in zip(parts, entries, strict=True):
        thick, deposits = first_thick_layer(part.distances), part.deposits.above(mip / 2)
        if values := truth.ecal_scales(deposits, whole, thick, front):
            entry["scale"] = scale = {layer: round(value, 2) for layer, value in zip((0, thick), values, strict=False)}
            if thick and len(truth.particles.counts) < _EVENTS_FOR_RATIO:
                entry["scale"] = Guess(scale, "few events, so the ratio of thick layers to thin ones is rough")
        elif scale:
            entry["scale"] = Guess(scale, "too few photons here, so it is the scale of the part above")
        else:
            raise InputError(f"too few events: the ECAL's scale needs {ENOUGH} photons in {part.layout.name}")
        factors = np.array([*scale.values()])[np.searchsorted(np.array([*scale][1:]), deposits.layer, "right")]
        scaled.append(deposits._replace(energy=deposits.energy * factors))
    return shape | {"mip_deposit": mip, "parts": entries}, Deposits.joined(scaled)


def draft_hcal(parts: list[Part], truth: Truth, ecal: Deposits, front: Calorimeter) -> dict[str, Any]:
    shape, entries, mip = _shape("hcal", parts), _entries(parts), _mip("hcal", parts, truth)
    if mip > _GAS:
        scale = truth.hcal_scale(Deposits.joined([part.deposits for part in parts]).above(mip / 2), ecal, front)
        return shape | {"mip_deposit": mip, "parts": [entry | {"scale": {0: round(scale, 2)}} for entry in entries]}
    reached = "as far as these events reach"
    radius = max(np.hypot(*part.layout.position[:, :2].T).max() for part in parts) + shape["cell_size"]
    length = max(face_and_back(part.distances)[1] for part in parts if not part.layout.is_barrel)
    return shape | {
        "outer_radius": Guess(round(radius), reached),
        "outer_z": Guess(round(length), reached),
        "gaps_z": Guess([], "the |z| of dead planes between the barrel's wheels"),
        "level_energies": Guess(list(_LEVELS), "its deposits are those of a gas, so it is taken to be semi-digital"),
        "parts": [entry | pad_frames(part.layout) for entry, part in zip(entries, parts, strict=True)],
    }


def draft_muon_system(parts: list[Part], truth: Truth) -> dict[str, Any]:
    shape, mip = _shape("muon system", parts), _mip("muon system", parts, truth)
    scale = Guess({0: float(f"{_MUON_HIT / mip:.3g}")}, f"so that a muon's hit reads {_MUON_HIT} GeV; `tune` refits it")
    return shape | {"mip_deposit": mip, "parts": [entry | {"scale": scale} for entry in _entries(parts)]}
