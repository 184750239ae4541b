"""Training the Reclusterer's network."""
