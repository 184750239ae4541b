"""Choosing the showers that a stack contains."""

import numpy as np

from pipeline import Batch, EventError, Input, Parameter
from processors.detector.description import Detector, DetectorProcessor

EARLY_LAYERS = 10


def early_limit(detector: Detector, layers: int = EARLY_LAYERS) -> float:
    """The z before which an early shower starts."""
    return detector.calorimeter("hcal").endcap_z + layers * detector.stack.pitch


class EarlyShowerSelector(DetectorProcessor):
    """Skips the events whose first particle does not end, by an inelastic collision or a decay, in the first layers.

    It reads the truth, so that every readout of a study has the same events.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    particles: str = Input("MCParticle", "MCParticles", "The first of these simulated particles is the beam's.")
    layers: int = Parameter(EARLY_LAYERS, "A shower is early if it starts within this many layers.", ge=1)

    def init(self) -> None:
        self._limit = early_limit(self.geometry, self.layers)

    def process(self, batch: Batch) -> None:
        particles = batch.collection(self.particles)
        if not particles.counts.all():
            raise EventError(int(np.argmin(particles.counts)), f"{self.particles} is empty")
        batch.skip(particles.finite("endpoint.z")[particles.offsets[:-1]] > self._limit, "the shower starts late")
