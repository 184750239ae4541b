"""The network's operations as kernels, for reconstruction."""

import numpy as np

from pipeline import kernel
from processors.common.dense import Dense
from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.network import NEVER


@kernel
def _messages(
    own: np.ndarray,
    other: np.ndarray,
    index: np.ndarray,
    features: np.ndarray,
    extras: np.ndarray,
    matrix: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(index)):
        for k in range(index.shape[1]):
            j, a, b, c = max(index[i, k], 0), extras[i, k, 0], extras[i, k, 1], extras[i, k, 2]
            for d in range(out.shape[2]):
                value = (
                    own[i, d] + other[j, d] + features[i, k, d] + a * matrix[0, d] + b * matrix[1, d] + c * matrix[2, d]
                )
                out[i, k, d] = max(value, np.float32(0.0)) if index[i, k] >= 0 else np.float32(0.0)


@kernel
def _pool(weights: np.ndarray, messages: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(weights)):
        for k in range(weights.shape[1]):
            weight = weights[i, k]
            for d in range(out.shape[1]):
                out[i, d] += weight * messages[i, k, d]


@kernel
def _scatter(weights: np.ndarray, messages: np.ndarray, index: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(weights)):
        for k in range(weights.shape[1]):
            j, weight = index[i, k], weights[i, k]
            if j >= 0:
                totals[j, 0] += weight
                for d in range(out.shape[1]):
                    out[j, d] += weight * messages[i, k, d]


@kernel
def _votes(
    weights: np.ndarray, neighbours: np.ndarray, choices: np.ndarray, candidates: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(weights)):
        for k in range(weights.shape[1]):
            j, weight = neighbours[i, k], weights[i, k]
            if j >= 0:
                for own in range(CANDIDATES):
                    for theirs in range(CANDIDATES):
                        out[i, own] += (
                            weight * choices[j, theirs] * np.float32(candidates[i, own] == candidates[j, theirs])
                        )
                for choice in range(CANDIDATES, out.shape[1]):
                    out[i, choice] += weight * choices[j, choice]


def _exp(logits: np.ndarray) -> np.ndarray:
    """Exactly 0 for padding, which reads the rows of other events."""
    return np.exp(np.maximum(logits, np.float32(NEVER / 2))) * (logits > NEVER / 2)


class KernelOperations:
    """See `network.Operations`."""

    def __init__(self, matrices: dict[str, np.ndarray]) -> None:
        self.matrices = {name: np.ascontiguousarray(matrix) for name, matrix in matrices.items()}
        self._layers = {name: Dense(matrix) for name, matrix in self.matrices.items()}

    def dense(self, name: str, inputs: np.ndarray, relu: bool = False) -> np.ndarray:
        return self._layers[name](inputs, relu)

    def edges(
        self, name: str, own: np.ndarray, other: np.ndarray, index: np.ndarray, features: np.ndarray, extras: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        messages = np.empty_like(features)
        _messages(own, other, index, features, np.ascontiguousarray(extras), self.matrices[f"{name}.extras"], messages)
        return messages, self.dense(f"{name}.logit", messages)[..., 0]

    def pool(self, weights: np.ndarray, messages: np.ndarray) -> np.ndarray:
        out = np.zeros((len(weights), messages.shape[2]), np.float32)
        _pool(np.ascontiguousarray(weights), messages, out)
        return out

    def scatter(
        self, weights: np.ndarray, messages: np.ndarray, index: np.ndarray, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        totals, out = np.zeros((size, 1), np.float32), np.zeros((size, messages.shape[2]), np.float32)
        _scatter(weights, messages, index, totals, out)
        return totals, out

    def votes(
        self, weights: np.ndarray, neighbours: np.ndarray, choices: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        out = np.zeros_like(choices)
        _votes(weights, neighbours, choices, candidates, out)
        return out

    def join(self, *parts: np.ndarray) -> np.ndarray:
        return np.concatenate(parts, -1)

    def padding(self, index: np.ndarray) -> np.ndarray:
        return np.float32(NEVER) * (index < 0)

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        # By columns: NumPy reduces slowly over a short last axis.
        columns = np.ascontiguousarray(logits.T)
        columns = _exp(columns - columns.max(axis=0))
        return np.ascontiguousarray((columns / sum(columns)).T)

    def sigmoid(self, logits: np.ndarray) -> np.ndarray:
        odds = _exp(np.minimum(logits, np.float32(-NEVER / 2)))
        return odds / (1 + odds)
