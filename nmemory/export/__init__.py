"""Writes the store as Markdown, as a Mermaid diagram or as an HTML page."""
