# Simulated events -> a draft of their detector's description. `makaira detector` runs this.
max_events: 300
execute: [Draft]
processors:
  Draft:
    type: DetectorDrafter
