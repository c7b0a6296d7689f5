"""Finds the notes that answer a request. Start reading at `retrieve.py`."""
