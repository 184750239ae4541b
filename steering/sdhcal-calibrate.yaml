# Simulated pions in the SDHCAL prototype -> a calibration file with the four formulas and the density weights.
include: chains/stack.yaml
constants:
  detector: SDHCAL_prototype
  readout: SemiDigital
  charged: null
execute: [Selection, "${readout}", HitTruth, Calibration]
processors:
  HitTruth:
    type: HitTruthLinker
  Calibration:
    type: Calibrator
    hadrons: [211]
    correction: none
    keep_means: true
    max_cos_theta: 1
    max_outer_fraction: 1   # the selection of early showers takes its place
