"""Fitting a network, epoch by epoch, with a checkpoint after each."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pipeline import MakairaError, SteeringError
from pipeline.io.outputs import Outputs
from processors.neural.features import ACROSS_X, ACROSS_Y, Clouds
from processors.neural.networks import Network, build, graph_of
from processors.neural.predictor import Prediction, choose_device, load, predict
from processors.neural.settings import Design
from processors.neural.spool import Spool
from processors.neural.targets import Examples, relative_sigma

WARM_UP = 0.05  # of the steps


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    seed: int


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

    def _batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (
            rows[start : start + self._schedule.batch_size] for start in range(0, len(rows), self._schedule.batch_size)
        )

    def predict(self, rows: np.ndarray) -> Prediction:
        return predict(self.network, self._design, map(self._spool.take, self._batches(rows)))

    def loss(self, rows: np.ndarray) -> float:
        energy, probabilities = (torch.from_numpy(values).float().to(self._device) for values in self.predict(rows))
        return float(self._loss(rows, energy.log(), probabilities.clamp(min=1e-30).log()))

    def _epoch(self, rows: np.ndarray, epoch: int) -> float:
        random, total = np.random.default_rng([self._schedule.seed, epoch]), torch.zeros((), device=self._device)
        batches = list(self._batches(random.permutation(rows)))
        for step, batch in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / self._schedule.epochs
            for group in self._optimiser.param_groups:
                group["lr"] = self._schedule.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            graph = graph_of(turned(self._spool.take(batch), random), self._design, self._device)
            loss = self._loss(batch, *self.network(graph))
            self._optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
            self._optimiser.step()
            total += loss.detach() * len(batch)
        return float(total) / len(rows)

    def weights(self) -> bytes:
        return safetensors.torch.save(self.network.state_dict())

    def _save(self, path: Path, key: str, losses: list[tuple[float, float]]) -> None:
        tensors = {f"network/{name}": values for name, values in self.network.state_dict().items()}
        for number, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{name}": values for name, values in state.items()}
        tensors["losses"] = torch.tensor(losses, dtype=torch.float64)
        with Outputs(overwrite=True) as outputs:
            outputs.draft(path).write_bytes(safetensors.torch.save(tensors, {"training": key}))

    def _resume(self, path: Path, key: str) -> list[tuple[float, float]]:
        try:
            with safetensors.safe_open(path, "pt") as file:
                is_ours, tensors = (file.metadata() or {}).get("training") == key, safetensors.torch.load_file(path)
        except safetensors.SafetensorError:
            is_ours = False
        if not is_ours:
            raise SteeringError(f"{path} is no checkpoint of these events and settings; remove it to start anew")
        self.network.load_state_dict({name: tensors[f"network/{name}"] for name in self.network.state_dict()})
        state: dict[int, dict[str, Tensor]] = {}
        for kind, *place in (name.split("/") for name in tensors):
            if kind == "optimiser":
                state.setdefault(int(place[0]), {})[place[1]] = tensors["/".join([kind, *place])]
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return [tuple(pair) for pair in tensors["losses"].tolist()]

    def run(
        self, rows: np.ndarray, validation: np.ndarray, checkpoint: Path, key: str, log: logging.Logger
    ) -> list[tuple[float, float]]:
        """The training and validation loss of each epoch. `key` tells this training's checkpoint from another's."""
        losses = self._resume(checkpoint, key) if checkpoint.exists() else []
        log.info(
            "training on %d showers on the %s, from epoch %d", len(rows), self._device.type.upper(), len(losses) + 1
        )
        for epoch in range(len(losses), self._schedule.epochs):
            start = time.monotonic()
            losses.append((self._epoch(rows, epoch), self.loss(validation)))
            if not np.isfinite(losses[-1]).all():
                raise MakairaError(f"the training diverged in epoch {epoch + 1}; lower learning_rate")
            self._save(checkpoint, key, losses)
            progress = epoch + 1, self._schedule.epochs, *losses[-1], time.monotonic() - start
            log.info("epoch %d of %d: loss %.4f, on validation events %.4f (%.0f s)", *progress)
        return losses
