"""Moves records between stores: merge, dumps, and sync through a mirror or a folder."""
