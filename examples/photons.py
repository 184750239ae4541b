"""A one-file plug-in: makaira run examples/photons.yaml"""

from pipeline import Flag, Histogram, Input, Output, Parameter, Processor


class HardPhotons(Processor):
    """Picks the photons above some energy."""

    may_spread = True  # it keeps nothing from event to event but its histogram

    pfos: str = Input("ReconstructedParticle", "PFOs", "The particles to pick from.")
    photons: str = Output("ReconstructedParticle", "HardPhotons", "The photons that pass.", subset=True)
    min_energy: float = Parameter(5.0, "Softer photons are left out.", unit="GeV", ge=0)
    found = Flag("The event has such a photon.")
    spectrum = Histogram(50, 0, 50, label="photon energy [GeV]")

    def process_event(self, event):
        pfos = event[self.pfos]
        photons = pfos[(pfos.PDG == 22) & (pfos.energy > self.min_energy)]
        self.spectrum.fill(photons.energy, weight=event.weight)
        return {self.photons: photons, self.found: len(photons) > 0}
