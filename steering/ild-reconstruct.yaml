# The second half of ild-tracks: digitised hits and tracks -> PFOs. It needs no truth.
include: chains/reconstruction.yaml
constants:
  detector: ILD_l2_v02
  tracks: Tracks
execute: ["${reconstruction}", Summary, Writer]
