# CLD's digitisers, calibration and weights, also for a description of your own that names none.
include:
  - {file: CLD_o2_v06, shipped: detectors, section: steering}
  - detector.yaml
