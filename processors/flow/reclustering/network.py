"""The graph network, written once against a few operations: kernels in reconstruction, torch's in training.

Each round passes messages between neighbouring fragments, lets neighbours vote for tracks, and tells every fragment
how its choice would change each track's balance of energy. That last step is what reclusters.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from processors.flow.reclustering.candidates import CANDIDATES
from processors.flow.reclustering.graph import Graph

# A fragment's choices: its candidate tracks, and then these.
PHOTON_CHOICE, HADRON_CHOICE, OTHER_TRACK_CHOICE = range(CANDIDATES, CANDIDATES + 3)
NEVER = -60.0  # a logit


class Operations(Protocol):
    """Layers are known by name. A table of rows read at index -1 gives its last row, which padding then masks."""

    def dense(self, name: str, inputs: Any, relu: bool = False) -> Any:
        """A layer on the last axis."""

    def edges(self, name: str, own: Any, other: Any, index: Any, features: Any, extras: Any) -> tuple[Any, Any]:
        """Messages relu(own[i] + other[index[i, k]] + features[i, k] + three extras[i, k] @ W), and their logits."""

    def pool(self, weights: Any, messages: Any) -> Any:
        """The sum over k of weights[i, k] * messages[i, k]."""

    def scatter(self, weights: Any, messages: Any, index: Any, size: int) -> tuple[Any, Any]:
        """For each j, the sums of weights[i, k] and of weights[i, k] * messages[i, k] where index[i, k] is j."""

    def votes(self, weights: Any, neighbours: Any, choices: Any, candidates: Any) -> Any:
        """For each choice of fragment i, the sum over its neighbours of weight * the chance they give the same one."""

    def join(self, *parts: Any) -> Any:
        """Concatenate on the last axis."""

    def padding(self, index: Any) -> Any:
        """NEVER where the index is -1, and 0 elsewhere."""

    def softmax(self, logits: Any) -> Any: ...

    def sigmoid(self, logits: Any) -> Any: ...


class Verdict(NamedTuple):
    choices: Any  # (fragments, choices): the share of its energy that is expected to belong to each
    together: Any  # (fragments, neighbours): the chance that two are of one particle
    energy: Any  # each fragment's, on the scale of the tracks' momenta


def _bounded(value: Any) -> Any:
    return value / (1.0 + 0.25 * abs(value))


def verdicts(ops: Operations, graph: Graph, rounds: int) -> Iterator[Verdict]:
    """The verdict after each round."""
    state = ops.dense("fragment2", ops.dense("fragment1", graph.fragments, True))
    # From the fragment alone: one that knew its track could always claim to match it.
    energy, expected = graph.energy[:, None] * 3 * ops.sigmoid(ops.dense("scale", state) - 0.5), graph.expected[:, None]
    tracks = ops.dense("track2", ops.dense("track1", graph.tracks, True))
    pairs = ops.dense("pair2", ops.dense("pair1", graph.pairs, True))
    options = ops.dense("option2", ops.dense("option1", graph.candidate_features, True))
    no_pair, no_option = ops.padding(graph.neighbours), ops.padding(graph.candidates)
    weight = (graph.energy[:, None] + 0.02) ** 0.5
    neighbour_weight = weight[graph.neighbours, 0]
    sigma = 0.6 * (expected + 0.2) ** 0.5
    option_sigma, option_expected = sigma[graph.candidates, 0], expected[graph.candidates, 0]

    def choose(name: str, votes: Any, without: Any) -> tuple[Any, Any]:
        # χ of each candidate track without this fragment and with it.
        chi = _bounded(without / option_sigma)[..., None], _bounded((without + energy) / option_sigma)[..., None]
        extras = ops.join(votes[:, :CANDIDATES, None], *chi)
        own, other = ops.dense(f"{name}.own", state), ops.dense(f"{name}.other", tracks)
        messages, logits = ops.edges(name, own, other, graph.candidates, options, extras)
        neutral = ops.dense(f"{name}.neutral", ops.join(state, votes[:, CANDIDATES:]))
        return messages, ops.softmax(ops.join(logits + no_option, neutral))

    messages, choices = choose("start", ops.join(no_option, no_option[:, :3]) * 0.0, -option_expected)
    for step in range(rounds):
        chance = choices[:, :CANDIDATES]
        assigned, gathered = ops.scatter(chance * energy, messages, graph.candidates, len(expected))
        context = ops.join(tracks, _bounded((assigned - expected) / sigma), gathered / (assigned + 0.3))
        tracks = tracks + ops.dense(f"{step}.track2", ops.dense(f"{step}.track1", context, True))

        own, other = ops.dense(f"{step}.own", state), ops.dense(f"{step}.other", state)
        news, logits = ops.edges(
            f"{step}.pair", own, other, graph.neighbours, pairs, choices[:, CANDIDATES:][graph.neighbours]
        )
        together = ops.sigmoid(logits + no_pair)
        heard = together * neighbour_weight
        heard = heard / (heard.sum(-1)[:, None] + 0.3 * weight)
        votes = ops.votes(heard, graph.neighbours, choices, graph.candidates)
        pull, replies = ops.scatter(together * weight, news, graph.neighbours, len(energy))
        context = ops.join(state, ops.pool(heard, news), replies / (pull + weight), ops.pool(chance, messages))
        state = state + ops.dense(f"{step}.fragment2", ops.dense(f"{step}.fragment1", context, True))

        without = assigned[graph.candidates, 0] - chance * energy - option_expected
        messages, choices = choose(f"{step}.option", votes, without)
        yield Verdict(choices, together, energy[:, 0])
