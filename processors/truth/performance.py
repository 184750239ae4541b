"""Comparing particle flow with truth and with perfect particle flow."""

from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, Collection, Input
from processors.common.particles import is_visible
from processors.common.statistics import jet_resolution, mean_rms_90
from processors.flow.summary import KINDS, kinds_of
from processors.jets.thrust import thrust_of
from processors.truth.ancestry import CHARGED, TruthProcessor
from processors.truth.links import hit_pfos


def _by_kind(events: np.ndarray, kinds: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """Sums as (events, KINDS); the kind -1 is left out."""
    sums = np.bincount(events * (len(KINDS) + 1) + kinds + 1, weights, size * (len(KINDS) + 1))
    return sums.reshape(size, len(KINDS) + 1)[:, 1:]


def _kinds(pfos: Collection) -> np.ndarray:
    """A V0 is measured by its tracks, and so counts as charged here."""
    return kinds_of(pfos["PDG"], np.diff(pfos["tracks.offsets"]))


class FlowPerformance(TruthProcessor, Accumulator):
    """Splits the jet energy resolution into its intrinsic part and confusion, and checks each kind of PFO apart.

    The confusion of a kind is what the hits that truly are of that kind add to the energy, less what they add in
    perfect particle flow. The three sum to the whole difference in each event, but are correlated.
    """

    pfos: str = Input("ReconstructedParticle", "PFOs", "These PFOs are judged.")
    clusters: str = Input("Cluster", "Clusters", "The judged PFOs were made from these clusters.")
    perfect_pfos: str = Input("ReconstructedParticle", "PerfectPFOs", "These PFOs come from perfect particle flow.")
    perfect_clusters: str = Input("Cluster", "PerfectClusters", "The perfect PFOs were made from these clusters.")

    def _neutral_energies(self, batch: Batch, pfos: str, clusters: str) -> np.ndarray:
        """The part of a neutral PFO's energy that each hit stands for."""
        collection, pfo = batch.collection(pfos), hit_pfos(self, batch, pfos, clusters)
        nominal = self.hits(batch).energy + 1e-12
        energies = np.append(collection["energy"] * (_kinds(collection) != CHARGED), 0)
        return energies[pfo] * nominal / np.bincount(pfo + 1, nominal)[pfo + 1]

    def collect(self, batch: Batch) -> dict[str, Any]:
        truth, size, particles = self.truth(batch), len(batch), batch.collection(self.particles)
        pfos, perfect = batch.collection(self.pfos), batch.collection(self.perfect_pfos)
        hit_events = np.repeat(np.arange(size), np.diff(self.hits(batch).offsets))
        kinds, pfo = _kinds(pfos), hit_pfos(self, batch, self.pfos, self.clusters)
        found = np.append(kinds, -1)[pfo]
        added = self._neutral_energies(batch, self.pfos, self.clusters)
        added -= self._neutral_energies(batch, self.perfect_pfos, self.perfect_clusters)

        energy = np.hypot(np.linalg.norm(particles.xyz("momentum"), axis=0), particles["mass"])
        true_kinds = np.full(len(particles) + 1, -1)
        true_kinds[truth.owner] = np.where(truth.kind == CHARGED, -1, truth.kind)
        if self.charged:
            charged = batch.collection(self.charged)
            firsts = charged["tracks.offsets"][:-1]
            seconds = firsts[(charged["charge"] == 0) & (np.diff(charged["tracks.offsets"]) > 1)] + 1  # of the V0s
            true_kinds[self.entry_particles(batch)[np.append(firsts, seconds)]] = CHARGED
        listed = batch.follow(self.pfos, "tracks", self.tracks) if self.charged else np.empty(0, int)
        hits_listed = np.diff(batch.collection(self.clusters)["hits.offsets"])[
            batch.follow(self.pfos, "clusters", self.clusters)
        ]
        tables = {
            "generated": np.bincount(particles.events, energy * is_visible(particles), size),
            "weight": batch.weights,
            "energy": _by_kind(pfos.events, kinds, pfos["energy"], size),
            "perfect": _by_kind(perfect.events, _kinds(perfect), perfect["energy"], size),
            "true": _by_kind(particles.events, true_kinds[:-1], energy, size),
            "confusion": _by_kind(hit_events, truth.kind, added, size),
            "angles": self._jet_angles(batch),
        }
        return {name: [table] for name, table in tables.items()} | {
            "true hits": batch.weights @ _by_kind(hit_events, truth.kind, None, size),
            "found hits": batch.weights @ _by_kind(hit_events, found, None, size),
            "right hits": batch.weights @ _by_kind(hit_events, np.where(found == truth.kind, found, -1), None, size),
            "used twice": len(listed) - len(set(listed)) + hits_listed.sum() - np.count_nonzero(pfo >= 0),
        }

    def _jet_angles(self, batch: Batch) -> np.ndarray:
        """Between true and reconstructed momentum in each hemisphere of the true thrust axis, with its weight."""
        particles, pfos = batch.collection(self.particles), batch.collection(self.pfos)
        visible = is_visible(particles)
        axes = thrust_of(np.column_stack(particles.xyz("momentum"))[visible], particles.events[visible], len(batch))[1]
        jets = []
        for collection, weight in ((particles, visible), (pfos, 1)):
            momentum = np.column_stack(collection.xyz("momentum"))
            jet = 2 * collection.events + (np.sum(momentum * axes[collection.events], axis=1) < 0)
            jets.append(np.column_stack([np.bincount(jet, axis * weight, 2 * len(batch)) for axis in momentum.T]))
        angles = np.arctan2(np.linalg.norm(np.cross(jets[0], jets[1]), axis=1), np.sum(jets[0] * jets[1], axis=1))
        return np.column_stack([angles, np.repeat(batch.weights, 2)])[jets[0].any(axis=1) & jets[1].any(axis=1)]

    def end(self) -> dict[str, Any]:
        total = {
            name: np.concatenate(value) if isinstance(value, list) else value for name, value in self.total.items()
        }
        if not (total["generated"] > 0).all() or not len(total["angles"]):
            return {"events": len(total["generated"]), "note": "the figures need generated particles in every event"}

        def spread(energy: np.ndarray) -> float:
            """In per cent of one of two jets."""
            return 100 * jet_resolution(energy / total["generated"], total["weight"])

        def deviations(values: np.ndarray) -> np.ndarray:
            return values - shares @ values

        shares, (angles, weights) = total["weight"] / total["weight"].sum(), total["angles"].T

        summary = {
            "events": len(total["generated"]),
            "Mean90 / generated energy": mean_rms_90(total["energy"].sum(axis=1) / total["generated"], total["weight"])[
                0
            ],
            "jet energy resolution (%)": spread(total["energy"].sum(axis=1)),
            "intrinsic (%)": spread(total["perfect"].sum(axis=1)),
            "confusion (%)": spread(total["generated"] + total["confusion"].sum(axis=1)),
            "jet direction, 68 % within (mrad)": 1e3
            * np.quantile(angles, 0.68, weights=weights, method="inverted_cdf"),
            "hits and tracks in two PFOs": int(total["used twice"]),
        }
        for i, kind in enumerate(KINDS):
            summary |= {
                f"{kind}: confusion (%)": spread(total["generated"] + total["confusion"][:, i]),
                f"{kind}: GeV per event": shares @ total["energy"][:, i],
                f"{kind}: its error": np.linalg.norm(shares * deviations(total["energy"][:, i])),
                f"{kind}: GeV if perfect": shares @ total["perfect"][:, i],
                f"{kind}: true GeV": shares @ total["true"][:, i],
                f"{kind}: RMS from true (GeV)": np.sqrt(
                    shares @ deviations((total["energy"] - total["true"])[:, i]) ** 2
                ),
                f"{kind}: hit efficiency": total["right hits"][i] / max(total["true hits"][i], 1),
                f"{kind}: hit purity": total["right hits"][i] / max(total["found hits"][i], 1),
            }
        return summary
