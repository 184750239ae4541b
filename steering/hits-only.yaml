# Digitised or test-beam hits, with no truth and no tracks -> clusters with energies, and neutral PFOs.
# Name the hits in a detector file (--set detector=FILE), and use some calorimeters with --set calorimeters=hcal.
include: [chains/energy.yaml, chains/detector.yaml]
constants:
  charged: null
  calorimeters: null
execute: [Clustering, Angles, Energy, Particles, Summary, Writer]
processors:
  Clustering:
    type: Clusterer
  Particles:
    type: PFOBuilder
  Summary:
    type: PFOSummary
  Writer:
    type: PFOWriter
