"""Fitting the constants that turn hits into energy."""
