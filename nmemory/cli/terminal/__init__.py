"""Replies as people read them. Only a terminal gets here, so only a terminal pays for rich."""
