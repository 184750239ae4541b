"""Giving clusters their energy."""

from typing import Any, Literal

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, SteeringError
from processors.clustering.clusters import COUNTS, Members, read_members, shapes_of
from processors.detector.description import CALORIMETERS, ECAL, HCAL, MUON
from processors.detector.hits import Hits
from processors.energy.angular import CORRECTION
from processors.energy.calibration import CalibratedProcessor, Method, differences, digitizer_settings
from processors.energy.density import Density, Photons, Response, Tally, density_sums, tally, with_counts
from processors.neural.inference import ModelProcessor
from processors.particles import PHOTON

EstimatorMethod = Method | Literal["network"]


def _respond(signals: list[np.ndarray], endcap_share: np.ndarray, response: Response) -> np.ndarray:
    """The energy that follows from the sum of the calorimeters' signals, shared out among them as those are."""
    total = np.sum(signals, axis=0)
    return (signals * response(total, endcap_share) / np.maximum(total, 1e-30)).T


def _photon_energies(sums: Tally, rows: np.ndarray, photons: Photons) -> np.ndarray:
    ecal = photons.ecal_energy * sums.nominal[rows, ECAL] + photons.ecal_hits * sums.ecal_hits[rows]
    return _respond([ecal, sums.nominal[rows, HCAL]], sums.endcap_share[rows], photons.response)


def _hadron_energies(hits: Hits, members: Members, sums: Tally, rows: np.ndarray, density: Density) -> np.ndarray:
    terms = with_counts(density_sums(hits, members, rows, density.ecal, density.hcal), sums.counts[rows])
    terms = (terms * density.weights).sum(axis=2)
    signals = [terms[:, :2].sum(axis=1), terms[:, 2:].sum(axis=1), density.muon_energy * sums.nominal[rows, MUON]]
    return _respond(signals, sums.endcap_share[rows], density.response)


class EnergyEstimator(CalibratedProcessor, ModelProcessor):
    """Sets each cluster's energy from its hits in all calorimeters.

    The SDHCAL paper's four methods are formulas of the hit counts, to which the ECAL's energy is added. `density`
    weighs each hit by how many lie around it. Counts are those of `AngularCorrection`, if that has run.
    `network` runs `model` on each cluster of a test-beam stack, and needs no calibration.
    """

    input: str = Input("Cluster", "CorrectedShowers", "The clusters.")
    output: str = Output("Cluster", "Clusters", "The same, with their energies in all and by calorimeter.")
    method: EstimatorMethod | None = Parameter(None, "For hadrons in a gaseous HCAL; null is the calibration's choice.")

    def init(self) -> None:
        self._method = self.method or self.constants.method
        self._mismatches: tuple[str, ...] = ()  # each is logged once by the process that meets it
        held = self.constants.density if self._method == "density" else self.constants.formulas
        if self._method == "network":
            if not self.model:
                raise SteeringError("the method network needs `model`")
            self.load_model(self.model)
            if not self.predictor.model.design.has_energy:
                raise SteeringError(f"the model {self.model.stem} gives no energy")
        elif self.is_semi_digital and not held:
            raise SteeringError(f"the calibration {self.calibration.stem} has no constants for {self._method}")

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters, hits, members = batch.collection(self.input), self.hits(batch), read_members(self, batch, self.input)
        if self._method == "network":
            energies = np.zeros((len(clusters), len(CALORIMETERS)))
            energies[:, HCAL] = self.predict(batch, members, clusters.events).energy
        else:
            self._report_mismatches(batch)
            energies = self._calibrated(clusters, hits, members, self._method)
        columns = {
            "energy": energies.sum(axis=1),
            "subdetectorEnergies.offsets": np.arange(len(clusters) + 1) * len(CALORIMETERS),
            "subdetectorEnergies": energies.ravel(),
        }
        return {self.output: clusters.replace(columns, {"subdetectorNames": list(CALORIMETERS)})}

    def _calibrated(self, clusters: Collection, hits: Hits, members: Members, method: Method) -> np.ndarray:
        """Each cluster's energy, by calorimeter."""
        constants, is_photon, shapes = self.constants, clusters["type"] == PHOTON, shapes_of(clusters)
        sums = tally(hits, members, self.geometry.front.endcap_z)
        if COUNTS[0] in shapes:
            sums = sums._replace(counts=np.column_stack([shapes[name] for name in COUNTS]).astype(float))

        energies = sums.nominal.copy()
        energies[:, ECAL] *= np.where(is_photon, constants.ecal.electromagnetic, constants.ecal.hadronic)
        if self.is_semi_digital and method == "density" and constants.density:
            rows = np.flatnonzero(~is_photon)
            energies[rows, : MUON + 1] = _hadron_energies(hits, members, sums, rows, constants.density)
        elif self.is_semi_digital and method != "density" and constants.formulas:
            energies[:, HCAL] = constants.formulas.energy(method, sums.counts)
        if constants.photons:
            rows = np.flatnonzero(is_photon)
            energies[rows, : HCAL + 1] = _photon_energies(sums, rows, constants.photons)
        return energies

    def _report_mismatches(self, batch: Batch) -> None:
        found = differences(self.constants.digitizers, digitizer_settings(self, batch))
        if self.constants.detector not in (None, self.geometry.name):
            found = [f"the detector {self.constants.detector}, not {self.geometry.name}"]
        correction = batch.collection(self.input).metadata.get(CORRECTION, [self.constants.correction])[0]
        if correction != self.constants.correction:
            found.append(f"the correction {self.constants.correction}, not {correction}")
        for mismatch in (text for text in found if text not in self._mismatches):
            self._mismatches += (mismatch,)
            self.log.warning("%s: the calibration %s was made for %s", self.name, self.calibration.stem, mismatch)

    def end(self) -> dict[str, Any]:
        return {"the calibration was made for": "; ".join(self._mismatches)} if self._mismatches else {}
