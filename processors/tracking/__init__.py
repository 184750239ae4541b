"""Tracks and their helices."""
