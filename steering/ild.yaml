# A plain ddsim file -> PFOs, with tracks made from the simulated tracker hits.
include: ild-tracks.yaml
execute: [Tracking, "${digitization}", "${reconstruction}", Summary, Writer]
processors:
  Tracking:
    type: TrackMaker
    tracks: ${tracks}
