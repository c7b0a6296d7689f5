"""Recall by `question`: parse it, gather candidates, and score them."""
