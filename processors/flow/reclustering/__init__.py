"""Deciding, with a small graph network, which fragments belong to which track or neutral particle."""
