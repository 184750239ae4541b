# Of an experiment's reconstruction, only the tracks and their truth links, beside the simulated hits.
execute: [Naming, Writer]
processors:
  Naming:
    type: Rename
    collections: ${tracks}
  Writer:
    type: EventWriter
    rules:
      - drop *
      - keep type SimCalorimeterHit
      - keep type CaloHitContribution
      - keep type SimTrackerHit
      - keep MCParticles
      - keep Tracks
      - keep TrackMCLinks
