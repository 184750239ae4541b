# Events from ild-label, each with one from the file `--set overlay=FILE` laid over it.
# As set here, it mixes the particles of two dijets with nearly the same axis into a new dijet, for ild-train.
constants:
  detector: ILD_l2_v02
  output: overlaid.edm4hep.root
execute: [Overlay, Writer]
processors:
  Overlay:
    type: Overlay
    distance: 0
    tolerance: 150
    thin: true
  Writer:
    type: EventWriter
    collections: [HitMCLinks, TrackMCLinks, OverlayDistance]
