# Simulated calorimeter hits and an existing collection of tracks -> PFOs.
include: [chains/digitization.yaml, chains/reconstruction.yaml]
constants:
  detector: ILD_l2_v02
  tracks: Tracks
execute: ["${digitization}", "${reconstruction}", Summary, Writer]
