# CLD's simulated calorimeter hits and existing tracks -> PFOs.
include: [ild-tracks.yaml, chains/cld.yaml]
constants:
  detector: CLD_o2_v06
