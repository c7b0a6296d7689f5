"""Holds all SQL, and is the one place that opens a store file."""
