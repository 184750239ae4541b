"""A calibration file, and the base of the processors that apply one."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pydantic
import yaml

from pipeline import Batch, DataFile
from pipeline.steering.yaml_file import load_model
from processors.detector.description import Data
from processors.detector.hits import HitProcessor
from processors.digitization.simulated import SETTINGS
from processors.energy.density import Density, Photons
from processors.energy.formulas import Formulas

Method = Literal["linear", "quadratic", "split", "polynomial", "density"]
CorrectionMethod = Literal["none", "paper", "power"]
Settings = dict[str, dict[str, Any]]  # of each calorimeter's digitiser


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


class Calibration(Data):
    """Only `ecal` is needed for a detector without a semi-digital HCAL."""

    detector: str | None = None
    digitizers: Settings = pydantic.Field(default_factory=dict)
    method: Method = "linear"
    correction: CorrectionMethod = "none"
    ecal: EcalScales
    power: Power | None = None
    formulas: Formulas | None = None
    density: Density | None = None
    photons: Photons | None = None
    record: dict[str, Any] | None = None  # for people: the data, the selection, uncertainties and χ²

    @pydantic.model_validator(mode="after")
    def _holds_its_correction(self) -> Self:
        if self.correction == "power" and not self.power:
            raise ValueError("the correction 'power' needs the section 'power'")
        return self


_parsed = cache(yaml.safe_load)


def digitizer_settings(processor: HitProcessor, batch: Batch) -> Settings:
    """Those of the ECAL and HCAL, where the hits say how they were made."""
    return {
        source.calorimeter: _parsed(texts[0])
        for source in processor.sources
        if source.calorimeter in ("ecal", "hcal") and (texts := batch.collection(source.name).metadata.get(SETTINGS))
    }


def differences(fitted: Settings, used: Settings) -> list[str]:
    return [
        f"the {calorimeter} digitiser's {key} = {value}, not {used[calorimeter][key]}"
        for calorimeter, settings in fitted.items()
        for key, value in settings.items()
        if used.get(calorimeter, {}).get(key, value) != value
    ]


class CalibratedProcessor(HitProcessor):
    calibration: Path = DataFile("calibrations", "ild", "The fitted constants.", constant="calibration")

    @cached_property
    def constants(self) -> Calibration:
        return load_model(self.calibration, Calibration)

    @property
    def is_semi_digital(self) -> bool:
        hcal = self.geometry.calorimeters.get("hcal")
        return bool(hcal and hcal.level_energies)
