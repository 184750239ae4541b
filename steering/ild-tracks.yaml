# Simulated calorimeter hits and an existing collection of tracks -> PFOs.
include: [chains/digitization.yaml, chains/reconstruction.yaml, chains/detector.yaml]
constants:
  tracks: Tracks
  tracking: []   # for a plain ddsim file, which has no tracks: Tracking
execute: ["${tracking}", "${digitization}", "${reconstruction}", Summary, Writer]
processors:
  Tracking:
    type: TrackMaker
    tracks: ${tracks}
