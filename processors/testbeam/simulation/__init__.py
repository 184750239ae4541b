"""Geant4 on a test-beam stack."""
