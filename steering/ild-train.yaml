# Trains the Reclusterer's network on files from ild-label and ild-overlay. It needs the extra "ml".
# docs/particle-flow.md has the recipe.
include: [chains/reconstruction.yaml, chains/detector.yaml]
constants:
  output: reclusterer.safetensors
execute: [TrackSelection, Photons, Clustering, Training]
processors:
  Training:
    type: ReclustererTrainer
