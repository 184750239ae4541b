"""Giving clusters their energy."""

from pathlib import Path

import numpy as np

from pipeline import Batch, Collection, DataFile, Input, Output, Parameter
from pipeline.steering.yaml_file import load_model
from processors.clustering.clusters import COUNTS, centres_and_energies, read_members, shapes_of
from processors.detector.description import CALORIMETERS, ECAL, HCAL
from processors.detector.hits import HitProcessor
from processors.energy.angular import count_hits
from processors.energy.formulas import Calibration, Method
from processors.particles import PHOTON


class EnergyEstimator(HitProcessor):
    """Sets each cluster's energy: a formula of its semi-digital hit counts, plus its hits in other calorimeters.

    The counts are those of `AngularCorrection` if that has run, and otherwise the plain ones.
    """

    input: str = Input("Cluster", "CorrectedShowers", "The clusters.")
    output: str = Output("Cluster", "Clusters", "The same, with their energies in all and by calorimeter.")
    method: Method = Parameter("split", "The formula.")
    calibration: Path = DataFile("calibrations", "paper", "Its coefficients and the ECAL's scales.")

    def init(self) -> None:
        self._calibration = load_model(self.calibration, Calibration)

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters, hits, members = batch.collection(self.input), self.hits(batch), read_members(self, batch, self.input)
        _, energies = centres_and_energies(hits, members)
        scales = self._calibration.ecal
        energies[:, ECAL] *= np.where(clusters["type"] == PHOTON, scales.electromagnetic, scales.hadronic)
        if (hcal := self.geometry.calorimeters.get("hcal")) and hcal.level_energies:
            shapes = shapes_of(clusters)
            corrected = COUNTS[0] in shapes
            counts = np.column_stack([shapes[name] for name in COUNTS]) if corrected else count_hits(hits, members)
            energies[:, HCAL] = self._calibration.energy(self.method, counts.astype(float))
        columns = {
            "energy": energies.sum(axis=1),
            "subdetectorEnergies.offsets": np.arange(len(clusters) + 1) * len(CALORIMETERS),
            "subdetectorEnergies": energies.ravel(),
        }
        return {self.output: clusters.replace(columns, {"subdetectorNames": list(CALORIMETERS)})}
