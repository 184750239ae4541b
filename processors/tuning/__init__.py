"""What is fitted to truth for reconstruction to apply: calibrations and weights."""
