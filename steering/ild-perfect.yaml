# As ild-tracks, with clusters from Monte Carlo truth: the resolution without confusion.
include: ild-tracks.yaml
execute: ["${tracking}", "${digitization}", TrackSelection, HitTruth, TrueClustering, Leptons, Angles, Energy, Particles,
          PFOTruth, Summary, Writer]
processors:
  HitTruth:
    type: HitTruthLinker
  TrueClustering:
    type: PerfectClusterer
  PFOTruth:
    type: PFOTruthLinker
  Writer:
    collections: [PFOs, PFOMCLinks]
