# Simulated hits of a stack -> one model's resolution and linearity on early showers, in study.html and study.json.
# Give the readout that it was trained for: --set model=model.safetensors --set pad_size=20
include: chains/stack.yaml
constants:
  model: dhcal-joint
  leptons: false   # the networks are measured alone
execute: [Selection, "${readout}", Clustering, Network, Performance]
processors:
  Network:
    type: ShowerNetwork
    pfos: Network
  Performance:
    type: Performance
    pfos: [Network]
    identify: [Network]
    available_energy: true
    particle_edges: [1, 3, 7, 14, 25, 37, 49, 61]
    regions:   # of |cos θ|
      up to 10°: [0.9848, 1]
      10 to 20°: [0.9397, 0.9848]
      20 to 30°: [0.8660, 0.9397]
      30 to 40°: [0.7660, 0.8660]
    cos_theta_edges: [0.766, 0.8192, 0.866, 0.9063, 0.9397, 0.9659, 0.9848, 1]
