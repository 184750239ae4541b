# Simulated neutral hadrons, alone or in jets -> a calibration file. Use it with --set calibration=FILE.
include: chains/digitization.yaml
constants:
  detector: ILD_l2_v02
  charged: null   # the showers come from the truth, so no tracks are needed
execute: ["${digitization}", HitTruth, Calibration]
processors:
  HitTruth:
    type: HitTruthLinker
  Calibration:
    type: Calibrator
