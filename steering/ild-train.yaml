# Trains the Reclusterer's network on files from ild-overlay; docs/particle-flow.md has the recipe. Needs the extra "ml".
include: [chains/reconstruction.yaml, chains/overlaid.yaml]
constants:
  detector: ILD_l2_v02
  output: reclusterer.npz
execute: [TrackSelection, Photons, Clustering, Training]
processors:
  Training:
    type: ReclustererTrainer
