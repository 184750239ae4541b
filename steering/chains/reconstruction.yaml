# Particle flow, from digitised hits and tracks to PFOs.
include: energy.yaml
constants:
  reconstruction: [TrackSelection, Photons, Clustering, Angles, Energy, Particles]
processors:
  TrackSelection:
    type: TrackSelector
  Photons:
    type: PhotonFinder
  Clustering:
    type: Clusterer
    photons: PhotonCandidates
  Particles:
    type: PFOBuilder
  Summary:
    type: PFOSummary
  Writer:
    type: PFOWriter
