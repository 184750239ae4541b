"""Makaira's physics, by subject."""
