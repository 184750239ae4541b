"""Processors that read Monte Carlo truth, to judge reconstruction. No reconstruction depends on them."""
