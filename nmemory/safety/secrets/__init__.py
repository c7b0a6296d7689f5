"""Finds and masks secrets. `masking` is the way in; each other module finds one sort."""
