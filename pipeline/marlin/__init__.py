"""From a Marlin job in XML to a steering file."""
