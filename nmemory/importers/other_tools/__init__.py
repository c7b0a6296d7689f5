"""Reads the stores and exports of other memory programs."""
