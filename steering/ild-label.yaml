# Simulated events -> digitised hits and tracks with links to their particles, without the bulky simulated hits.
# This is the input of ild-overlay and ild-confusion. For a plain ddsim file, add --set tracking=Tracking.
# For ILD's own tracks, add --set 'rename={MarlinTrkTracks: Tracks, MarlinTrkTracksMCTruthLink: TrackMCLinks}'.
include: [chains/digitization.yaml, chains/detector.yaml]
constants:
  output: labelled.edm4hep.root
  tracking: []
  rename: {}
execute: [Naming, "${tracking}", "${digitization}", HitTruth, Writer]
processors:
  Naming:
    type: Rename
    collections: ${rename}
  Tracking:
    type: TrackMaker
  HitTruth:
    type: HitTruthLinker
  Writer:
    type: EventWriter
    collections: [HitMCLinks, TrackMCLinks]
