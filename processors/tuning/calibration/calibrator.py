"""The processor that writes a calibration file."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline import Accumulator, Batch, DataFile, InputError, OutputFile, Parameter, SteeringError
from pipeline.steering.yaml_file import load_model
from processors.common.particles import K0L, NEUTRON, PHOTON
from processors.detector.description import ECAL, HCAL, MUON
from processors.energy.calibration import Calibration, CorrectionMethod, EcalScales, Power, calibrated_content
from processors.energy.density import KNOTS, Density, Neighbourhood, Photons, Response
from processors.energy.formulas import Formulas
from processors.truth.ancestry import TruthProcessor
from processors.tuning.calibration import weight_fits
from processors.tuning.calibration.formula_fits import Recipe, fit_formulas, has_span
from processors.tuning.calibration.showers import Probe, Showers, measure_showers

ENOUGH = 100  # showers of the right kind, for a fit beyond the paper's; with fewer, the base's may stay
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
    always fitted, to the K0L that pass its selection. What else the sample cannot determine is kept from `base`
    if that was made for the same calorimeter and digitiser, and is an error if not.
    """

    file: Path = OutputFile(
        "calibration.yaml", "The calibration goes into this file; --output sets it.", constant="output"
    )
    base: Path = DataFile(
        "calibrations", "ild", "This calibration's constants stay, if they hold, where the sample cannot fit them."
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
    gap_width: float = Parameter(60.0, "Hits this near to a dead plane make up for it.", unit="mm", gt=0)
    leakage_depth: float = Parameter(150.0, "Hits this near to the back make up for leakage.", unit="mm", gt=0)
    ecal_density: Neighbourhood = Parameter(
        {"radius": 20, "knots": [1, 6, 25, 100]}, "An ECAL hit's density is measured with this radius and these knots."
    )
    hcal_density: Neighbourhood = Parameter(
        {"radius": 35, "knots": [2, 8, 25, 70]}, "An HCAL hit's density is measured with this radius and these knots."
    )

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
        self._no_density = f"density needs {ENOUGH_FOR_DENSITY} hadrons"
        parts = [source.part for source in self.sources if source.calorimeter in ("ecal", "hcal")]
        self._has_ecal = any(source.calorimeter == "ecal" for source in self.sources)
        self._has_regions = {part.layout == "barrel" for part in parts} == {True, False}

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
        passed = np.logical_and.accumulate(list(cuts.values()))
        return passed[-1], {"events": self.total["events"]} | dict(zip(cuts, passed.sum(axis=1).tolist(), strict=True))

    def _base_differs(self, *calorimeters: str, digitizers: bool = True) -> list[str]:
        """Why the base's constants for these calorimeters do not hold for this job."""
        geometry = {key: own for key, own in self._content["geometry"].items() if key in ("field", *calorimeters)}
        settings = {key: own for key, own in self._content["digitizers"].items() if digitizers and key in calorimeters}
        return self._base.mismatches({"geometry": geometry, "digitizers": settings}, self.geometry.name)

    def _keep[Value](self, name: str, value: Value | None, differs: list[str], needs: str) -> Value:
        """One of the base's constants, for which the sample lacks the showers that it `needs`."""
        if value is None or differs:
            reason = f"was made for {differs[0]}" if differs else "does not hold it"
            raise InputError(
                f"too few events: {name} cannot be kept from the calibration {self.base.stem}, which {reason}. "
                f"To fit it, the sample needs {needs}"
            )
        self._kept.append(name)
        return value

    def _power(self, hadrons: Showers, ecal_scale: float) -> Power | None:
        base, differs = self._base.power, self._base_differs("hcal")
        if base and (base.gap_width, base.leakage_depth) != (self.gap_width, self.leakage_depth):
            differs.append(f"gap_width = {base.gap_width:g} and leakage_depth = {base.leakage_depth:g}")
        if self.correction != "power":  # it is unused then, but `compare` can show it
            return self._keep("power", base, [], "") if base and not differs else None
        # A gun inside the calorimeter has no ECAL before it, a difference that would be taken for that of the angle.
        usable = hadrons[
            hadrons.from_tracker & (hadrons.nominal[:, ECAL] < 0.5 * hadrons.energy) & (hadrons.energy > 5)
        ]
        if np.sum(usable.cos_theta > 0.3) >= ENOUGH and has_span(usable.energy):
            power, self._fits["power"] = weight_fits.fit_power(usable, ecal_scale, self._probe)
            return power
        needs = f"{ENOUGH} hadrons at angles and of several energies; or give --set {self.name}.correction=paper"
        return self._keep("power", base, differs, needs)

    def _counts(self, hadrons: Showers, power: Power | None) -> np.ndarray:
        if self.correction == "power" and power:
            return hadrons.power_counts(np.array(power.exponents), power.gap_weight, power.leakage_weight)
        return hadrons.paper_counts if self.correction == "paper" else hadrons.counts

    def _hadronic_scale(self, hadrons: Showers, counts: np.ndarray, formulas: Formulas) -> float:
        if hadrons.starts_in_ecal.sum() < ENOUGH:
            base, needs = self._base.ecal, f"{ENOUGH} hadrons that start to shower in the ECAL"
            return self._keep("ecal.hadronic", base.hadronic if base else None, self._base_differs("ecal"), needs)
        early = hadrons[hadrons.starts_in_ecal]
        elsewhere = formulas.energy("split", counts[hadrons.starts_in_ecal]) + early.nominal[:, MUON]
        sigma = weight_fits.hadron_sigma(early.energy)
        scale, self._fits["hadronic"] = weight_fits.fit_ecal_scale("hadronic", early, elsewhere, sigma)
        return scale

    def _endcap(self, name: str, showers: Showers, base: Response | None, *calorimeters: str) -> float | None:
        """The factor for the endcaps, or None if the showers can fit it.

        It is a ratio between two regions with one digitiser, so only another description makes the base's wrong.
        """
        if not self._has_regions:
            return 1.0
        if weight_fits.has_both_regions(showers):
            return None
        needs = f"{weight_fits.PER_REGION} such showers from the tracker in the barrel, and as many in the endcaps"
        differs = self._base_differs(*calorimeters, digitizers=False)
        return self._keep(f"{name}.response.endcap", base.endcap if base else None, differs, needs)

    def _photons(self, photons: Showers) -> tuple[float, Photons | None]:
        """The ECAL's electromagnetic scale, and the weights that take its place."""
        base = self._base
        if len(photons) < ENOUGH:
            scale, needs = base.ecal.electromagnetic if base.ecal else None, f"{ENOUGH} photons, as dijets have them"
            scale = self._keep("ecal.electromagnetic", scale, self._base_differs("ecal"), needs)
            return scale, self._keep("photons", base.photons, [], needs) if base.photons else None
        elsewhere, sigma = photons.nominal[:, HCAL], weight_fits.photon_sigma(photons.energy)
        scale, self._fits["electromagnetic"] = weight_fits.fit_ecal_scale("electromagnetic", photons, elsewhere, sigma)
        if not has_span(photons.energy):
            return scale, None
        endcap = self._endcap("photons", photons, base.photons.response if base.photons else None, "ecal")
        weights, self._fits["photons"] = weight_fits.fit_photons(photons, endcap)
        return scale, weights

    def _density(self, hadrons: Showers, counts: np.ndarray, formulas: Formulas, scale: float) -> Density | None:
        if len(hadrons) < ENOUGH_FOR_DENSITY:
            return None
        base, usual = self._base.density, hadrons[weight_fits.sets_the_scale(hadrons)]
        is_comparable = base is not None and self._base.correction == self.correction
        if not is_comparable and self._has_regions and not weight_fits.has_both_regions(usual):
            self._no_density = f"density needs {weight_fits.PER_REGION} hadrons in each of barrel and endcaps"
            return None
        endcap = self._endcap("density", usual, base.response if base else None, "ecal", "hcal")
        nominal = np.array([scale, 0, *formulas.linear])
        # Weights that too few showers bear on keep these values: the base's where they hold, else the plain sums'.
        start, fixed = np.append(np.repeat(nominal, KNOTS), 1.0), hadrons.starts_in_ecal.sum() < ENOUGH
        if fixed and self._has_ecal and base and base.ecal == self.ecal_density:  # it holds, as its ECAL scale did
            start[: 2 * KNOTS] = self._keep("density's ECAL weights", base.weights[:2].ravel(), [], "")
        few_leak = "muon" in self._content["geometry"] and np.sum(hadrons.nominal[:, MUON] > 0) < weight_fits.PER_WEIGHT
        if few_leak and base and not self._base_differs("muon"):
            start[-1] = self._keep("density.muon_energy", base.muon_energy, [], "")
        density, self._fits["density"] = weight_fits.fit_density(
            hadrons, counts, nominal, self._probe, start, bool(fixed), endcap
        )
        return density

    def _fit(self, hadrons: Showers, photons: Showers, selected: np.ndarray) -> dict[str, Any]:
        recipe = Recipe(self.split_at, self.split_low_max, self.degree, self.test_fraction)
        # The fit of `power` needs the ECAL's scale and the other way round, so an unknown one takes a second round.
        known = None if self._base_differs("ecal") else self._base.ecal
        scale = known.hadronic if known else 1.0
        for _ in range(2 if self._has_ecal and not known else 1):
            self._kept.clear()
            power = self._power(hadrons, scale)
            counts = self._counts(hadrons, power)
            formulas, fits = fit_formulas(counts[selected], hadrons.energy[selected], recipe)
            self._fits |= fits
            scale = self._hadronic_scale(hadrons, counts, formulas) if self._has_ecal else scale
        parts: dict[str, Any] = {"power": power, "formulas": formulas}
        if self._has_ecal:
            electromagnetic, parts["photons"] = self._photons(photons)
            parts["ecal"] = EcalScales(electromagnetic=electromagnetic, hadronic=scale)
        density = self._density(hadrons, counts, formulas, scale)
        return parts | {"density": density, "method": "density" if density else "split"}

    def end(self) -> dict[str, Any]:
        if len(digitizers := set(self.total["digitizers"])) > 1:
            raise InputError("the inputs were digitised with different settings")
        self._content = calibrated_content(self) | {"digitizers": yaml.safe_load(digitizers.pop())}
        showers = Showers.joined(self.total)
        showers = showers[showers.cos_theta <= self.max_cos_theta]
        hadrons = showers[showers.pdg != PHOTON]
        photons = showers[(showers.pdg == PHOTON) & (showers.energy > MIN_PHOTON_ENERGY)]
        selected, cut_flow = self.select(hadrons)
        try:
            parts = self._fit(hadrons, photons, selected)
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
        calibration = Calibration(detector=self.geometry.name, correction=self.correction, **self._content, **parts)
        self._write(calibration, record)
        return self._summary(calibration, cut_flow)

    def _write(self, calibration: Calibration, record: dict[str, Any]) -> None:
        content = _plain(calibration.model_dump(exclude_none=True), 7)
        content |= self._content | {"record": _plain(record, 4)}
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
        for key, scale in calibration.ecal or ():
            if key in fits:
                lines[f"ECAL scale, {key}"] = _with_errors(scale, fits[key]["errors"])
        unfitted = f"split, since {self._no_density}"
        lines["method"] = f"density, from {fits['density']['showers']} hadrons" if "density" in fits else unfitted
        if self._kept:
            lines[f"too few showers, so kept from {self.base.stem}"] = ", ".join(self._kept)
        return lines | {"file": str(self.file)}
