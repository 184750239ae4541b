"""Plain tables as events."""
