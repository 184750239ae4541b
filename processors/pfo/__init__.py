"""Particle flow objects."""
