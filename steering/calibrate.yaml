# Simulated neutral hadrons, alone or in jets -> a calibration file. Use it with --set calibration=FILE.
include: [chains/digitization.yaml, chains/detector.yaml]
constants:
  charged: null   # the showers come from the truth, so no tracks are needed
execute: ["${digitization}", HitTruth, Calibration]
processors:
  HitTruth:
    type: HitTruthLinker
  Calibration:
    type: Calibrator
