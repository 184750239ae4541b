# Simulated hits of a stack -> resolution, linearity and identification of early showers, in study.html and study.json.
# It sets the shipped networks beside the baselines. For a model of your own, see dhcal-measure.
include: dhcal-measure.yaml
constants:
  model: dhcal-energy
execute: [Selection, "${readout}", Clustering, Counting, Density, Joint, Network, Performance]
processors:
  Counting: {type: ShowerNetwork, model: dhcal-counting, pfos: Counting}
  Density: {type: ShowerNetwork, model: dhcal-density, pfos: Density}
  Joint: {type: ShowerNetwork, model: dhcal-joint, pfos: Joint}
  Performance:
    pfos: [Counting, Density, Joint, Network]
    identify: [Joint]
