# Simulated pions in the SDHCAL prototype -> the four formulas beside a network, in study.html and study.json.
# For your own fits, --set calibration=FILE from sdhcal-calibrate and --set model=FILE from dhcal-train.
include: chains/stack.yaml
constants:
  detector: SDHCAL_prototype
  readout: SemiDigital
  charged: null
  calibration: sdhcal-prototype
  model: sdhcal-energy
execute: [Selection, "${readout}", Clustering, Comparison]
processors:
  Comparison:
    type: MethodComparison
    regions: {beam: [0.98, 1]}
    baseline: quadratic
    methods:
      linear: {method: linear}
      quadratic: {method: quadratic}
      split: {method: split}
      polynomial: {method: polynomial}
      density: {method: density}
      network: {method: network, model: "${model}"}
