"""Reads Markdown files and folders into notes."""
