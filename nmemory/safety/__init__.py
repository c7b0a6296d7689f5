"""Keeps secrets and private blocks out of stored text, and flags text that gives orders."""
