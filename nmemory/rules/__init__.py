"""Passes rules files such as AGENTS.md to an agent whose host does not load them itself."""
