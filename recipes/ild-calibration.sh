#!/usr/bin/env bash
# Makes FOLDER/ild.yaml, the calibration of ILD_l2_v02.
set -euo pipefail
recipes=$(realpath "$(dirname "$0")")
mkdir -p "$1" && cd "$1"

for seed in $(seq 1 10); do "$recipes/simulate.sh" ILD_l2_v02 kaons 250 "$seed"; done
for seed in $(seq 11 12); do "$recipes/simulate.sh" ILD_l2_v02 photons 500 "$seed"; done
for seed in $(seq 13 24); do "$recipes/simulate.sh" ILD_l2_v02 mixed 80 "$seed"; done

makaira run calibrate --input '*-*[0-9].root' --output ild.yaml \
    --set 'Calibration.description=ddsim, ILD_l2_v02, QGSP_BERT: the kaons, photons and mixed events of recipes/generate.py'
