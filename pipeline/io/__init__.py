"""podio files, read and written with uproot."""
