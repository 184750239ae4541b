"""From calorimeter hits to showers."""
