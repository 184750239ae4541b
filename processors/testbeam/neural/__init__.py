"""Networks that give a shower its energy and species."""
