# The first half of ild-tracks: simulated calorimeter hits -> digitised hits. All else is copied.
include: chains/digitization.yaml
constants:
  detector: ILD_l2_v02
  output: digitized.edm4hep.root
execute: ["${digitization}", Writer]
processors:
  Writer:
    type: EventWriter
