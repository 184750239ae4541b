# The first half of ild-tracks: simulated calorimeter hits -> digitised hits. All else is copied.
include: [chains/digitization.yaml, chains/detector.yaml]
constants:
  output: digitized.edm4hep.root
execute: ["${digitization}", Writer]
processors:
  Writer:
    type: EventWriter
