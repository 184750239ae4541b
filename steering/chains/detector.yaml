# What goes with the detector: the digitisers, calibration and weights that its description names, and then those of
# `--set tuning=FOLDER`. Include it after the other chains, whose settings it replaces.
include:
  - defaults.yaml
  - {file: "${detector}", shipped: detectors, section: steering}
  - "${tuning}"
