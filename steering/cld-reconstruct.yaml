# CLD's digitised hits and tracks, as in its own REC files -> PFOs. It needs no truth.
include: [ild-reconstruct.yaml, chains/cld.yaml]
constants:
  detector: CLD_o2_v06
