"""Fitting any network with torch, epoch by epoch, with a checkpoint after each."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pipeline import MakairaError, SteeringError
from pipeline.base.outputs import Outputs

WARM_UP = 0.05  # of the steps
type BatchLoss = Callable[[np.ndarray, np.random.Generator], Tensor]  # the mean over these rows of the examples
type Losses = list[dict[str, float]]  # for each epoch: "training", and "validation" where there is one


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    seed: int

    def batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (rows[start : start + self.batch_size] for start in range(0, len(rows), self.batch_size))


class Checkpoint(NamedTuple):
    path: Path
    key: str  # tells this training's checkpoint from another's


class Fit:
    """The rate rises linearly to the schedule's, and then falls linearly to zero."""

    def __init__(
        self, network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer], loss: BatchLoss, schedule: Schedule
    ) -> None:
        self._network, self._optimisers, self._loss, self._schedule = network, optimisers, loss, schedule

    def epoch(self, rows: np.ndarray, number: int) -> float:
        """One pass over the rows, and its mean loss."""
        random, total = np.random.default_rng([self._schedule.seed, number]), torch.zeros(())
        batches = list(self._schedule.batches(random.permutation(rows)))
        for step, batch in enumerate(batches):
            done = (number + (step + 0.5) / len(batches)) / self._schedule.epochs
            self._network.zero_grad()
            (loss := self._loss(batch, random)).backward()
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
            for optimiser in self._optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = self._schedule.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
                optimiser.step()
            total = total + loss.detach() * len(batch)
        return float(total) / len(rows)

    def run(
        self, rows: np.ndarray, checkpoint: Checkpoint, log: logging.Logger, validate: Callable[[], float] | None = None
    ) -> Losses:
        """All epochs that the checkpoint lacks. The caller removes it once the weights are safe."""
        losses = self._resume(checkpoint) if checkpoint.path.exists() else []
        device = next(self._network.parameters()).device.type.upper()
        log.info("training on %d examples on the %s, from epoch %d", len(rows), device, len(losses) + 1)
        for number in range(len(losses), self._schedule.epochs):
            start, latest = time.monotonic(), {"training": self.epoch(rows, number)}
            losses.append(latest | ({"validation": validate()} if validate else {}))
            if not np.isfinite([*losses[-1].values()]).all():
                raise MakairaError(f"the training diverged in epoch {number + 1}; lower learning_rate")
            self._save(checkpoint, losses)
            shown = ", ".join(f"{name} loss {value:.4f}" for name, value in losses[-1].items())
            log.info("epoch %d of %d: %s (%.0f s)", number + 1, self._schedule.epochs, shown, time.monotonic() - start)
        return losses

    def _save(self, checkpoint: Checkpoint, losses: Losses) -> None:
        tensors = {f"network:{name}": values for name, values in self._network.state_dict().items()}
        for place, optimiser in enumerate(self._optimisers):
            for number, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser {place}:{number}:{name}": values for name, values in state.items()}
        with Outputs(overwrite=True) as outputs:
            notes = {"key": checkpoint.key, "losses": json.dumps(losses)}
            outputs.draft(checkpoint.path).write_bytes(safetensors.torch.save(tensors, notes))

    def _resume(self, checkpoint: Checkpoint) -> Losses:
        try:
            with safetensors.safe_open(checkpoint.path, "pt") as file:
                notes, tensors = file.metadata() or {}, safetensors.torch.load_file(checkpoint.path)
        except safetensors.SafetensorError:
            notes = {}
        if notes.get("key") != checkpoint.key:
            raise SteeringError(
                f"{checkpoint.path} is no checkpoint of these events and settings; remove it to start anew"
            )
        self._network.load_state_dict({name: tensors[f"network:{name}"] for name in self._network.state_dict()})
        for place, optimiser in enumerate(self._optimisers):
            state: dict[int, dict[str, Tensor]] = {}
            for name in (name for name in tensors if name.startswith(f"optimiser {place}:")):
                _, number, member = name.split(":")
                state.setdefault(int(number), {})[member] = tensors[name]
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return json.loads(notes["losses"])


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SteeringError("torch finds no CUDA device")
    return torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
