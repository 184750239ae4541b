# Simulated hits of the digital calorimeter -> one PFO per event, with its energy and species. It needs the extra "ml".
include: chains/stack.yaml
constants:
  model: dhcal-joint
execute: ["${readout}", Clustering, Network, Summary, Writer]
processors:
  Network:
    type: ShowerNetwork
  Summary:
    type: PFOSummary
  Writer:
    type: PFOWriter
