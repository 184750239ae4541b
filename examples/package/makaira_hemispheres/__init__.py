"""An installable plug-in that works on whole batches, with awkward arrays."""

import awkward as ak
import numpy as np

from pipeline import Batch, Histogram, Input, Output, Processor


class Hemispheres(Processor):
    """Makes two jets of each event: the particles along its hardest particle, and those opposite."""

    may_spread = True

    particles: str = Input("ReconstructedParticle", "PFOs", "The particles.")
    jets: str = Output("ReconstructedParticle", "Jets", "The two jets, which point to their particles.")
    energies = Histogram(60, 0, 120, label="jet energy [GeV]")

    def process(self, batch: Batch) -> dict[str, ak.Array]:
        particles, ids = batch[self.particles], batch.ids(self.particles)
        momentum = particles.momentum
        hardest = ak.firsts(momentum[ak.argmax(particles.energy, axis=1, keepdims=True)])
        along = sum(momentum[axis] * ak.fill_none(hardest[axis], 0) for axis in "xyz") >= 0

        def jet(members: ak.Array) -> ak.Array:
            total = ak.zip({axis: ak.sum(momentum[axis][members], axis=1) for axis in "xyz"})
            energy = ak.sum(particles.energy[members], axis=1)
            return ak.zip({"energy": energy, "momentum": total, "particles": ids[members]}, depth_limit=1)

        jets = ak.concatenate([jet(along)[:, np.newaxis], jet(~along)[:, np.newaxis]], axis=1)
        self.energies.fill(ak.ravel(jets.energy))
        return {self.jets: jets}

    def end(self) -> dict[str, float]:
        return {"jets": int(self.energies.sum(flow=True).value)}
