"""A few figures on the PFOs of a job."""

from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, Input
from processors.common.particles import PHOTON

KINDS = ("charged", "photons", "neutral hadrons")


def kinds_of(pdg: np.ndarray, charge: np.ndarray) -> np.ndarray:
    """Each particle's place in KINDS."""
    return np.select([charge != 0, pdg == PHOTON], [0, 1], 2)


class PFOSummary(Accumulator):
    """Reports the mean number and energy of PFOs per event, by kind, and the spread of their summed energy."""

    pfos: str = Input("ReconstructedParticle", "PFOs", "These PFOs are summed up.")
    failed: str | None = Input(
        "Track", None, "These tracks, which were left out as failed fits, are counted.", optional=True
    )

    def collect(self, batch: Batch) -> dict[str, Any]:
        pfos = batch.collection(self.pfos)
        kinds, energy = kinds_of(pfos["PDG"], pfos["charge"]), pfos.finite("energy")
        weights = batch.weights
        return {
            "events": weights.sum(),
            "failed": len(batch.stored(self.failed)) if self.failed and self.failed in batch else 0,
            "counts": np.bincount(kinds, weights[pfos.events], len(KINDS)),
            "energies": np.bincount(kinds, energy * weights[pfos.events], len(KINDS)),
            "squares": weights @ np.bincount(pfos.events, energy, len(batch)) ** 2,
        }

    def end(self) -> dict[str, Any]:
        if not (events := self.total["events"]):
            return {}
        counts, energies = self.total["counts"] / events, self.total["energies"] / events
        summary = {
            "mean energy per event (GeV)": energies.sum(),
            "its RMS (GeV)": np.sqrt(max(self.total["squares"] / events - energies.sum() ** 2, 0)),
        }
        for kind, count, energy in zip(KINDS, counts, energies, strict=True):
            summary |= {f"{kind}: PFOs per event": count, f"{kind}: GeV per event": energy}
        if self.total.get("failed"):
            summary["tracks left out as failed fits"] = self.total["failed"]
        return summary
