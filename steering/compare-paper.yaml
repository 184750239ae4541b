# The SDHCAL paper's study: as compare, with the paper's published constants beside those of --set calibration=FILE.
include: compare.yaml
processors:
  Comparison:
    methods:
      linear: {calibration: paper, method: linear}
      quadratic: {calibration: paper, method: quadratic}
      split: {calibration: paper, method: split}
      polynomial: {calibration: paper, method: polynomial}
      refitted split: {method: split}
      default: {}
