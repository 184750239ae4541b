#!/usr/bin/env bash
# Makes FOLDER/ild-reclusterer.safetensors, the network for ILD_l2_v02, from which all others start.
set -euo pipefail
recipes=$(realpath "$(dirname "$0")")
mkdir -p "$1" && cd "$1"

for seed in $(seq 101 118); do "$recipes/simulate.sh" ILD_l2_v02 mixed 80 "$seed"; done

makaira run ild-label --input 'mixed-*[0-9].root' --output real.root
# Tracks without fit quality must work too, as other programs' files have them.
makaira run ild-label --input 'mixed-*[0-9].root' --output ideal.root --set 'rename={Tracks: Real, TrackMCLinks: RealLinks}' \
    --set tracking=Tracking --set Tracking.ideal=true --set Tracking.resolution=0 --set Tracking.scattering=0
for seed in $(seq 6); do
    makaira run ild-overlay --input real.root --set overlay=real.root --seed "$seed" --output "overlay-real$seed.root"
done
for seed in 7 8; do
    makaira run ild-overlay --input ideal.root --set overlay=ideal.root --seed "$seed" --output "overlay-ideal$seed.root"
done
makaira run ild-overlay --input real.root --set overlay=real.root --seed 9 --output overlay-dense.root \
    --set Overlay.thin=false --set Overlay.distance=300 --set Overlay.tolerance=300
makaira run ild-train --input real.root --input ideal.root --input 'overlay-*.root' --set Training.epochs=8 \
    --output ild-reclusterer.safetensors
