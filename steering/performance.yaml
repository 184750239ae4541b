# Single particles or dijets -> the linearity and resolution of the default chain, in study.html and study.json.
include: chains/analysis.yaml
execute: ["${tracking}", "${digitization}", "${reconstruction}", Performance]
processors:
  Performance:
    type: Performance
