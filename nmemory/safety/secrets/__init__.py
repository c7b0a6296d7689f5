"""Finds secrets by their form, their place or their name. `masking.py` is the way in."""
