#!/usr/bin/env bash
# Events of ILD_l2_v02 with ILD's own tracks, in KIND-SEED.root, unless that exists.
# usage: ild-simulate.sh KIND EVENTS SEED, in Key4hep, with ILDCONFIG naming a checkout of iLCSoft/ILDConfig
set -euo pipefail
kind=$1 events=$2 seed=$3 name=$PWD/$1-$3
[ -f "$name.root" ] && exit
compact=$K4GEO/ILD/compact/ILD_l2_v02/ILD_l2_v02.xml

python "$(dirname "$0")/generate.py" "$kind" "$events" "$seed" "$name.hepevt"
cd "$ILDCONFIG/StandardConfig/production"
# Now and then a soft electron loops for ever, so keep the jobs short, and give one that stalls another seed.
timeout $((25 * events + 200)) ddsim --steeringFile ddsim_steer.py --compactFile "$compact" --crossingAngleBoost 0 \
    --inputFiles "$name.hepevt" --numberOfEvents "$events" --random.seed "$seed" --outputFile "$name.sim.edm4hep.root"
k4run ILDReconstruction.py --detectorModel ILD_l2_v02 --noBeamCalReco --inputFiles "$name.sim.edm4hep.root" \
    --outputFileBase "$name"
makaira run "$(dirname "$0")/slim.yaml" --input "${name}_REC.edm4hep.root" --output "$name.root"
