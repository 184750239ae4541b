"""Which constants a sample can fit, in which order, and which stay as they were."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline import InputError
from processors.detector.description import ECAL, HCAL, MUON
from processors.energy.calibration import Calibration, CorrectionMethod, EcalScales, Power
from processors.energy.density import KNOTS, Density, Photons, Response, shower_variables
from processors.energy.formulas import Fitted, Formulas
from processors.energy.plugin import checksum_of, formulas_in
from processors.tuning.calibration import weight_fits
from processors.tuning.calibration.formula_fits import Recipe, fit_formulas, fit_own, has_span
from processors.tuning.calibration.showers import Probe, Showers

ENOUGH = 100  # showers of the right kind, for a fit beyond the paper's; with fewer, the base's may stay
ENOUGH_FOR_DENSITY, ENOUGH_FOR_ANALOGUE = 300, 150
MIN_POWER_ENERGY = 5.0  # GeV, of the hadrons that the angular correction is fitted to
INCLINED = 0.3  # it needs enough of them beyond this |cos θ|


class Task(NamedTuple):
    """What a calibration is made for, and what it starts from."""

    processor: str
    detector: str
    content: dict[str, Any]  # the geometry and the digitisers' settings
    has_ecal: bool
    has_regions: bool  # both a barrel and endcaps
    correction: CorrectionMethod
    probe: Probe
    recipe: Recipe
    base: Calibration
    base_name: str
    formula: Path | None = None  # of a user


class Fitter:
    """After `fit`, `fits` has each fit's χ² and errors, and `kept` names the constants that are the base's."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.fits: dict[str, Any] = {}
        self.kept: list[str] = []
        self.from_description: list[str] = []
        self.no_density = f"density needs {ENOUGH_FOR_DENSITY} hadrons"

    def _base_differs(self, *calorimeters: str, digitizers: bool = True) -> list[str]:
        """Why the base's constants for these calorimeters do not hold for this job."""
        geometry = {key: own for key, own in self._task.content["geometry"].items() if key in ("field", *calorimeters)}
        settings = {
            key: own for key, own in self._task.content["digitizers"].items() if digitizers and key in calorimeters
        }
        return self._task.base.mismatches({"geometry": geometry, "digitizers": settings}, self._task.detector)

    def _keep[Value](self, name: str, value: Value | None, differs: list[str], needs: str) -> Value:
        """One of the base's constants, for which the sample lacks the showers that it `needs`."""
        if value is None or differs:
            reason = f"was made for {differs[0]}" if differs else "does not hold it"
            raise InputError(
                f"too few events to fit {name}: the sample needs {needs}. "
                f"Nor can it be kept from the calibration {self._task.base_name}, which {reason}."
            )
        self.kept.append(name)
        return value

    def _power(self, hadrons: Showers, ecal_scale: float) -> Power | None:
        base, differs = self._task.base.power, self._base_differs("hcal")
        if base and (base.gap_width, base.leakage_depth) != (
            self._task.probe.gap_width,
            self._task.probe.leakage_depth,
        ):
            differs.append(f"gap_width = {base.gap_width:g} and leakage_depth = {base.leakage_depth:g}")
        if self._task.correction != "power":  # it is unused then, but `compare` can show it
            return self._keep("power", base, [], "") if base and not differs else None
        # A gun inside the calorimeter has no ECAL before it, a difference that would be taken for that of the angle.
        usable = hadrons[
            hadrons.from_tracker & (hadrons.nominal[:, ECAL] < hadrons.energy / 2) & (hadrons.energy > MIN_POWER_ENERGY)
        ]
        if np.sum(usable.cos_theta > INCLINED) >= ENOUGH and has_span(usable.energy):
            power, self.fits["power"] = weight_fits.fit_power(usable, ecal_scale, self._task.probe)
            return power
        needs = (
            f"{ENOUGH} hadrons that are inclined to the layers, and of several energies, for this angular correction"
            f" (--set {self._task.processor}.correction=paper needs none)"
        )
        return self._keep("power", base, differs, needs)

    def _counts(self, hadrons: Showers, power: Power | None) -> np.ndarray:
        if self._task.correction == "power" and power:
            return hadrons.power_counts(np.array(power.exponents), power.gap_weight, power.leakage_weight)
        return hadrons.paper_counts if self._task.correction == "paper" else hadrons.counts

    def _hadronic_scale(self, hadrons: Showers, counts: np.ndarray, formulas: Formulas) -> float:
        if hadrons.starts_in_ecal.sum() < ENOUGH:
            base, needs = self._task.base.ecal, f"{ENOUGH} hadrons that start to shower in the ECAL"
            return self._keep("ecal.hadronic", base.hadronic if base else None, self._base_differs("ecal"), needs)
        early = hadrons[hadrons.starts_in_ecal]
        elsewhere = formulas.energy("split", counts[hadrons.starts_in_ecal]) + early.nominal[:, MUON]
        sigma = weight_fits.hadron_sigma(early.energy)
        scale, self.fits["hadronic"] = weight_fits.fit_ecal_scale("hadronic", early, elsewhere, sigma)
        return scale

    def _endcap(self, name: str, showers: Showers, base: Response | None, *calorimeters: str) -> float | None:
        """The factor for the endcaps, or None if the showers can fit it.

        It is a ratio between two regions with one digitiser, so only another description makes the base's wrong.
        """
        if not self._task.has_regions:
            return 1.0
        if weight_fits.has_both_regions(showers):
            return None
        needs = f"{weight_fits.PER_REGION} such showers from the tracker in the barrel, and as many in the endcaps"
        differs = self._base_differs(*calorimeters, digitizers=False)
        if self._task.probe.amplitudes and (differs or not base):
            self.from_description.append(f"the endcaps' factor for {name}")  # its parts have scales of their own
            return 1.0
        return self._keep(f"{name}.response.endcap", base.endcap if base else None, differs, needs)

    def _photons(self, photons: Showers) -> tuple[float, Photons | None]:
        """The ECAL's electromagnetic scale, and the weights that take its place."""
        base = self._task.base
        if len(photons) < ENOUGH:
            scale, needs = base.ecal.electromagnetic if base.ecal else None, f"{ENOUGH} photons, as dijets have them"
            scale = self._keep("ecal.electromagnetic", scale, self._base_differs("ecal"), needs)
            return scale, self._keep("photons", base.photons, [], needs) if base.photons else None
        elsewhere, sigma = photons.nominal[:, HCAL], weight_fits.photon_sigma(photons.energy)
        scale, self.fits["electromagnetic"] = weight_fits.fit_ecal_scale("electromagnetic", photons, elsewhere, sigma)
        if not has_span(photons.energy):
            return scale, None
        endcap = self._endcap("photons", photons, base.photons.response if base.photons else None, "ecal")
        weights, self.fits["photons"] = weight_fits.fit_photons(photons, endcap)
        return scale, weights

    def _density(self, hadrons: Showers, counts: np.ndarray, formulas: Formulas, scale: float) -> Density | None:
        if len(hadrons) < ENOUGH_FOR_DENSITY:
            return None
        base, usual = self._task.base.density, hadrons[weight_fits.sets_the_scale(hadrons)]
        is_comparable = base is not None and self._task.base.correction == self._task.correction
        if not is_comparable and self._task.has_regions and not weight_fits.has_both_regions(usual):
            self.no_density = f"density needs {weight_fits.PER_REGION} hadrons in each of barrel and endcaps"
            return None
        endcap = self._endcap("density", usual, base.response if base else None, "ecal", "hcal")
        nominal = np.array([scale, 0, *formulas.linear])
        # Weights that too few showers bear on keep these values: the base's where they hold, else the plain sums'.
        start, fixed = np.append(np.repeat(nominal, KNOTS), 1.0), hadrons.starts_in_ecal.sum() < ENOUGH
        if (
            fixed and self._task.has_ecal and base and base.ecal == self._task.probe.ecal
        ):  # it holds, as its ECAL scale did
            start[: 2 * KNOTS] = self._keep("density's ECAL weights", base.weights[:2].ravel(), [], "")
        few_leak = (
            "muon" in self._task.content["geometry"] and np.sum(hadrons.nominal[:, MUON] > 0) < weight_fits.PER_WEIGHT
        )
        if few_leak and base and not self._base_differs("muon"):
            start[-1] = self._keep("density.muon_energy", base.muon_energy, [], "")
        density, self.fits["density"] = weight_fits.fit_density(
            hadrons, counts, nominal, self._task.probe, start, bool(fixed), endcap
        )
        return density

    def _own_formulas(self, file: Path, showers: Showers, counts: np.ndarray) -> dict[str, Fitted]:
        fitted, others = {}, shower_variables(showers.nominal, showers.ecal_hits, showers.endcap_share)
        for name, formula in formulas_in(file).items():
            constants, self.fits[name] = fit_own(name, formula, counts, others, showers.energy)
            fitted[name] = Fitted(code=checksum_of(file), constants=constants)
        return fitted

    def _fit_analogue(self, hadrons: Showers, photons: Showers) -> dict[str, Any]:
        if len(hadrons) < ENOUGH_FOR_ANALOGUE or not has_span(hadrons.energy):
            raise InputError(
                f"too few events: an analogue HCAL needs {ENOUGH_FOR_ANALOGUE} isolated neutral hadrons of several "
                f"energies, as about {ENOUGH_FOR_ANALOGUE} dijets have, but the sample has {len(hadrons)}"
            )
        base, parts = self._task.base.density, dict[str, Any]()
        if self._task.has_ecal:
            electromagnetic, parts["photons"] = self._photons(photons)
            parts["ecal"] = EcalScales(electromagnetic=electromagnetic, hadronic=electromagnetic)
        usual, nominal = hadrons[weight_fits.sets_the_scale(hadrons)], np.array([1.0, 0, 1, 0])
        endcap = self._endcap("density", usual, base.response if base else None, "ecal", "hcal")
        start = np.append(np.repeat(nominal, KNOTS), 1.0)
        if self._task.has_ecal and hadrons.starts_in_ecal.sum() < weight_fits.PER_WEIGHT:
            raise InputError(f"too few events: {weight_fits.PER_WEIGHT} hadrons must start to shower in the ECAL")
        parts["density"], self.fits["density"] = weight_fits.fit_density(
            hadrons, hadrons.counts, nominal, self._task.probe, start, False, endcap
        )
        return parts

    def fit(self, hadrons: Showers, photons: Showers, selected: np.ndarray) -> dict[str, Any]:
        if self._task.probe.amplitudes:
            return self._fit_analogue(hadrons, photons)
        # The fit of `power` needs the ECAL's scale and the other way round, so an unknown one takes a second round.
        known = None if self._base_differs("ecal") else self._task.base.ecal
        scale = known.hadronic if known else 1.0
        for _ in range(2 if self._task.has_ecal and not known else 1):
            self.kept.clear()
            power = self._power(hadrons, scale)
            counts = self._counts(hadrons, power)
            formulas, fits = fit_formulas(counts[selected], hadrons.energy[selected], self._task.recipe)
            self.fits |= fits
            scale = self._hadronic_scale(hadrons, counts, formulas) if self._task.has_ecal else scale
        parts: dict[str, Any] = {"power": power, "formulas": formulas}
        if self._task.formula:
            parts["own_formulas"] = self._own_formulas(self._task.formula, hadrons[selected], counts[selected])
        if self._task.has_ecal:
            electromagnetic, parts["photons"] = self._photons(photons)
            parts["ecal"] = EcalScales(electromagnetic=electromagnetic, hadronic=scale)
        density = self._density(hadrons, counts, formulas, scale)
        return parts | {"density": density, "method": "density" if density else "split"}
