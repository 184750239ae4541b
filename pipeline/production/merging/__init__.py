"""Joining what several jobs wrote: events, histograms or partial results."""
