"""The counterparts of the processors in a Marlin job, for `makaira import`."""
