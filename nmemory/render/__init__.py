"""Formats notes as the lines of text that hooks and `--brief` replies give an agent."""
