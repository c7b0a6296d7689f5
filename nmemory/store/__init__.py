"""All SQL, and the one place that opens a store file."""
