"""Turns notes into what a reader sees: the view of a note, and the lines for an agent."""
