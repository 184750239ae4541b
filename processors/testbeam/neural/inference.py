"""The processors that apply a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from pipeline import Batch, Collection, DataFile, Input, Output, Parameter
from processors.common.particles import CHARGES
from processors.common.weights import described_by, require_torch
from processors.detector.fitted import FittedProcessor, digitizer_settings
from processors.flow.clusters import Members, read_members
from processors.testbeam.neural.features import clouds_of
from processors.testbeam.nodes import readout_of, showers_of

if TYPE_CHECKING:
    from processors.testbeam.neural.predictor import Prediction


class ModelProcessor(FittedProcessor):
    """A processor that can run a model from `ShowerTrainer` on clusters."""

    model: Path | None = DataFile(
        "models", None, "This model is run: a shipped one, or one from dhcal-train.", constant="model"
    )
    device: Literal["cpu", "cuda"] = Parameter("cpu", "The model runs on this device; cuda needs a job of one process.")

    def companions(self, path: Path) -> list[Path]:
        return described_by(path) if path == self.model else []

    def load_model(self, path: Path) -> None:
        require_torch()
        from processors.testbeam.neural.predictor import Predictor

        self.geometry.stack  # noqa: B018 - refuses a detector that is none
        self.predictor, self._model_name = Predictor(path, self.device), path.stem

    def predict(self, batch: Batch, members: Members, events: np.ndarray) -> Prediction:
        if len(batch):
            readout = readout_of(self, batch)
            found, kind = self.predictor.model.mismatches(readout), "Semi" * ("thresholds" in readout) + "Digital"
            digitizers = digitizer_settings(self, batch)
            self.refuse(f"the model {self._model_name}", found, "dhcal-train", digitizers, {"readout": kind})
        grid, showers = showers_of(self, batch, members)
        return self.predictor(clouds_of(showers, grid, events))


class ShowerNetwork(ModelProcessor):
    """Makes a PFO of each cluster in a stack, with the energy and the species that a trained model gives it.

    The energy is what a calorimeter can see, so it leaves out a nucleon's mass, and the PFO is massless. It points
    along the beam. `goodnessOfPID` is the species' probability. What the model does not predict is 0.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    model: Path = DataFile(
        "models", "dhcal-joint", "The model to run: a shipped one, or one from dhcal-train.", constant="model"
    )
    clusters: str = Input("Cluster", "Showers", "The model is run on these clusters.")
    pfos: str = Output("ReconstructedParticle", "PFOs", "This gets one PFO for each cluster.")

    def init(self) -> None:
        self.load_model(self.model)

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters, design = batch.collection(self.clusters), self.predictor.model.design
        members, rows = read_members(self, batch, self.clusters), np.arange(len(clusters))
        energy, probabilities = self.predict(batch, members, clusters.events)
        columns = {"clusters.offsets": np.arange(len(clusters) + 1), "clusters": batch.refs(self.clusters, rows)}
        if design.has_energy:
            columns |= {"energy": energy, "momentum.z": energy}
        if design.has_species:
            seen, best = np.diff(members.offsets) > 0, probabilities.argmax(axis=1)
            charges = np.array([np.sign(code) * CHARGES.get(abs(code), 0) for code in design.species])
            values = {"PDG": np.array(design.species)[best], "charge": charges[best]}
            values["goodnessOfPID"] = probabilities[rows, best]
            columns |= {name: seen * column for name, column in values.items()}
        return {self.pfos: Collection.of("ReconstructedParticle", clusters.offsets, columns)}
