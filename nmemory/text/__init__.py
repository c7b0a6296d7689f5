"""Words, secrets and taint. Pure functions of a string."""
