"""Wraps the calls that depend on the operating system, and makes atomic and temporary files."""
