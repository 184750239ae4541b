# Points the reconstruction at the collections that Overlay makes.
constants:
  hit_prefix: Overlaid
  tracks: OverlaidTracks
  particles: OverlaidMCParticles
  hit_links: OverlaidHitMCLinks
  track_links: OverlaidTrackMCLinks
