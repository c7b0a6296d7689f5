"""Answers a host's events with the notes that its agent should see."""
