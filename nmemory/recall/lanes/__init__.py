"""The ways of finding notes: by terms, question, path, time, meaning, vector or turn."""
