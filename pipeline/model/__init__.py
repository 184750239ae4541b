"""What a plug-in author sees: processors, their declarations, per-event access and the registry."""
