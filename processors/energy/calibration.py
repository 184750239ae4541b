"""A calibration file, and the base of the processors that apply one."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pydantic

from pipeline import Batch, DataFile
from pipeline.steering.yaml_file import load_model
from processors.detector.content import Record, geometry_by_name
from processors.detector.description import Data
from processors.detector.fitted import FittedProcessor, content_of, digitizer_settings, mismatches
from processors.detector.hits import HitProcessor
from processors.energy.density import Density, Photons
from processors.energy.formulas import Fitted, Formulas

Method = Literal["linear", "quadratic", "split", "polynomial", "density"]
CorrectionMethod = Literal["none", "paper", "power"]
CALIBRATED = ("ecal", "hcal", "muon")  # the energy in the other calorimeters is added as it is


class EcalScales(Data):
    electromagnetic: pydantic.PositiveFloat
    hadronic: pydantic.PositiveFloat


class Power(Data):
    """A hit counts (1/cos α)^exponent × (1 + gap_weight × nearness to a gap + leakage_weight × that to the back)."""

    exponents: tuple[float, float, float]
    gap_weight: pydantic.NonNegativeFloat
    gap_width: pydantic.PositiveFloat
    leakage_weight: pydantic.NonNegativeFloat
    leakage_depth: pydantic.PositiveFloat


class Resolution(Data):
    """σ(E) = stochastic √E ⊕ constant E, in GeV."""

    stochastic: pydantic.NonNegativeFloat
    constant: pydantic.NonNegativeFloat

    def __call__(self, energy: np.ndarray) -> np.ndarray:
        return np.sqrt(self.stochastic**2 * energy + (self.constant * energy) ** 2)


class Errors(Data):
    """The defaults are for a silicon and tungsten ECAL before a steel HCAL."""

    photons: Resolution = Resolution(stochastic=0.17, constant=0.01)
    hadrons: Resolution = Resolution(stochastic=0.5, constant=0.04)


class Calibration(Data):
    """Only `ecal` is needed for a detector without a semi-digital HCAL."""

    detector: str | None = None
    geometry: dict[str, Any] | None = None
    digitizers: dict[str, dict[str, Any]] = pydantic.Field(default_factory=dict)  # their settings, by calorimeter
    method: Method | None = None
    correction: CorrectionMethod = "none"
    ecal: EcalScales | None = None
    power: Power | None = None
    formulas: Formulas | None = None
    own_formulas: dict[str, Fitted] | None = None
    density: Density | None = None
    photons: Photons | None = None
    errors: Errors = Errors()
    record: dict[str, Any] | None = None  # for people: the data, the selection, uncertainties and χ²

    @pydantic.model_validator(mode="after")
    def _holds_its_correction(self) -> Self:
        if self.correction == "power" and not self.power:
            raise ValueError("the correction 'power' needs the section 'power'")
        if (self.formulas or self.density) and "correction" not in self.model_fields_set:
            raise ValueError("'correction' is missing: it must say which counts the constants were fitted to")
        return self

    def mismatches(self, used: Record, detector: str) -> list[str]:
        """How a job with this content and name of its detector differs from what the calibration records."""
        geometry = self.geometry or (geometry_by_name(self.detector) if self.detector else None)
        found = mismatches({"geometry": geometry, "digitizers": self.digitizers}, used)
        if not geometry and self.detector not in (None, detector):
            found.insert(0, f"the detector {self.detector}, not {detector}")
        return found


def calibrated_content(processor: HitProcessor, batch: Batch | None = None) -> Record:
    """The part of a job's content that a calibration depends on."""
    content = content_of(processor, batch, CALIBRATED)
    del content["geometry"]["tracker"]
    for name in content["geometry"].keys() & CALIBRATED:
        del content["geometry"][name]["mip_deposit"]
    return content


class CalibratedProcessor(FittedProcessor):
    calibration: Path = DataFile(
        "calibrations", "ild", "The fitted constants come from this calibration file.", constant="calibration"
    )

    formula: Path | None = DataFile(
        "formulas", None, "The functions of this Python file are further methods for the energy.", constant="formula"
    )

    _accepted: object = None  # the digitisers and the correction that last passed the check

    @cached_property
    def constants(self) -> Calibration:
        return load_model(self.calibration, Calibration)

    @property
    def is_semi_digital(self) -> bool:
        hcal = self.geometry.calorimeters.get("hcal")
        return bool(hcal and hcal.level_energies)

    def check_calibration(self, batch: Batch | None = None, correction: str | None = None) -> None:
        """Refuse it if it was made for another description, other hits than the batch's, or another `correction`."""
        if (case := (None if batch is None else digitizer_settings(self, batch), correction)) == self._accepted:
            return
        constants, used = self.constants, calibrated_content(self, batch)
        found = constants.mismatches(used, self.geometry.name)
        settings: Record = {}
        is_for_levels = bool(constants.formulas or (constants.density and not constants.density.amplitudes))
        if not found and not self.is_semi_digital and is_for_levels:
            found.append("a semi-digital HCAL, but the description has no level_energies")
        if not found and self.is_semi_digital and constants.density and constants.density.amplitudes:
            found.append("an analogue HCAL, but the description has level_energies")
        if correction not in (None, constants.correction):
            found.append(f"the correction {constants.correction}, not {correction}")
            settings["Calibration.correction"] = correction
        refit = None  # the Calibrator fits only whole corrections
        if "hcal" in self.geometry.calorimeters and correction in (None, *get_args(CorrectionMethod)):
            refit = "sdhcal-calibrate" if self.geometry.calorimeter("hcal").stack else "calibrate"
        self.refuse(f"the calibration {self.calibration.stem}", found, refit, used["digitizers"], settings)
        self._accepted = case
