"""Telling electrons and muons from hadrons, by the shower that the verdict gives each track."""

from typing import Any

import numpy as np

from pipeline import kernel
from processors.flow.reclustering.features import Features, Units

HADRON, ELECTRON, MUON = range(3)  # the outputs

# Of a track's shower, in which each fragment counts by its chance of belonging there. Means are weighted by energy in
# the ECAL, and by hits in the HCAL.
SHOWER = Features(
    ecal_energy=(16, "MIP"),
    ecal_hits=(5, "1"),
    hcal_energy=(16, "MIP"),
    hcal_hits=(5, "1"),
    muon_hits=(1, "1"),
    ecal_match=(0.5, "1"),  # the ECAL's energy over the track's
    hcal_match=(0.1, "1"),
    ecal_hit_energy=(1, "MIP"),
    ecal_depth=(10, "cell"),
    ecal_depth_spread=(4, "cell"),
    ecal_start=(2, "cell"),  # the mean depth at which its fragments start
    ecal_width=(1, "cell"),  # the mean width of its fragments
    ecal_offset=(1, "cell"),  # and their mean distance from the track
    ecal_largest_share=(0.05, "1"),  # the mean share of a fragment's energy in its largest hit
    hcal_hit_energy=(8, "MIP"),
    hcal_depth=(100, "cell"),
    hcal_depth_spread=(40, "cell"),
    hcal_width=(1, "cell"),
    hcal_offset=(4, "cell"),
    hcal_density=(1, "1"),  # the mean `hit_density` of its fragments
)
_MEANS = "depth", "depth_spread", "start_depth", "width", "largest_share", "hit_density"
# What `describe_showers` needs of each fragment.
PARTS = "in_ecal", "in_hcal", "in_muon_system", "energy", "hits", *_MEANS


@kernel
def _add_up(
    candidates: np.ndarray, chances: np.ndarray, offsets: np.ndarray, terms: np.ndarray, sums: np.ndarray
) -> None:
    """Each track's sums of the terms, and last that of the first term times the distance from it."""
    for i in range(len(candidates)):
        for k in range(candidates.shape[1]):
            track = candidates[i, k]
            if track >= 0:
                for term in range(terms.shape[1]):
                    sums[track, term] += chances[i, k] * terms[i, term]
                sums[track, -1] += chances[i, k] * terms[i, 0] * offsets[i, k]


def describe_showers(graph: Any, choices: np.ndarray) -> np.ndarray:
    """A record of SHOWER for each track of a graph."""
    part = dict(zip(PARTS, graph.parts.T, strict=True))
    part["depth_spread"] = part["depth_spread"] ** 2 + part["depth"] ** 2
    columns: dict[str, np.ndarray] = {}
    for name, weight, other in (("ecal", "energy", "hits"), ("hcal", "hits", "energy")):
        rows = np.flatnonzero(part[f"in_{name}"])
        terms = [part[weight], part[other], *(part[weight] * part[mean] for mean in _MEANS)]
        sums = np.zeros((len(graph.expected), len(terms) + 1))
        _add_up(graph.candidates[rows], choices[rows], graph.offsets[rows], np.column_stack(terms)[rows], sums)
        own = {weight: sums[:, 0], other: sums[:, 1]}
        own |= dict(zip([*_MEANS, "offset"], sums[:, 2:].T / (sums[:, 0] + 1e-3), strict=True))
        own |= {
            "match": own["energy"] / (graph.expected + 1e-3),
            "hit_energy": own["energy"] / (own["hits"] + 0.1),
            "depth_spread": np.sqrt(np.maximum(own["depth_spread"] - own["depth"] ** 2, 0)),
            "start": own["start_depth"],
            "density": own["hit_density"],
        }
        columns |= {f"{name}_{key}": values for key, values in own.items()}
    muon_hits = (part["in_muon_system"] * part["hits"])[:, None] * choices[:, : graph.candidates.shape[1]]
    by_track = np.bincount(graph.candidates.ravel() + 1, muon_hits.ravel(), len(graph.expected) + 1)
    return SHOWER.of(**columns, muon_hits=by_track[1:])


def species_inputs(graph: Any, choices: np.ndarray, units: Units) -> np.ndarray:
    return np.hstack([graph.tracks, SHOWER.as_inputs(describe_showers(graph, choices), units)])


def species_logits(ops: Any, inputs: Any) -> Any:
    """For each track, those of HADRON, ELECTRON and MUON."""
    return ops.dense("species3", ops.dense("species2", ops.dense("species1", inputs, True), True))
