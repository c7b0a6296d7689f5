"""Every write goes through here: validate, mask, scan, stamp, journal."""
