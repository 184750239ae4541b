"""Test-beam stacks: their simulation, their pads and their networks."""
