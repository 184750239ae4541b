# Particle flow, from digitised hits and tracks to PFOs.
include: energy.yaml
constants:
  reconstruction: [TrackSelection, Photons, Clustering, Reclustering, Leptons, Angles, Energy, Particles]
processors:
  TrackSelection:
    type: TrackSelector
    failed: FailedTracks
  Photons:
    type: PhotonFinder
  Clustering:
    type: Clusterer
    photons: PhotonCandidates
    fragments: Fragments
    clusters: null   # Reclustering makes them; without it, name them Showers
  Reclustering:
    type: Reclusterer
  Leptons:
    type: LeptonIdentifier
  Particles:
    type: PFOBuilder
    charged: IdentifiedParticles
  Summary:
    type: PFOSummary
    failed: FailedTracks
  Writer:
    type: PFOWriter
