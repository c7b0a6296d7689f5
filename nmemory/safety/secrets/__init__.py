"""Finds and masks secrets. `masking` is the way in, and it calls three finders.

They are `known_keys`, `by_position` and `by_name`, which use `secret_names` and `secret_values` to
read the names and the values in a text.
"""
