"""Brings evidence back, or says that there is none."""
