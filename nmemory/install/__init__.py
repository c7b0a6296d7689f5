"""Registers the server and the hooks in each host's settings."""
