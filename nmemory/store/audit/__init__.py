"""Finds damage in a private copy of a store, and mends what is derived."""
