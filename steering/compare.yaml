# The SDHCAL paper's study: single particles and dijets, in any mix of files -> study.html and study.json.
# Events are digitised and clustered once for all methods. Test your own fit with --set calibration=FILE.
include: chains/analysis.yaml
execute: ["${tracking}", "${digitization}", "${reconstruction}", HitTruth, TrueClustering, Comparison]
processors:
  TrueClustering:
    type: PerfectClusterer
    clusters: TrueShowers
  Comparison:
    type: MethodComparison
    perfect: TrueShowers
    charged: IdentifiedParticles
    baseline: split
    methods:
      linear: {calibration: paper, method: linear}
      quadratic: {calibration: paper, method: quadratic}
      split: {calibration: paper, method: split}
      polynomial: {calibration: paper, method: polynomial}
      refitted split: {method: split}
      default: {}
    corrections:
      none: {method: quadratic, correction: none}
      paper: {method: quadratic, correction: paper}
      power: {method: quadratic, correction: power, wheel_gaps: false, leakage: false}
      power + gaps: {method: quadratic, correction: power, leakage: false}
      power + gaps + leakage: {method: quadratic, correction: power}
