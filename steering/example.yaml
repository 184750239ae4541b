# Twelve simulated e+e- -> uds events at 91.2 GeV -> PFOs and a summary.
include: ild-tracks.yaml
constants:
  output: example-pfos.edm4hep.root
input: data/example.edm4hep.root
