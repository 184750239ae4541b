# What the analysis steering files share. For a plain ddsim file, which has no tracks: --set tracking=Tracking
include: [digitization.yaml, reconstruction.yaml, detector.yaml]
constants:
  tracks: Tracks
  tracking: []
processors:
  Tracking:
    type: TrackMaker
    tracks: ${tracks}
  HitTruth:
    type: HitTruthLinker
