# A simulated event -> event.png. Choose it with --skip.
include: chains/analysis.yaml
max_events: 1
execute: ["${tracking}", "${digitization}", "${reconstruction}", HitTruth, Display]
processors:
  Display:
    type: EventDisplay
    colours: [threshold, cluster, truth]
