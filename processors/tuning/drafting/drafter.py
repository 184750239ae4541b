"""The processor behind `makaira detector`."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, Input, InputError, OutputFile, Parameter, Port
from pipeline.events.collection import concatenate
from pipeline.events.model import DataType
from processors.detector.description import Calorimeter, Detector
from processors.detector.field import measured_fields
from processors.digitization.simulated import SimHitReader
from processors.tracking.helix import AT_LAST_HIT
from processors.truth.links import hit_makers
from processors.tuning.drafting.calorimeters import Measured, Part, draft_ecal, draft_hcal, draft_muon_system, parts_of
from processors.tuning.drafting.layout import Layout, TooFewHits
from processors.tuning.drafting.response import Deposits, Truth
from processors.tuning.drafting.text import Guess, as_yaml, guesses

# DD4hep's models name their readouts so. The forward calorimeters match none of these.
_NAMES = {"ecal": r"ecal", "hcal": r"(?<!l)hcal", "muon": r"yoke|muon"}
_GAS_TRACKER = r"tpc|dch|drift|straw"
_COPIES = r"LowPt|SpacePoint"  # what ILD's TPC stores beside its hits
_TYPES = ("SimCalorimeterHit", "SimTrackerHit", "Track", "TrackMCParticleLink")
_ENOUGH = 8  # particles that show the field


def _calorimeter_of(name: str) -> str | None:
    return next((kind for kind, pattern in _NAMES.items() if re.search(pattern, name, re.IGNORECASE)), None)


def _digitizer(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    if "level_energies" in entry:
        return {"type": "Digitizer", "thresholds": Guess([0.114, 6.12, 16.83], "ILD's RPCs, as is all else of it")}
    block = {"type": "AnalogueDigitizer", "calorimeter": name, "saturation": None, "pair_energy": 0}
    window = None if name == "muon" else Guess([-10, 100], "in ns; your readout's")
    return block | {"threshold": Guess(float(f"{entry['mip_deposit'] / 2:.3g}"), "half a MIP"), "time_window": window}


class DetectorDrafter(SimHitReader, Accumulator):
    """Drafts a detector's description from simulated events, and marks the values that it could not measure.

    The collections' names tell which calorimeter they belong to. Shapes and cells follow from the hits' positions and
    cell IDs; sampling fractions, a MIP's deposit and the field follow from the simulated particles.
    """

    file: Path = OutputFile(
        "detector.yaml", "The description goes into this file; --output sets it.", constant="output"
    )
    particles: str = Input("MCParticle", "MCParticles", "These simulated particles are the truth.")
    ignore: list[str] = Parameter([], "Collections of these names are left out; * and ? are wildcards.")

    _found: Mapping[str, Sequence[str]] = dict.fromkeys(_TYPES, ())

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        names = [name for name in existing if not any(fnmatchcase(name, pattern) for pattern in self.ignore)]
        owned = [name for name in sorted(names) if not existing[name].is_subset]
        self._found = {kind: [name for name in owned if existing[name].name == kind] for kind in _TYPES}

    @property
    def _calorimeter_hits(self) -> list[str]:
        return [name for name in self._found["SimCalorimeterHit"] if _calorimeter_of(name)]

    def inputs(self) -> list[Port]:
        steps = self.sim_ports(self._calorimeter_hits)
        return super().inputs() + steps + [Port(name, kind) for kind, names in self._found.items() for name in names]

    def collect(self, batch: Batch) -> dict[str, Any]:
        hits, reach, linked = {}, {}, set()
        for name in self._calorimeter_hits:
            own = batch.collection(name)
            if not own.encoding:
                raise InputError(f"{name} has no cell encoding, and so no layers; leave it out with --ignore {name}")
            columns = own["cellID"], np.column_stack(own.xyz("position")), own.finite("energy")
            hits[name] = own.encoding, *columns, hit_makers(batch, name, self.particles)
        for name in self._found["SimTrackerHit"]:
            reach[name] = np.column_stack(batch.collection(name).xyz("position"))
        for name in self._found["Track"]:
            tracks, pool = batch.collection(name), batch.pool(name)
            points = np.column_stack([tracks[f"trackStates.referencePoint.{axis}"] for axis in "xyz"])
            reach[name] = points[(tracks["trackStates.location"] == AT_LAST_HIT) & np.isfinite(points).all(axis=1)]
            links = self._found["TrackMCParticleLink"]
            linked |= {(name, each) for each in links if (pool.rows(batch.collection(each), "from") >= 0).any()}
        return {
            "batches": [(batch.collection(self.particles).loaded(), hits, reach)],
            "linked": sorted(linked),
            "names": [name for run in batch.origin.runs for name in run.get("detectorName", ())],
            "left out": [name for name in self._found["SimCalorimeterHit"] if name not in hits],
        }

    def _measured(self) -> dict[str, list[Measured]]:
        batches, found = self.total["batches"], dict[str, list[Measured]]()
        starts = np.cumsum([0, *(len(particles) for particles, *_ in batches)])
        for name in batches[0][1]:
            encodings, *columns = zip(*(hits[name] for _, hits, _ in batches), strict=True)
            columns[-1] = tuple(
                np.where(rows < 0, -1, rows + start) for rows, start in zip(columns[-1], starts, strict=False)
            )
            cell_ids, position, energy, makers = map(np.concatenate, columns)
            try:
                layout = Layout(name, encodings[0], cell_ids, position.astype(float))
            except TooFewHits:
                self._left_out.append(f"{name} (too few hits)")
                continue
            deposits = Deposits(energy, layout.layers, np.linalg.norm(position, axis=1), makers)
            found.setdefault(str(_calorimeter_of(name)), []).append(Measured(layout, deposits))
        return found

    def _calorimeters(self, truth: Truth) -> dict[str, Any]:
        parts: dict[str, list[Part]] = {name: parts_of(own) for name, own in self._measured().items()}
        for name in ("ecal", "hcal"):
            if name not in parts:
                raise InputError(f"the file has no simulated hits, or too few, in a collection with {name} in its name")
        ecal, deposits = draft_ecal(parts["ecal"], truth)
        drafted = {"ecal": ecal, "hcal": draft_hcal(parts["hcal"], truth, deposits, _front(ecal))}
        try:
            return drafted | {"muon": draft_muon_system(parts.get("muon", []), truth)}
        except InputError as error:
            self._left_out.append(f"the muon system ({error})")
            return drafted

    def _tracker(self) -> dict[str, Any]:
        reach = {
            name: np.concatenate([each[name] for *_, each in self.total["batches"]])
            for name in self.total["batches"][0][2]
        }
        simulated = [name for name in self._found["SimTrackerHit"] if len(reach[name]) and not re.search(_COPIES, name)]
        if not (names := simulated or [tracks for tracks, _ in self.total["linked"]]):
            raise InputError("the file has neither simulated tracker hits, nor tracks with links to their particles")
        points = np.concatenate([reach[name] for name in names])
        radius, length = np.quantile([np.hypot(*points[:, :2].T), np.abs(points[:, 2])], 0.999, axis=1).round().tolist()
        gas = [name for name in simulated if re.search(_GAS_TRACKER, name, re.IGNORECASE)]
        tracker = {"radius": radius, "half_length": length, "silicon": [name for name in simulated if name not in gas]}
        tracker["gas"] = Guess(gas, "told from silicon by name")
        for tracks, links in self.total["linked"][-1:]:
            tracker |= {"tracks": Guess(tracks, "the tracks that have links to particles"), "track_links": links}
        return tracker

    def end(self) -> dict[str, Any]:
        self._left_out = list(dict.fromkeys(self.total["left out"]))
        truth = Truth(concatenate([particles for particles, *_ in self.total["batches"]]))
        calorimeters = self._calorimeters(truth)
        fronts = {name: _front(calorimeters[name]) for name in ("ecal", "hcal")}
        fields = measured_fields(
            truth.particles, Detector.model_validate({"name": "", "field": 0, "calorimeters": fronts})
        )
        if len(fields) < _ENOUGH:
            raise InputError(
                f"too few events: the field needs {_ENOUGH} fast charged particles, but there are {len(fields)}"
            )
        blocks = {f"{name.capitalize()}Digi": _digitizer(name, entry) for name, entry in calorimeters.items()}
        content = {
            "name": next(iter(self.total["names"]), Guess(self.file.stem, "the file records no name")),
            "field": round(float(np.median(fields)) * 20) / 20,
            "tracker": self._tracker(),
            "calorimeters": calorimeters,
            "steering": {"constants": {"digitization": list(blocks)}, "processors": blocks},
        }
        self.job.outputs.draft(self.file).write_text(as_yaml(content, self._left_out), encoding="utf-8")
        lines = {"events": len(truth.particles.counts), "measured: field (T)": content["field"]}
        for name, entry in calorimeters.items():
            lines[f"measured: {name}"] = (
                f"from {entry['barrel_radius']:g} mm with {entry['sides']} sides, "
                f"endcaps from {entry['endcap_z']:g} mm, cells of {entry['cell_size']:g} mm"
            )
        lines |= {
            f"confirm: {path.removeprefix('steering.processors.')}": guess.reason for path, guess in guesses(content)
        }
        return lines | {"left out": ", ".join(self._left_out) or "nothing", "file": str(self.file)}


def _front(entry: dict[str, Any]) -> Calorimeter:
    keys = "barrel_radius", "endcap_z", "sides", "first_side_angle", "cell_size"
    return Calorimeter(**{key: entry[key] for key in keys}, parts=[])
