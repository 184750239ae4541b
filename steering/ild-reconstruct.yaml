# Digitised hits and tracks -> PFOs. It needs no truth. It takes the output of ild-digitize, or ILD's own REC files.
include: [chains/reconstruction.yaml, chains/detector.yaml]
constants:
  tracks: Tracks
execute: ["${reconstruction}", Summary, Writer]
