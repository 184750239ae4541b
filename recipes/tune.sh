#!/usr/bin/env bash
# Makes FOLDER/DETECTOR/, with the calibration and weights of that detector. Both options of ILD_l5 can share a folder.
# usage: tune.sh FOLDER ILD_l5_o1_v02|ILD_l5_o2_v02|CLD_o2_v06
set -euo pipefail
recipes=$(realpath "$(dirname "$0")") detector=$2
mkdir -p "$1" && cd "$1"
case $detector in
    CLD*) model=CLD_o2_v07 kaons=250 start=ild-reclusterer rate=0.002 ;;
    *_o1_*) model=ILD_l5_v02 kaons=750 start=cld-reclusterer rate=0.002 ;;
    *) model=ILD_l5_v02 kaons=750 start=ild-reclusterer rate=0.001 ;;
esac

for seed in 20 21 22; do "$recipes/simulate.sh" $model mixed 80 "$seed"; done
"$recipes/simulate.sh" $model kaons $kaons 30

makaira run tune --input '*-*[0-9].root' --set "detector=$detector" --output "$detector" \
    --set Tuning.start=$start --set Tuning.learning_rate=$rate --set Tuning.keep_apart=10 --set Tuning.mixtures=12 \
    --set "Tuning.description=ddsim and the experiment's tracking, on the kaons and mixed events of recipes/generate.py"
