"""Formats the results of subcommands for a person at a terminal, using the rich library."""
