# A plain ddsim file -> PFOs, with tracks made from the simulated tracker hits.
include: ild-tracks.yaml
constants:
  tracking: Tracking
