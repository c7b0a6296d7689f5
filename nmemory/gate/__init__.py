"""The one way in: validate, mask, scan, index, journal."""
