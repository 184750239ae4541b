"""Giving clusters their energy."""

from functools import partial
from pathlib import Path
from typing import cast, get_args

import numpy as np

from pipeline import Batch, Collection, Input, InputError, Output, Parameter, Port, SteeringError
from pipeline.base.errors import suggestion
from processors.common.particles import PHOTON
from processors.detector.description import CALORIMETERS, ECAL, HCAL, MUON
from processors.detector.hits import Hits
from processors.energy.angular import CORRECTION
from processors.energy.calibration import CalibratedProcessor, Errors, Method
from processors.energy.density import (
    Density,
    Photons,
    Response,
    Tally,
    density_sums,
    shower_variables,
    tally,
    with_counts,
)
from processors.energy.formulas import FormulaName
from processors.energy.plugin import checksum_of, formulas_in
from processors.flow.clusters import (
    COUNTS,
    OVERLAP,
    SHARE,
    Members,
    pointing_into,
    read_members,
    shapes_of,
    with_energies,
    with_shapes,
)
from processors.flow.moments import axis_and_errors
from processors.jets.isolation import energy_around
from processors.testbeam.neural.inference import ModelProcessor

METHODS = (*get_args(Method), "network")
_CROWD_ANGLE, _CROWD_ENERGY = 0.15, 4.0  # rad; the GeV within that angle which give half of `crowding_error`


def _respond(signals: list[np.ndarray], endcap_share: np.ndarray, response: Response) -> np.ndarray:
    """The energy that follows from the sum of the calorimeters' signals, shared out among them as those are."""
    total = np.sum(signals, axis=0)
    return (signals * response(total, endcap_share) / np.maximum(total, 1e-30)).T


def _photon_energies(sums: Tally, rows: np.ndarray, photons: Photons) -> np.ndarray:
    ecal = photons.ecal_energy * sums.nominal[rows, ECAL] + photons.ecal_hits * sums.ecal_hits[rows]
    return _respond([ecal, sums.nominal[rows, HCAL]], sums.endcap_share[rows], photons.response)


def _hadron_energies(hits: Hits, members: Members, sums: Tally, rows: np.ndarray, density: Density) -> np.ndarray:
    terms = density_sums(hits, members, rows, density.ecal, density.hcal, density.amplitudes)
    terms = (with_counts(terms, sums.counts[rows]) * density.weights).sum(axis=2)
    signals = [terms[:, :2].sum(axis=1), terms[:, 2:].sum(axis=1), density.muon_energy * sums.nominal[rows, MUON]]
    return _respond(signals, sums.endcap_share[rows], density.response)


class EnergyEstimator(CalibratedProcessor, ModelProcessor):
    """Sets each cluster's energy from its hits in all calorimeters, with its error and the shower's axis.

    The SDHCAL paper's four methods are formulas of the hit counts, to which the ECAL's energy is added. `density`
    weighs each hit by how many lie around it, and in an analogue HCAL also by its amplitude (software compensation).
    Counts are those of `AngularCorrection`, if that has run.
    `network` runs `model` on each cluster of a test-beam stack, and needs no calibration.
    """

    input: str = Input("Cluster", "CorrectedShowers", "The energies of these clusters are estimated.")
    output: str = Output(
        "Cluster", "Clusters", "This gets the input's clusters, with their energies in all and by calorimeter."
    )
    method: str | None = Parameter(
        None,
        f"A semi-digital HCAL's hadrons get this method: {', '.join(METHODS)} or a function of `formula`; "
        "null is the calibration's own.",
    )
    crowding_error: float = Parameter(0.35, "Amid other showers, an energy's error grows by up to this share.", ge=0)
    species_error: float = Parameter(
        1.1, "A hadron's error has this term, since a nucleon's mass is not seen as a kaon's is.", unit="GeV", ge=0
    )

    def inputs(self) -> list[Port]:
        return super().inputs() + [Port(name, "CalorimeterHit", optional=True) for name in self.twins_in_gev.values()]

    def outputs(self) -> list[Port]:
        return super().outputs() + [Port(name, "CalorimeterHit", optional=True) for name in self.twins_in_gev.values()]

    def _check_own_formula(self, name: str, file: Path) -> None:
        fitted = (self.constants.own_formulas or {}).get(name)
        if not fitted or fitted.code != checksum_of(file):
            why = "was fitted to another version of" if fitted else "has no constants for"
            raise SteeringError(
                f"the calibration {self.calibration.stem} {why} {name}; run calibrate with --set formula={file}"
            )

    def init(self) -> None:
        own = formulas_in(self.formula)
        if self.method not in (None, *METHODS, *own):
            raise SteeringError(f"there is no method '{self.method}'; {suggestion(str(self.method), [*METHODS, *own])}")
        if self.method == "network":
            if not self.model:
                raise SteeringError("the method network needs `model`")
            self.load_model(self.model)
            if not self.predictor.model.design.has_energy:
                raise SteeringError(f"the model {self.model.stem} gives no energy")
            return
        if self.model or self.device != "cpu":
            raise SteeringError(
                "`model` and `device` have no effect unless `method` is network; set that, or unset them"
            )
        self.check_calibration()
        constants, name = self.constants, f"the calibration {self.calibration.stem}"
        if not constants.ecal and any(source.calorimeter == "ecal" for source in self.sources):
            raise SteeringError(f"{name} has no constants for an ECAL")
        if not self.is_semi_digital:
            if self.method:
                raise SteeringError(f"method has no effect, since {self.geometry.name} has no semi-digital HCAL")
        elif not (method := self.method or constants.method):
            raise SteeringError(f"{name} has no `method`; add it there, or give --set {self.name}.method=...")
        elif method in own and self.formula:
            self._check_own_formula(method, self.formula)
        elif not (constants.density if method == "density" else constants.formulas):
            raise SteeringError(f"{name} has no constants for {method}")

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters, hits, members = batch.collection(self.input), self.hits(batch), read_members(self, batch, self.input)
        if self.method == "network":
            energies = np.zeros((len(clusters), len(CALORIMETERS)))
            energies[:, HCAL] = self.predict(batch, members, clusters.events).energy
        else:
            self.check_calibration(batch, self._correction(clusters))
            energies = self._calibrated(clusters, hits, members, self.method or self.constants.method)
        shapes, made = shapes_of(clusters), self._hits_in_gev(batch)
        if SHARE in shapes:
            overlap = shapes[SHARE] * shapes.get(OVERLAP, 1)
            energies *= overlap[:, None]
            clusters = with_shapes(clusters, {SHARE: np.ones(len(clusters)), OVERLAP: overlap})
        errors, total = Errors() if self.method == "network" else self.constants.errors, energies.sum(axis=1).clip(0)
        columns = axis_and_errors(
            hits, members, np.column_stack(clusters.xyz("position")), self.geometry.front.cell_size
        )
        columns["energyError"] = self._errors(clusters, total, errors)
        return made | {
            self.output: pointing_into(with_energies(clusters, energies).replace(columns), self.twins_in_gev)
        }

    def _errors(self, clusters: Collection, energy: np.ndarray, errors: Errors) -> np.ndarray:
        vectors, rows = np.column_stack([*clusters.xyz("position"), energy]).astype(float), np.arange(len(clusters))
        around = energy_around(clusters.offsets, vectors, rows, clusters.events, np.cos(_CROWD_ANGLE))
        factor = 1 + self.crowding_error * around / (around + _CROWD_ENERGY)
        unknown_mass = np.minimum(self.species_error, energy / 3)
        hadrons = np.hypot(factor * errors.hadrons(energy), unknown_mass)
        return np.where(clusters["type"] == PHOTON, factor * errors.photons(energy), hadrons)

    def _hits_in_gev(self, batch: Batch) -> dict[str, Collection]:
        """Those that the events do not have yet."""
        made = {}
        for name, twin in self.twins_in_gev.items():
            levels = batch.collection(name)
            if twin not in batch:
                nominal = np.array([0, *(self.geometry.calorimeter("hcal").level_energies or ())], np.float32)
                made[twin] = levels.replace({"energy": nominal[levels["energy"].astype(int)]})
            # By position, since ILD's own keep only half of each cell ID.
            elif not np.array_equal(batch.collection(twin).xyz("position"), levels.xyz("position")):
                raise InputError(f"{twin} must hold the hits of {name}, in their order")
        return made

    def _correction(self, clusters: Collection) -> str | None:
        """The one behind the clusters' counts; None if that is unknown or does not matter."""
        if not self.is_semi_digital or not len(clusters):
            return None
        if COUNTS[0] not in shapes_of(clusters):
            return "none"
        return next(iter(clusters.metadata.get(CORRECTION, ())), None)

    def _calibrated(self, clusters: Collection, hits: Hits, members: Members, method: str | None) -> np.ndarray:
        """Each cluster's energy, by calorimeter."""
        constants, is_photon, shapes = self.constants, clusters["type"] == PHOTON, shapes_of(clusters)
        sums = tally(hits, members, self.geometry.front.endcap_z)
        if COUNTS[0] in shapes:
            sums = sums._replace(counts=np.column_stack([shapes[name] for name in COUNTS]).astype(float))

        energies = sums.nominal.copy()
        if constants.ecal:
            energies[:, ECAL] *= np.where(is_photon, constants.ecal.electromagnetic, constants.ecal.hadronic)
        if constants.density and (method == "density" or not self.is_semi_digital):
            rows = np.flatnonzero(~is_photon)
            energies[rows, : MUON + 1] = _hadron_energies(hits, members, sums, rows, constants.density)
        elif constants.formulas and constants.own_formulas and method in (own := formulas_in(self.formula)):
            variables = shower_variables(sums.nominal, sums.ecal_hits, sums.endcap_share)
            others, values = (
                {key: column[:, None] for key, column in variables.items()},
                constants.own_formulas[method].constants,
            )
            energies[:, HCAL] = constants.formulas.continued(
                partial(own[method], others=others, constants=values), sums.counts
            )
        elif self.is_semi_digital and constants.formulas:
            energies[:, HCAL] = constants.formulas.energy(cast(FormulaName, method), sums.counts)
        if constants.photons:
            rows = np.flatnonzero(is_photon)
            energies[rows, : HCAL + 1] = _photon_energies(sums, rows, constants.photons)
        return energies
