# Of ILD's reconstruction, only the tracks and their truth links, beside the simulated calorimeter hits.
execute: [Naming, Writer]
processors:
  Naming:
    type: Rename
    collections: {MarlinTrkTracks: Tracks, MarlinTrkTracksMCTruthLink: TrackMCLinks}
  Writer:
    type: EventWriter
    rules:
      - drop *
      - keep type SimCalorimeterHit
      - keep type CaloHitContribution
      - keep MCParticles
      - keep Tracks
      - keep TrackMCLinks
