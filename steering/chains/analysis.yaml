# What the analysis steering files share. For a plain ddsim file, which has no tracks: --set tracking=Tracking
include: [digitization.yaml, reconstruction.yaml]
constants:
  detector: ILD_l2_v02
  tracks: Tracks
  tracking: []
processors:
  Tracking:
    type: TrackMaker
    tracks: ${tracks}
  HitTruth:
    type: HitTruthLinker
