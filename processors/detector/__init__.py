"""The detector, as data."""
