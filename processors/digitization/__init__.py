"""From simulated energy deposits to detector hits."""
