"""Reading LCIO files as EDM4hep events."""
