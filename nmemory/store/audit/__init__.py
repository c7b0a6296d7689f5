"""Finds damage in a private copy of a store, and repairs the store's derived tables."""
