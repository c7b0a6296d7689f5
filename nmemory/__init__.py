"""Memory for coding agents that never makes things up."""

__version__ = "1.0.0"
