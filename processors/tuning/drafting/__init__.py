"""Drafting a detector's description from simulated events."""
