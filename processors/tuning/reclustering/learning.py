"""Fitting the network with torch. Only training imports this."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from processors.common.training import Checkpoint, Fit, Losses, Schedule, choose_device
from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.graph import Graph
from processors.flow.reclustering.network import HADRON_CHOICE, NEVER, PHOTON_CHOICE, Verdict, verdicts
from processors.flow.reclustering.species import species_logits

_NARROW = {"neutral": 3, "scale": 1, "species3": 3}
_SAMPLE = 200  # events that set the scale of the inputs
_SPECIES = Schedule(epochs=25, batch_size=512, learning_rate=5e-3, weight_decay=0.1, seed=0)
_NOISE = 0.08  # of each input's spread
_ENCODED = {"fragment1": "fragments", "track1": "tracks", "pair1": "pairs", "option1": "candidate_features"}


class Example(NamedTuple):
    """An event's graph, with the true shares of each fragment's choices and the true overlap of each pair."""

    graph: Graph
    truth: Verdict
    species: np.ndarray  # of each track, or -1 for one that does not stand for a charged particle


class TorchOperations(nn.Module):
    """A layer is made when it is first used, and gets its width from its name."""

    def __init__(self, width: int, inputs: Mapping[str, Tensor]) -> None:
        """`inputs` has a sample of those of each first layer, which it normalises."""
        super().__init__()
        self.width = width
        self.layers: Any = nn.ModuleDict()
        tables = {name: table.flatten(0, -2) for name, table in inputs.items()}
        self.norms = {name: (table.mean(0), table.std(0).clamp(min=0.2)) for name, table in tables.items()}

    @classmethod
    def for_graphs(cls, width: int, sample: Graph) -> TorchOperations:
        return cls(width, {name: getattr(sample, table) for name, table in _ENCODED.items()})

    def _layer(self, name: str, inputs: Tensor, outputs: int, bias: bool = True) -> Tensor:
        key = name.replace(".", "/")
        if key not in self.layers:
            self.layers[key] = nn.Linear(inputs.shape[-1], outputs, bias, device=inputs.device)
        return self.layers[key](inputs)

    def dense(self, name: str, inputs: Tensor, relu: bool = False) -> Tensor:
        if name in self.norms:
            inputs = (inputs - self.norms[name][0]) / self.norms[name][1]
        hidden = 2 * self.width if name.endswith(("fragment1", "track1", "species1")) else self.width
        outputs = self._layer(name, inputs, _NARROW.get(name.rpartition(".")[2], hidden))
        return outputs.relu() if relu else outputs

    def edges(
        self, name: str, own: Tensor, other: Tensor, index: Tensor, features: Tensor, extras: Tensor
    ) -> tuple[Tensor, Tensor]:
        others = other.index_select(0, index.clamp(min=0).flatten()).view(features.shape)
        messages = (own[:, None] + others + features + self._layer(f"{name}.extras", extras, self.width, False)).relu()
        return messages, self._layer(f"{name}.logit", messages, 1)[..., 0]

    def pool(self, weights: Tensor, messages: Tensor) -> Tensor:
        return (weights[..., None] * messages).sum(1)

    def scatter(self, weights: Tensor, messages: Tensor, index: Tensor, size: int) -> tuple[Tensor, Tensor]:
        weights, index = (weights * (index >= 0)).flatten(), index.clamp(min=0).flatten()
        sums = messages.new_zeros(size, messages.shape[-1]).index_add(
            0, index, weights[:, None] * messages.flatten(0, 1)
        )
        return weights.new_zeros(size).index_add(0, index, weights)[:, None], sums

    def votes(self, weights: Tensor, neighbours: Tensor, choices: Tensor, candidates: Tensor) -> Tensor:
        theirs = weights[..., None] * choices[neighbours]
        same = (candidates[:, :, None] == candidates[neighbours].flatten(1)[:, None]).to(theirs.dtype)
        return self.join((same * theirs[..., :CANDIDATES].flatten(1)[:, None]).sum(2), theirs[..., CANDIDATES:].sum(1))

    def join(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, -1)

    def padding(self, index: Tensor) -> Tensor:
        return NEVER * (index < 0)

    def softmax(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def sigmoid(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def export(self) -> dict[str, np.ndarray]:
        """Each layer as one matrix, inputs by outputs, with its bias as the last row and the input norms folded in."""
        matrices = {}
        for key, layer in self.layers.items():
            weight = layer.weight.detach().T
            bias = weight.new_zeros(weight.shape[1]) if layer.bias is None else layer.bias.detach()
            if key in self.norms:
                weight = weight / self.norms[key][1][:, None]
                bias = bias - self.norms[key][0] @ weight
            matrices[key.replace("/", ".")] = torch.cat([weight, bias[None]]).cpu().numpy()
        return matrices

    def restore(self, matrices: Mapping[str, np.ndarray]) -> None:
        """The inverse of `export`."""
        for key, layer in self.layers.items():
            matrix = torch.from_numpy(matrices[key.replace("/", ".")]).to(layer.weight.device)
            weight, bias = matrix[:-1], matrix[-1]
            if key in self.norms:
                weight, bias = weight * self.norms[key][1][:, None], bias + self.norms[key][0] @ weight
            layer.load_state_dict({"weight": weight.T} | ({} if layer.bias is None else {"bias": bias}))


def collate(examples: Sequence[Example], device: torch.device) -> tuple[Graph, Verdict, Tensor]:
    """Some events as one graph, and the event of each fragment."""

    def joined(parts: Sequence[np.ndarray]) -> Tensor:
        tensor = torch.from_numpy(np.concatenate(parts)).to(device)
        return tensor.float() if tensor.is_floating_point() else tensor.long()

    graphs, sizes = [example.graph for example in examples], [len(example.graph.energy) for example in examples]
    graph = Graph(*map(joined, zip(*graphs, strict=True)))
    events = joined([np.repeat(np.arange(len(sizes)), sizes)])
    for index, counts in ((graph.neighbours, sizes), (graph.candidates, [len(g.expected) for g in graphs])):
        index += joined([np.cumsum([0, *counts])])[events, None] * (index >= 0)
    return graph, Verdict(*map(joined, zip(*(example.truth for example in examples), strict=True))), events


def loss_of(verdict: Verdict, truth: Verdict, graph: Graph, events: Tensor, count: int) -> Tensor:
    """Cross-entropies weighted by energy, and the error of each event's neutral energy, which is what jets feel."""
    choices, neutral = verdict.choices, slice(PHOTON_CHOICE, HADRON_CHOICE + 1)
    which = -(truth.choices * (choices + 1e-6).log()).sum(1)
    chance, share = choices[:, neutral].sum(1).clamp(1e-5, 1 - 1e-5), truth.choices[:, neutral].sum(1).clamp(0, 1)
    whether = nn.functional.binary_cross_entropy(chance, share, reduction="none")
    pair_weight = torch.minimum(graph.energy[:, None], graph.energy[graph.neighbours]) * (graph.neighbours >= 0)
    # Pairs of neutral fragments count more, since they alone decide which neutral particles are told apart.
    pair_weight = pair_weight * (1 + 5 * share[:, None] * share[graph.neighbours])
    pairs = nn.functional.binary_cross_entropy(
        verdict.together, truth.together.clamp(0, 1), pair_weight, reduction="sum"
    )
    sums = choices.new_zeros(2, count).index_add(
        1, events, torch.stack([chance - share, chance * 0 + 1]) * graph.energy
    )
    error = nn.functional.huber_loss(
        sums[0] / (sums[1] + 1).sqrt(), torch.zeros_like(sums[0]), reduction="sum", delta=0.3
    )
    return ((graph.energy * (0.5 * which + whether)).sum() + 0.1 * pairs) / (100 * count) + 3 * error / count


def scale_loss(verdict: Verdict, truth: Verdict, graph: Graph, count: int) -> Tensor:
    """How far the energies of each track's true fragments are from adding up to its own."""
    shares = (truth.choices[:, :CANDIDATES] * verdict.energy[:, None]).flatten()
    sums = torch.zeros_like(graph.expected).index_add(0, graph.candidates.clamp(min=0).flatten(), shares)
    chi = (sums - graph.expected) / (0.6 * (graph.expected + 0.2).sqrt())
    return (torch.log1p(chi**2) * graph.expected).sum() / (300 * count)


def _optimisers(ops: TorchOperations, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the layers' matrices, which it fits in fewer steps, and AdamW for the rest."""
    wide = [p for p in ops.parameters() if p.ndim == 2 and min(p.shape) > 3]
    rest = [p for p in ops.parameters() if not any(p is matrix for matrix in wide)]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    return [
        torch.optim.Muon(wide, rate, decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0, fused=True),
    ]


def first_network(
    examples: Sequence[Example], width: int, rounds: int, seed: int, start: Mapping[str, np.ndarray] | None
) -> TorchOperations:
    """With inputs that are scaled to a sample of the events."""
    torch.manual_seed(seed)
    chosen = np.random.default_rng(seed).permutation(len(examples))[:_SAMPLE]
    sample = collate([examples[i] for i in chosen], choose_device("auto"))[0]
    network = TorchOperations.for_graphs(width, sample)
    with torch.no_grad():
        list(verdicts(network, sample, rounds))  # makes its layers
    if start:
        network.restore(start)
    return network


def train(
    network: TorchOperations,
    examples: Sequence[Example],
    rounds: int,
    schedule: Schedule,
    checkpoint: Checkpoint,
    log: logging.Logger,
) -> Losses:
    def loss(rows: np.ndarray, _: np.random.Generator) -> Tensor:
        graph, truth, events = collate([examples[i] for i in rows], choose_device("auto"))
        found = list(verdicts(network, graph, rounds))
        *early, last = (loss_of(verdict, truth, graph, events, len(rows)) for verdict in found)
        return last + 0.15 * sum(early) + scale_loss(found[-1], truth, graph, len(rows))

    torch.set_flush_denormal(True)  # the chances of padding are that small, and would slow every step
    try:
        fit = Fit(network, _optimisers(network, schedule), loss, schedule)
        return fit.run(np.arange(len(examples)), checkpoint, log)
    finally:
        torch.set_flush_denormal(False)  # it holds for all arithmetic of this thread


def train_species(
    inputs: np.ndarray, species: np.ndarray, width: int, seed: int, start: Mapping[str, np.ndarray] | None
) -> TorchOperations:
    """The layers that name leptons. Noise on the inputs keeps them from learning single showers by heart."""

    def loss(rows: np.ndarray, _: np.random.Generator) -> Tensor:
        noise = _NOISE * network.norms["species1"][1] * torch.randn_like(table[rows])
        return nn.functional.cross_entropy(species_logits(network, table[rows] + noise), truth[rows])

    torch.manual_seed(seed)
    table, truth, schedule = torch.from_numpy(inputs), torch.from_numpy(species).long(), _SPECIES._replace(seed=seed)
    network = TorchOperations(width, {"species1": table})
    species_logits(network, table[:1])  # makes its layers
    if start:  # a small sample has too few leptons to learn them anew
        network.restore(start)
        schedule = schedule._replace(epochs=schedule.epochs // 2, learning_rate=schedule.learning_rate / 3)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
    fit = Fit(network, [optimiser], loss, schedule)
    for epoch in range(schedule.epochs):
        fit.epoch(np.arange(len(table)), epoch)
    return network
