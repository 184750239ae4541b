# Single particles and dijets, in any mix of files -> every method and correction, in study.html and study.json.
# Events are digitised and clustered once for all methods. Every curve uses --set calibration=FILE.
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
      linear: {method: linear}
      quadratic: {method: quadratic}
      split: {method: split}
      polynomial: {method: polynomial}
      default: {}
    corrections:
      none: {method: quadratic, correction: none}
      paper: {method: quadratic, correction: paper}
      power: {method: quadratic, correction: power, wheel_gaps: false, leakage: false}
      power + gaps: {method: quadratic, correction: power, leakage: false}
      power + gaps + leakage: {method: quadratic, correction: power}
