"""Marlin's calorimeter digitisers. It has one for each part and step, where we have one for each calorimeter."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.marlin.draft import Draft
from pipeline.marlin.job import MarlinProcessor
from processors.detector.description import CalorimeterName, Detector, Part

_SIM_DIGITAL = {
    "HCALThreshold": "thresholds",
    "EffMapConstantValue": "efficiency",
    "PolyaAverageCharge": "polya_mean",
    "PolyaWidthParameter": "polya_scale",
    "GasGapWidth": "gas_gap",
    "AngleCorrectionPower": "angle_power",
    "LinkSteps": "link_steps",
    "StepLengthCut": "min_step_length",
    "StepCellCenterMaxDistanceLayerDirection": "max_off_plane",
    "StepsMinDistanceRPCplaneDirection": "min_separation",
    "ChargeSplitterd": "spread_depth",
    "HCALCellSize": "pad_pitch",
    "RPC_PadSeparation": "pad_gap",
}
_PLAIN = {"type": "AnalogueDigitizer", "saturation": None, "pair_energy": 0, "time_window": None}


def _rounded(value: float, digits: int = 6) -> float:
    return float(f"{value:.{digits}g}")


class Digitizers:
    """Afterwards `made` has the calorimeters that are digitised, and `edits` what the job changes in the description.

    An edit is a calorimeter, the number of its part or None, a key and a value.
    """

    def __init__(self, draft: Draft, detector: Detector) -> None:
        self._draft, self._detector = draft, detector
        self.made: dict[CalorimeterName, dict[str, Any]] = {}
        self.edits: list[tuple[CalorimeterName, int | None, str, Any]] = []
        self._sources: dict[str, tuple[CalorimeterName, Part]] = {}  # by each name that the job gives a part's hits
        for name, calorimeter in detector.calorimeters.items():
            self._sources |= {each: (name, part) for part in calorimeter.parts for each in part.sim_names}
        self._mips: dict[str, float] = {}  # by a part's hits, as is:
        self._in_mips: dict[str, float] = {}  # its threshold
        makers = {
            "MergeCollections": self._merger,
            "RealisticCaloDigiSilicon": self._realistic,
            "RealisticCaloDigiScinPpd": self._realistic,
            "RealisticCaloRecoSilicon": self._scales,
            "RealisticCaloRecoScinPpd": self._scales,
            "BruteForceEcalGapFiller": self._gaps,
            "SimDigital": self._sim_digital,
            "SimDigitalToEnergy": self._levels,
            "DDSimpleMuonDigi": self._muon,
            "SimpleFCalDigi": self._forward,
            "DDCaloDigi": self._dd_calo,
        }
        for processor in draft.of_type(*makers):
            makers[processor.type](processor)

    def _parts(self, processor: MarlinProcessor, key: str, made: str = "") -> Iterator[tuple[CalorimeterName, Part]]:
        """Those that it reads; what it `made` of them belongs to them too."""
        outputs = processor.words(made) if made else []
        for place, name in enumerate(processor.words(key)):
            if name in self._sources:
                self._draft.steps.setdefault(processor.name, [])
                self._sources |= dict.fromkeys(outputs[place : place + 1], self._sources[name])
                yield self._sources[name]

    def _add(self, processor: MarlinProcessor, name: CalorimeterName, block: dict[str, Any], suffix: str = "") -> None:
        self.made[name] = self._draft.blocks[processor.name + suffix] = block
        self._draft.steps[processor.name].append(processor.name + suffix)

    def _scale(self, name: CalorimeterName, part: Part, scale: dict[int, float]) -> None:
        if list(scale) != list(part.scale) or not np.allclose([*scale.values()], [*part.scale.values()], 1e-4):
            place = self._detector.calorimeter(name).parts.index(part)
            self.edits.append((name, place, "scale", {layer: _rounded(value, 7) for layer, value in scale.items()}))

    def _merger(self, processor: MarlinProcessor) -> None:
        if not list(self._parts(processor, "InputCollections", "OutputCollection")):
            # ILD merges its two kinds of ECAL layers into the name that other models simulate directly.
            list(self._parts(processor, "OutputCollection"))

    def _realistic(self, processor: MarlinProcessor) -> None:
        for name, part in self._parts(processor, "inputHitCollections", "outputHitCollections"):
            mip = self._mips[part.hits] = processor.number("calibration_mip", 1e-4)
            light = processor.number("ppd_mipPe", 10) if "ScinPpd" in processor.type else 1
            unit = {"MIP": 1, "GeV": mip, "px": light}.get(processor.word("thresholdUnit", "MIP"), 1)
            in_mips = processor.number("threshold", 0.5) / unit
            if name in self.made:
                first = self.made[name]
                if in_mips != self._in_mips[name]:
                    first.setdefault("part_thresholds", {})[part.layout] = _rounded(in_mips * mip)
                continue
            window = [processor.number("timingWindowMin", -10), processor.number("timingWindowMax", 100)]
            block: dict[str, Any] = {
                "type": "AnalogueDigitizer",
                "calorimeter": name,
                "threshold": _rounded(in_mips * mip),
            }
            block["time_window"] = window if processor.is_on("timingCut", False) else None
            block["after_flight"] = processor.is_on("timingCorrectForPropagation", False)
            most = processor.number("elec_range_mip", 2500)
            if "ScinPpd" in processor.type:
                block |= {"pixels": int(processor.number("ppd_npix", 10000)), "photoelectrons": light}
                block["saturation"] = None if most * light > block["pixels"] else _rounded(most * mip)
            else:
                block |= {
                    "saturation": _rounded(most * mip),
                    "pair_energy": _rounded(1e-9 * processor.number("silicon_pairEnergy", 3.6)),
                }
            self._in_mips[name] = in_mips
            self._add(processor, name, block)

    def _scales(self, processor: MarlinProcessor) -> None:
        for name, part in self._parts(processor, "inputHitCollections", "outputHitCollections"):
            firsts = np.cumsum([0, *processor.numbers("calibration_layergroups")]).astype(int).tolist()
            if part.hits in self._mips and (factors := processor.numbers("calibration_factorsMipGev")):
                self._scale(
                    name, part, {layer: f / self._mips[part.hits] for layer, f in zip(firsts, factors, strict=False)}
                )

    def _gaps(self, processor: MarlinProcessor) -> None:
        list(self._parts(processor, "inputHitCollection", "outputHitCollection"))

    def _sim_digital(self, processor: MarlinProcessor) -> None:
        if list(self._parts(processor, "inputHitCollections", "outputHitCollections")) and "hcal" not in self.made:
            block = {
                ours: self._draft.value(processor, key)
                for key, ours in _SIM_DIGITAL.items()
                if processor.parameters.get(key)
            }
            if "functionRange" in processor.parameters:
                block["spread_range"] = int(
                    processor.number("functionRange", 30) / processor.number("HCALCellSize", 10)
                )
            self._add(processor, "hcal", {"type": "Digitizer"} | block)

    def _levels(self, processor: MarlinProcessor) -> None:
        if list(self._parts(processor, "inputHitCollections", "outputHitCollections")):
            levels = processor.numbers("EnergyCalibration")
            if levels and tuple(levels) != self._detector.calorimeter("hcal").level_energies:
                self.edits.append(("hcal", None, "level_energies", levels))

    def _muon(self, processor: MarlinProcessor) -> None:
        scale = processor.number("CalibrMUON", 120000)
        for name, part in self._parts(processor, "MUONCollections"):
            self._scale(name, part, {0: scale})
            if name not in self.made:
                # Its limits hold for the scaled energy, and ours for the deposit.
                limits = {"threshold": ("MuonThreshold", 0.025), "saturation": ("MaxHitEnergyMUON", 2.0)}
                block = {ours: _rounded(processor.number(*given) / scale, 4) for ours, given in limits.items()}
                self._add(processor, name, _PLAIN | {"calorimeter": name} | block)

    def _forward(self, processor: MarlinProcessor) -> None:
        for name, part in self._parts(processor, "FCALCollections", "FCALOutputCollection"):
            self._scale(name, part, {0: processor.number("CalibrFCAL", 31)})
            if name not in self.made:
                self._add(
                    processor, name, _PLAIN | {"calorimeter": name, "threshold": processor.number("FcalThreshold", 0)}
                )

    def _dd_calo(self, processor: MarlinProcessor) -> None:
        for label in ("ECAL", "HCAL"):
            for name, part in self._parts(processor, f"{label}Collections"):
                if name == "ecal":
                    factor = processor.number("ECALEndcapCorrectionFactor", 1.025) if part.layout != "barrel" else 1
                    self._scale(name, part, {0: processor.number("CalibrECAL", 40.91) * factor})
                else:
                    key = f"CalibrHCAL{'Other' if part.layout == 'ring' else part.layout.title()}"
                    self._scale(name, part, {0: processor.number(key, 0)})
                if name not in self.made:
                    mip = (
                        processor.number(f"Calib{label}MIP", 1e-4)
                        if processor.word(f"{label}ThresholdUnit") == "MIP"
                        else 1
                    )
                    block: dict[str, Any] = {
                        "calorimeter": name,
                        "threshold": _rounded(mip * processor.number(f"{label}Threshold", 5e-5)),
                    }
                    if processor.is_on(f"Use{label.title()}Timing", False):
                        ends = (
                            processor.number(f"{label}TimeWindowMin", -10),
                            processor.number(f"{label}BarrelTimeWindowMax", 100),
                        )
                        block |= {
                            "time_window": list(ends),
                            "after_flight": processor.is_on(f"{label}CorrectTimesForPropagation", False),
                        }
                    self._add(processor, name, _PLAIN | block, label.title())
