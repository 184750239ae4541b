"""The energy of a shower."""
