"""Turns text into vectors, with a sentence-transformers model from a local folder.

Nothing here downloads. Importing `encoder` loads NumPy, so do that only when a model is in use.
"""
