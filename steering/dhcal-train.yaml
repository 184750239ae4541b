# Simulated hits of a stack -> a model for its energy, species or both. It needs the extra "ml".
# For other pads, go on from a shipped model: --set pad_size=20 --set start=dhcal-energy
include: chains/stack.yaml
constants:
  output: model.safetensors
  architecture: deepsets   # or attention; the baselines are counting and density
  target: energy           # or species, or both
  start: null
  epochs: 10
execute: ["${readout}", Training]
processors:
  Training:
    type: ShowerTrainer
