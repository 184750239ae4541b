"""Particle flow: from hits and tracks to showers, and from those to PFOs."""
