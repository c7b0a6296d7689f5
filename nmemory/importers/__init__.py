"""Imports notes and transcripts from Markdown files, agent hosts and other memory programs."""
