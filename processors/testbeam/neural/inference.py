"""The processors that apply a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from pipeline import Batch, Collection, DataFile, Input, Output, Parameter
from processors.common.particles import CHARGES, ELECTRON, MUON
from processors.common.weights import described_by, require_torch
from processors.detector.fitted import FittedProcessor, digitizer_settings
from processors.flow.clusters import Members, read_members
from processors.testbeam.classifier import Cuts, measured
from processors.testbeam.neural.features import clouds_of
from processors.testbeam.nodes import readout_of, showers_of
from processors.testbeam.variables import variables_of

if TYPE_CHECKING:
    from processors.testbeam.neural.predictor import Prediction

_INCLINED, _UNBROKEN = 0.25, 0.8  # a muon's slope, and the share of its layers on one segment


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
    Muons and electrons are named by `ShowerClassifier`'s cuts. A muon has no energy. An electron's follows from its
    number of pads if the model's sample had electrons, and is the network's if not.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    model: Path = DataFile(
        "models", "dhcal-joint", "The model to run: a shipped one, or one from dhcal-train.", constant="model"
    )
    clusters: str = Input("Cluster", "Showers", "The model is run on these clusters.")
    pfos: str = Output("ReconstructedParticle", "PFOs", "This gets one PFO for each cluster.")
    leptons: bool = Parameter(True, "Name muons and electrons, before the network has its say.", constant="leptons")
    cuts: Cuts = Parameter({}, "These cuts for leptons replace the defaults that docs/beam.md lists.")

    def init(self) -> None:
        self.load_model(self.model)

    def _leptons(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Which clusters are muons, and which electrons. A track that stops may be a slow hadron."""
        grid, showers, tracks = measured(self, batch, self.clusters)
        variables = variables_of(showers, grid, tracks)
        leaves_at_side = (variables.track_slope > _INCLINED) & (3 * variables.layers_hit > grid.layers)
        passes = (variables.track_layers >= _UNBROKEN * variables.layers_hit) & (
            (variables.leakage > 0) | leaves_at_side
        )
        return self.cuts.is_muon(variables) & passes, self.cuts.is_electron(variables)

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters, model = batch.collection(self.clusters), self.predictor.model
        members, rows = read_members(self, batch, self.clusters), np.arange(len(clusters))
        (energy, probabilities), pads = self.predict(batch, members, clusters.events), np.diff(members.offsets)
        pdg, chance = np.zeros(len(rows), int), np.zeros(len(rows))
        if model.design.has_species:
            pdg = np.array(model.design.species)[probabilities.argmax(axis=1)] * (pads > 0)
            chance = probabilities.max(axis=1) * (pads > 0)
        if self.leptons:
            is_muon, is_electron = self._leptons(batch)
            pdg, chance = (
                np.select([is_muon, is_electron], [MUON, ELECTRON], pdg),
                np.maximum(chance, is_muon | is_electron),
            )
            energy = np.select(
                [is_muon, is_electron], [0, model.electrons(pads.clip(1)) if model.electrons else energy], energy
            )
        energy = energy * model.design.has_energy
        columns = {"clusters.offsets": np.arange(len(clusters) + 1), "clusters": batch.refs(self.clusters, rows)}
        charges = np.sign(pdg) * np.select([np.abs(pdg) == code for code in CHARGES], list(CHARGES.values()))
        columns |= {"energy": energy, "momentum.z": energy, "PDG": pdg, "charge": charges, "goodnessOfPID": chance}
        return {self.pfos: Collection.of("ReconstructedParticle", clusters.offsets, columns)}
