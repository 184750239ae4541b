"""Jets, isolated particles and event shapes."""
