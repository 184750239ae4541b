#!/usr/bin/env bash
# Makes FOLDER/DETECTOR/, with the calibration and weights of that detector. Both options of ILD_l5 can share a folder.
# usage: tune.sh FOLDER ILD_l5_o1_v02|ILD_l5_o2_v02|CLD_o2_v06
set -euo pipefail
recipes=$(realpath "$(dirname "$0")") detector=$2
mkdir -p "$1" && cd "$1"
[[ $detector == CLD* ]] && model=CLD_o2_v07 || model=ILD_l5_v02

for seed in $(seq 20 24); do "$recipes/simulate.sh" $model mixed 80 "$seed"; done
"$recipes/simulate.sh" $model kaons 500 30

makaira run tune --input '*-*[0-9].root' --set "detector=$detector" --output "$detector" \
    --set Tuning.start=ild-reclusterer --set Tuning.keep_apart=10 --set Tuning.mixtures=12 \
    --set "Tuning.description=ddsim and the experiment's tracking, on the kaons and mixed events of recipes/generate.py"
