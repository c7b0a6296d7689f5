"""Upgrades stores of earlier formats, and converts those of the Rust nMEMORY."""
