"""Turns text into vectors, with a sentence-transformers model that is already in a local folder."""
