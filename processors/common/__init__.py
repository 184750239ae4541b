"""What all subjects share: particles, tables, statistics and the stack of the networks."""
