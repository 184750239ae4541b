"""The processor that writes a calibration file."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline import Accumulator, Batch, DataFile, InputError, OutputFile, Parameter, SteeringError
from pipeline.steering.yaml_file import load_model
from processors.common.particles import K0L, NEUTRON, PHOTON
from processors.detector.description import ECAL
from processors.energy.calibration import Calibration, CorrectionMethod, calibrated_content
from processors.energy.density import Neighbourhood
from processors.energy.plugin import formulas_in
from processors.truth.ancestry import TruthProcessor
from processors.tuning.calibration.fitter import Fitter, Task
from processors.tuning.calibration.formula_fits import Recipe
from processors.tuning.calibration.record import as_yaml, summary
from processors.tuning.calibration.showers import Probe, Showers, measure_showers

MIN_PHOTON_ENERGY = 0.1  # GeV; softer ones often leave no hit, and those that do are no fair sample
_ONLY_FOR_LEVELS = (
    *("correction", "max_ecal_fraction", "max_outer_fraction", "outer_shell", "split_at", "split_low_max"),
    *("formula", "keep_means", "degree", "test_fraction", "gap_width", "leakage_depth"),
)


class Calibrator(TruthProcessor, Accumulator):
    """Fits all constants of `AngularCorrection` and `EnergyEstimator` to true showers, and writes them as YAML.

    It learns from the generator's isolated photons, K0L and neutrons in any sample. For a semi-digital HCAL it also
    fits the paper's four formulas, to the K0L that pass its selection. What else the sample cannot determine is kept
    from `base` if that was made for the same calorimeter and digitiser, and is an error if not.
    """

    file: Path = OutputFile(
        "calibration.yaml", "The calibration goes into this file; --output sets it.", constant="output"
    )
    base: Path = DataFile(
        "calibrations", "ild", "This calibration's constants stay, if they hold, where the sample cannot fit them."
    )
    formula: Path | None = DataFile(
        "formulas", None, "The functions of this Python file are fitted too, as the paper's are.", constant="formula"
    )
    description: str = Parameter("", "A description of the sample goes into the file's record.")
    correction: CorrectionMethod = Parameter("power", "The constants are fitted to counts with this correction.")
    hadrons: list[int] = Parameter(
        [K0L, NEUTRON],
        "Hadrons of these unsigned PDG codes are used; the paper's formulas are fitted to the first.",
        min_length=1,
    )
    max_cos_theta: float = Parameter(0.95, "Particles with a larger |cos θ| are left out.", gt=0, le=1)
    isolation: float = Parameter(
        100.0, "A shower is left out if another's centre is this near to its own.", unit="mm", ge=0
    )
    max_ecal_fraction: float = Parameter(
        0.02, "The formulas' showers have at most this share of their energy in the ECAL; the paper's is 0.", ge=0, le=1
    )
    max_outer_fraction: float = Parameter(
        0.02, "The formulas' showers have at most this share of hits in the outer shell; the paper's is 0.", ge=0, le=1
    )
    outer_shell: float = Parameter(145.0, "The HCAL's outer shell is this thick.", unit="mm", ge=0)
    split_at: float = Parameter(400.0, "The split's high set is fitted and used above this many hits.", gt=0)
    split_low_max: float = Parameter(600.0, "The split's low set is fitted up to this many hits.", gt=0)
    degree: int = Parameter(2, "The polynomial has this degree.", ge=1, le=12)
    test_fraction: float = Parameter(0.2, "The polynomial is only tested on this share of the showers.", ge=0, lt=1)
    keep_means: bool = Parameter(
        False, "The quadratic formula puts the mean at each energy before the width, which the paper's χ² does not."
    )
    gap_width: float = Parameter(60.0, "Hits this near to a dead plane make up for it.", unit="mm", gt=0)
    leakage_depth: float = Parameter(150.0, "Hits this near to the back make up for leakage.", unit="mm", gt=0)
    ecal_density: Neighbourhood = Parameter(
        {"radius": 20, "knots": [1, 6, 25, 100]}, "An ECAL hit's density is measured with this radius and these knots."
    )
    hcal_density: Neighbourhood | None = Parameter(
        None, "An HCAL hit's density is measured with this radius and these knots; null follows from the cells."
    )
    amplitudes: tuple[float, float, float, float] = Parameter(
        (0.03, 0.1, 0.35, 1.5), "An analogue HCAL's hits are weighed at these rising energies.", unit="GeV"
    )

    def init(self) -> None:
        hcal = self.geometry.calorimeter("hcal")
        self._is_analogue = not hcal.level_energies
        idle, kind = (_ONLY_FOR_LEVELS, "analogue") if self._is_analogue else (["amplitudes"], "semi-digital")
        for key in (key for key in idle if getattr(self, key) != type(self.settings).model_fields[key].default):
            raise SteeringError(f"{key} has no effect, since the HCAL of {self.geometry.name} is {kind}")
        if min(np.diff([0, *self.amplitudes])) <= 0:
            raise SteeringError("the amplitudes must be positive and rise")
        if self.split_low_max < self.split_at:
            raise SteeringError("split_low_max must not be below split_at")
        formulas_in(self.formula)  # refuses a faulty file
        self._base = load_model(self.base, Calibration)
        lengths = self.isolation, self.outer_shell, self.gap_width, self.leakage_depth
        if self._is_analogue:
            around = self.hcal_density or Neighbourhood(radius=2 * hcal.cell_size, knots=(1, 4, 12, 30))
            self._probe = Probe(*lengths, self.ecal_density, around, self.amplitudes)
        else:
            around = self.hcal_density or Neighbourhood(radius=round(3.4 * hcal.cell_size), knots=(2, 8, 25, 70))
            self._probe = Probe(*lengths, self.ecal_density, around)

    def collect(self, batch: Batch) -> dict[str, Any]:
        showers = measure_showers(self, batch, self.hadrons, self._probe)
        return {name: [column] for name, column in vars(showers).items()} | {
            "events": len(batch),
            "files": [Path(batch.origin.name).name],
            "digitizers": [yaml.safe_dump(calibrated_content(self, batch)["digitizers"])],
        }

    def select(self, showers: Showers) -> tuple[np.ndarray, dict[str, int]]:
        """The paper's selection, and its cut flow."""
        hits = showers.counts.sum(axis=1)
        cuts = {
            f"isolated hadron showers with |cos θ| ≤ {self.max_cos_theta:g}": np.ones(len(showers), bool),
            f"of PDG code {self.hadrons[0]}, with HCAL hits": (np.abs(showers.pdg) == self.hadrons[0]) & (hits > 0),
            f"at most {100 * self.max_ecal_fraction:g} % of the energy in the ECAL": (
                showers.nominal[:, ECAL] <= self.max_ecal_fraction * showers.nominal.sum(axis=1)
            ),
            f"at most {100 * self.max_outer_fraction:g} % of the hits in the outer {self.outer_shell:g} mm": (
                showers.outer_hits <= self.max_outer_fraction * hits
            ),
        }
        if self._is_analogue:
            cuts = dict(list(cuts.items())[:1])
        passed = np.logical_and.accumulate(list(cuts.values()))
        return passed[-1], {"events": self.total["events"]} | dict(zip(cuts, passed.sum(axis=1).tolist(), strict=True))

    def _task(self, content: dict[str, Any]) -> Task:
        parts = [source.part for source in self.sources if source.calorimeter in ("ecal", "hcal")]
        return Task(
            self.name,
            self.geometry.name,
            content,
            has_ecal=any(source.calorimeter == "ecal" for source in self.sources),
            has_regions={part.layout == "barrel" for part in parts} == {True, False},
            correction=self.correction,
            probe=self._probe,
            recipe=Recipe(self.split_at, self.split_low_max, self.degree, self.test_fraction, self.keep_means),
            base=self._base,
            base_name=self.base.stem,
            formula=self.formula,
        )

    def end(self) -> dict[str, Any]:
        if len(digitizers := set(self.total["digitizers"])) > 1:
            raise InputError("the inputs were digitised with different settings")
        content = calibrated_content(self) | {"digitizers": yaml.safe_load(digitizers.pop())}
        showers = Showers.joined(self.total)
        showers = showers[showers.cos_theta <= self.max_cos_theta]
        hadrons = showers[showers.pdg != PHOTON]
        photons = showers[(showers.pdg == PHOTON) & (showers.energy > MIN_PHOTON_ENERGY)]
        selected, cut_flow = self.select(hadrons)
        fitter = Fitter(self._task(content))
        try:
            parts = fitter.fit(hadrons, photons, selected)
        except InputError as error:
            raise InputError(f"{error}\n" + "\n".join(f"{n:>8}  {cut}" for cut, n in cut_flow.items())) from None
        data = {
            "description": self.description,
            "files": list(dict.fromkeys(self.total["files"])),
            "events": self.total["events"],
            "hadrons": len(hadrons),
            "hadron_energies": (hadrons.energy.min(), hadrons.energy.max()),
            "photons": len(photons),
        }
        record = {"data": data, "cut_flow": cut_flow, f"kept_from_{self.base.stem}": fitter.kept, "fits": fitter.fits}
        fitted = {"photons": fitter.fits.get("photons"), "hadrons": fitter.fits.get("density")}
        parts["errors"] = self._base.errors.model_dump() | {
            key: fit.pop("resolution") for key, fit in fitted.items() if fit
        }
        correction = "none" if self._is_analogue else self.correction
        calibration = Calibration(detector=self.geometry.name, correction=correction, **content, **parts)
        self.job.outputs.draft(self.file).write_text(as_yaml(calibration, content, record), encoding="utf-8")
        return summary(calibration, cut_flow, fitter, self.base.stem) | {"file": str(self.file)}
