"""The tools that store notes, sessions and outcomes, and that label, link and embed notes."""
