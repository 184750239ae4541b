"""What fitting a shower network minimises, and from where it starts."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from processors.common.training import Checkpoint, Fit, Losses, Schedule, choose_device
from processors.testbeam.neural.features import ACROSS_X, ACROSS_Y, Clouds
from processors.testbeam.neural.networks import Network, build, graph_of
from processors.testbeam.neural.predictor import Prediction, load, predict
from processors.testbeam.neural.settings import Design
from processors.testbeam.neural.spool import Spool
from processors.testbeam.neural.targets import Examples, relative_sigma


def turned(clouds: Clouds, random: np.random.Generator) -> Clouds:
    """Each shower under one of the square's eight symmetries, in place."""
    swap, *flips = np.repeat(random.random((3, len(clouds.showers))) < 0.5, np.diff(clouds.offsets), axis=1)
    x, y = np.where(flips, np.float32(-1), np.float32(1)) * clouds.nodes[:, [ACROSS_X, ACROSS_Y]].T
    clouds.nodes[:, ACROSS_X], clouds.nodes[:, ACROSS_Y] = np.where(swap, y, x), np.where(swap, x, y)
    return clouds


def first_network(design: Design, seed: int, start: Path | None, sample: Clouds, device: str) -> Network:
    """A new one, scaled to the sample, or else `start`. Other species than that one's get new scores."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = build(design)
    if start:
        model, trained = load(start)
        same = model.design.species == design.species
        kept = {
            name: values for name, values in trained.state_dict().items() if same or not name.startswith("species.")
        }
        network.load_state_dict(kept, strict=False)
    else:
        network.adapt(graph_of(sample, design, torch.device("cpu")))
    return network.to(choose_device(device))


class Training:
    def __init__(self, network: Network, design: Design, spool: Spool, examples: Examples, schedule: Schedule) -> None:
        self.network, self._design, self._spool, self._schedule = network, design, spool, schedule
        self._device, energy = network.nodes.centre.device, examples.energy
        targets = np.log(energy), relative_sigma(energy), examples.species, examples.balance()
        self._targets = [
            torch.from_numpy(t.astype("f4") if t.dtype.kind == "f" else t).to(self._device) for t in targets
        ]
        decays: dict[float, list[Tensor]] = {0.0: [], schedule.weight_decay: []}
        for name, values in network.named_parameters():
            decays[schedule.weight_decay * name.endswith(".weight")].append(values)
        groups = [{"params": values, "weight_decay": decay} for decay, values in decays.items() if values]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def _loss(self, rows: np.ndarray, log_energy: Tensor, scores: Tensor) -> Tensor:
        """Both terms are like a negative log-likelihood. Tails from leakage count only linearly."""
        chosen = torch.from_numpy(rows).to(self._device)
        true, sigma, species, balance = (target[chosen] for target in self._targets)
        loss = log_energy.new_zeros(())
        if self._design.has_energy:
            loss = loss + torch.nn.functional.huber_loss((log_energy - true) / sigma, torch.zeros_like(true))
        if self._design.has_species:
            loss = loss + (balance * torch.nn.functional.cross_entropy(scores, species, reduction="none")).mean()
        return loss

    def predict(self, rows: np.ndarray) -> Prediction:
        return predict(self.network, self._design, map(self._spool.take, self._schedule.batches(rows)))

    def loss(self, rows: np.ndarray) -> float:
        energy, probabilities = (torch.from_numpy(values).float().to(self._device) for values in self.predict(rows))
        return float(self._loss(rows, energy.log(), probabilities.clamp(min=1e-30).log()))

    def _batch_loss(self, rows: np.ndarray, random: np.random.Generator) -> Tensor:
        graph = graph_of(turned(self._spool.take(rows), random), self._design, self._device)
        return self._loss(rows, *self.network(graph))

    def weights(self) -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy() for name, values in self.network.state_dict().items()}

    def run(self, rows: np.ndarray, validation: np.ndarray, checkpoint: Checkpoint, log: logging.Logger) -> Losses:
        fit = Fit(self.network, [self._optimiser], self._batch_loss, self._schedule)
        return fit.run(rows, checkpoint, log, lambda: self.loss(validation))
