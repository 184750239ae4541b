"""Figures, tables and plots."""
