"""The digital calorimeter: its readout, and what is reconstructed without a network."""
