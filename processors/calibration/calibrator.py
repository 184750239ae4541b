"""The processor that writes a calibration file."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline import Accumulator, Batch, DataFile, InputError, OutputFile, Parameter, SteeringError
from pipeline.steering.yaml_file import load_model
from processors.calibration import weight_fits
from processors.calibration.formula_fits import Recipe, fit_formulas, has_span
from processors.calibration.showers import Probe, Showers, measure_showers
from processors.detector.description import ECAL, HCAL, MUON
from processors.energy.calibration import Calibration, CorrectionMethod, EcalScales, digitizer_settings
from processors.energy.density import Neighbourhood
from processors.energy.formulas import Formulas
from processors.particles import K0L, NEUTRON, PHOTON
from processors.truth.ancestry import TruthProcessor

ENOUGH = 100  # showers of the right kind, for a fit beyond the paper's; with fewer, the base's constants stay
ENOUGH_FOR_DENSITY = 300
MIN_PHOTON_ENERGY = 0.1  # GeV; softer ones often leave no hit, and those that do are no fair sample
_HEADER = (
    "# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.\n"
)


def _plain(value: Any, digits: int) -> Any:
    """Lists, dictionaries and rounded numbers, which YAML can write."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, digits) for item in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def _with_errors(values: Any, errors: Any) -> str:
    return ", ".join(f"{v:.4g} ± {e:.2g}" for v, e in zip(np.ravel(values), np.ravel(errors), strict=True))


class Calibrator(TruthProcessor, Accumulator):
    """Fits all constants of `AngularCorrection` and `EnergyEstimator` to true showers, and writes them as YAML.

    It learns from the generator's isolated photons, K0L and neutrons in any sample. The paper's four formulas are
    always fitted, to the K0L that pass its selection. What else the sample cannot determine is kept from `base`.
    """

    file: Path = OutputFile("calibration.yaml", "The file to write; --output sets it.", constant="output")
    base: Path = DataFile("calibrations", "ild", "The constants that stay where the sample has too few showers.")
    description: str = Parameter("", "Of the sample, for the file's record.")
    correction: CorrectionMethod = Parameter("power", "The correction of the counts that are fitted.")
    hadrons: list[int] = Parameter(
        [K0L, NEUTRON], "PDG codes, without sign; the paper's formulas are fitted to the first.", min_length=1
    )
    max_cos_theta: float = Parameter(0.95, "Particles nearer to the beam are left out.", gt=0, le=1)
    isolation: float = Parameter(100.0, "So are showers with another's centre this near to theirs.", unit="mm", ge=0)
    max_ecal_fraction: float = Parameter(0.02, "Selection: most energy in the ECAL; the paper's is 0.", ge=0, le=1)
    max_outer_fraction: float = Parameter(
        0.02, "Selection: most hits in the outer shell; the paper's is 0.", ge=0, le=1
    )
    outer_shell: float = Parameter(145.0, "That shell's thickness.", unit="mm", ge=0)
    split_at: float = Parameter(400.0, "The split's high set is fitted and used above this many hits.", gt=0)
    split_low_max: float = Parameter(600.0, "Its low set is fitted up to this many.", gt=0)
    degree: int = Parameter(2, "Of the polynomial.", ge=1, le=12)
    test_fraction: float = Parameter(0.2, "The share of showers that the polynomial is only tested on.", ge=0, lt=1)
    gap_width: float = Parameter(60.0, "Hits this near to a dead plane make up for it.", unit="mm", gt=0)
    leakage_depth: float = Parameter(150.0, "Hits this near to the back make up for leakage.", unit="mm", gt=0)
    ecal_density: Neighbourhood = Parameter({"radius": 20, "knots": [1, 6, 25, 100]}, "How ECAL density is measured.")
    hcal_density: Neighbourhood = Parameter({"radius": 35, "knots": [2, 8, 25, 70]}, "How HCAL density is measured.")

    def init(self) -> None:
        if not self.geometry.calorimeter("hcal").level_energies:
            raise SteeringError(f"the HCAL of {self.geometry.name} is not semi-digital: it has no level_energies")
        if self.split_low_max < self.split_at:
            raise SteeringError("split_low_max must not be below split_at")
        self._base = load_model(self.base, Calibration)
        lengths = self.isolation, self.outer_shell, self.gap_width, self.leakage_depth
        self._probe = Probe(*lengths, self.ecal_density, self.hcal_density)
        self._fits: dict[str, Any] = {}
        self._kept: list[str] = []

    def collect(self, batch: Batch) -> dict[str, Any]:
        showers = measure_showers(self, batch, self.hadrons, self._probe)
        return {name: [column] for name, column in vars(showers).items()} | {
            "events": len(batch),
            "files": [Path(batch.origin.name).name],
            "digitizers": [yaml.safe_dump(digitizer_settings(self, batch))],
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
        passed = np.logical_and.accumulate(list(cuts.values()))
        return passed[-1], {"events": self.total["events"]} | dict(zip(cuts, passed.sum(axis=1).tolist(), strict=True))

    def _can_fit(self, name: str, enough: bool | np.bool_) -> bool:
        if not enough:
            self._kept.append(name)
        return bool(enough)

    def _correct(self, hadrons: Showers) -> tuple[dict[str, Any], np.ndarray]:
        """The constants of the correction, and the counts that it gives."""
        if self.correction != "power":
            counts = hadrons.paper_counts if self.correction == "paper" else hadrons.counts
            return {"power": self._base.power}, counts
        # A gun inside the calorimeter has no ECAL before it, a difference that would be taken for that of the angle.
        usable = hadrons[
            hadrons.from_tracker & (hadrons.nominal[:, ECAL] < 0.5 * hadrons.energy) & (hadrons.energy > 5)
        ]
        if self._can_fit("power", np.sum(usable.cos_theta > 0.3) >= ENOUGH and has_span(usable.energy)):
            power, self._fits["power"] = weight_fits.fit_power(usable, self._base.ecal.hadronic, self._probe)
        elif self._base.power and (self._base.power.gap_width, self._base.power.leakage_depth) == (
            self.gap_width,
            self.leakage_depth,
        ):
            power = self._base.power
        else:
            raise InputError(
                f"too few events: the correction power needs {ENOUGH} hadrons at angles and of several energies, or a "
                f"base that holds it with the same lengths; or else give --set {self.name}.correction=paper"
            )
        counts = hadrons.power_counts(np.array(power.exponents), power.gap_weight, power.leakage_weight)
        return {"power": power}, counts

    def _fit_ecal(self, hadrons: Showers, photons: Showers, counts: np.ndarray, formulas: Formulas) -> dict[str, Any]:
        scales, weights = self._base.ecal.model_dump(), self._base.photons
        if self._can_fit("ecal.hadronic", hadrons.starts_in_ecal.sum() >= ENOUGH):
            early = hadrons[hadrons.starts_in_ecal]
            elsewhere = formulas.energy("split", counts[hadrons.starts_in_ecal]) + early.nominal[:, MUON]
            fitted = weight_fits.fit_ecal_scale("hadronic", early, elsewhere, weight_fits.hadron_sigma(early.energy))
            scales["hadronic"], self._fits["hadronic"] = fitted
        if self._can_fit("ecal.electromagnetic", len(photons) >= ENOUGH):
            elsewhere, sigma = photons.nominal[:, HCAL], weight_fits.photon_sigma(photons.energy)
            fitted = weight_fits.fit_ecal_scale("electromagnetic", photons, elsewhere, sigma)
            scales["electromagnetic"], self._fits["electromagnetic"] = fitted
            weights = None  # the base's would override this scale
        if self._can_fit("photons", len(photons) >= ENOUGH and has_span(photons.energy)):
            weights, self._fits["photons"] = weight_fits.fit_photons(photons)
        elif self._base.photons and not weights:
            self._kept.remove("photons")
        return {"ecal": EcalScales(**scales), "photons": weights}

    def _fit_density(self, hadrons: Showers, counts: np.ndarray, formulas: Formulas, scale: float) -> dict[str, Any]:
        # Weights for another digitiser would mislead, so the base's are not kept.
        if len(hadrons) < ENOUGH_FOR_DENSITY:
            return {"method": "split"}
        nominal, base, ecal_weights = np.array([scale, 0, *formulas.linear]), self._base.density, None
        if not self._can_fit("density's ECAL weights", hadrons.starts_in_ecal.sum() >= ENOUGH):
            ecal_weights = base.weights[:2] if base and base.ecal == self.ecal_density else np.repeat(nominal[:2], 4)
        density, self._fits["density"] = weight_fits.fit_density(hadrons, counts, nominal, self._probe, ecal_weights)
        return {"method": "density", "density": density}

    def end(self) -> dict[str, Any]:
        if len(digitizers := set(self.total["digitizers"])) > 1:
            raise InputError("the inputs were digitised with different settings")
        showers = Showers.joined(self.total)
        showers = showers[showers.cos_theta <= self.max_cos_theta]
        hadrons = showers[showers.pdg != PHOTON]
        photons = showers[(showers.pdg == PHOTON) & (showers.energy > MIN_PHOTON_ENERGY)]
        selected, cut_flow = self.select(hadrons)
        recipe = Recipe(self.split_at, self.split_low_max, self.degree, self.test_fraction)
        try:
            parts, counts = self._correct(hadrons)
            formulas, fits = fit_formulas(counts[selected], hadrons.energy[selected], recipe)
            self._fits |= fits
            parts |= self._fit_ecal(hadrons, photons, counts, formulas)
            parts |= self._fit_density(hadrons, counts, formulas, parts["ecal"].hadronic)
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
        record = {"data": data, "cut_flow": cut_flow, f"kept_from_{self.base.stem}": self._kept, "fits": self._fits}
        calibration = Calibration(
            detector=self.geometry.name,
            digitizers=yaml.safe_load(digitizers.pop()),
            correction=self.correction,
            formulas=formulas,
            **parts,
        )
        self._write(calibration, record)
        return self._summary(calibration, cut_flow)

    def _write(self, calibration: Calibration, record: dict[str, Any]) -> None:
        content = _plain(calibration.model_dump(exclude_none=True), 7)
        content |= {"digitizers": calibration.digitizers, "record": _plain(record, 4)}
        text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)
        self.job.outputs.draft(self.file).write_text(_HEADER + text, encoding="utf-8")

    def _summary(self, calibration: Calibration, cut_flow: dict[str, int]) -> dict[str, Any]:
        fits, power = self._fits, calibration.power
        lines: dict[str, Any] = {f"cut flow: {cut}": count for cut, count in cut_flow.items()}
        for name in ("linear", "quadratic", "split_low", "split_high", "polynomial"):
            lines[f"χ², {name}"] = (
                f"{fits[name]['chi2']:.3f} ± {fits[name]['chi2_error']:.3f} on {fits[name]['showers']} showers"
            )
        assert calibration.formulas
        lines["α, β, γ (GeV)"] = _with_errors(calibration.formulas.linear, fits["linear"]["errors"])
        if power and "power" in fits:
            for key, errors in fits["power"]["errors"].items():
                lines[f"correction: {key}"] = _with_errors(getattr(power, key), errors)
        for key, scale in calibration.ecal:
            if key in fits:
                lines[f"ECAL scale, {key}"] = _with_errors(scale, fits[key]["errors"])
        unfitted = f"split, since density needs {ENOUGH_FOR_DENSITY} hadrons"
        lines["method"] = f"density, from {fits['density']['showers']} hadrons" if "density" in fits else unfitted
        if self._kept:
            lines[f"too few showers, so kept from {self.base.stem}"] = ", ".join(self._kept)
        return lines | {"file": str(self.file)}
