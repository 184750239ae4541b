#!/usr/bin/env bash
# Events with the experiment's own tracks, in KIND-SEED.root, unless that exists.
# usage: simulate.sh ILD_l2_v02|ILD_l5_v02|CLD_o2_v07 KIND EVENTS SEED
# It runs in Key4hep, with ILDCONFIG or CLDCONFIG naming a checkout of iLCSoft/ILDConfig or key4hep/CLDConfig.
set -euo pipefail
model=$1 kind=$2 events=$3 seed=$4 name=$PWD/$2-$4 recipes=$(realpath "$(dirname "$0")")
[ -f "$name.root" ] && exit

simulate() {
    # Now and then a soft electron loops for ever, so keep the jobs short, and give one that stalls another seed.
    timeout $((25 * events + 200)) ddsim --steeringFile "$1" --compactFile "$2" --crossingAngleBoost 0 \
        --inputFiles "$name.hepevt" --numberOfEvents "$events" --random.seed "$seed" --outputFile "$name.sim.edm4hep.root"
}

python "$recipes/generate.py" "$kind" "$events" "$seed" "$name.hepevt"
if [[ $model == CLD* ]]; then
    cd "$CLDCONFIG/CLDConfig"
    simulate cld_steer.py "$K4GEO/FCCee/CLD/compact/$model/$model.xml"
    k4run CLDReconstruction.py --trackingOnly --inputFiles "$name.sim.edm4hep.root" --outputBasename "$name" -n -1
    tracks='{SiTracks_Refitted: Tracks, SiTracksMCTruthLink: TrackMCLinks}'
else
    cd "$ILDCONFIG/StandardConfig/production"
    simulate ddsim_steer.py "$K4GEO/ILD/compact/$model/$model.xml"
    k4run ILDReconstruction.py --detectorModel "${model/l5/l5_o1}" --noBeamCalReco \
        --inputFiles "$name.sim.edm4hep.root" --outputFileBase "$name"
    tracks='{MarlinTrkTracks: Tracks, MarlinTrkTracksMCTruthLink: TrackMCLinks}'
fi
makaira run "$recipes/slim.yaml" --set "tracks=$tracks" --input "${name}_REC.edm4hep.root" --output "$name.root"
