# A plain ddsim file of CLD -> PFOs, with tracks made from the simulated tracker hits.
include: [ild.yaml, chains/cld.yaml]
constants:
  detector: CLD_o2_v06
