"""Reads the transcripts that hosts keep of their sessions."""
