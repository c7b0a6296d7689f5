"""Readers for other programs' files, and the one way their notes enter a store."""
