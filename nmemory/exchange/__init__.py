"""Moving records between stores and in from other formats."""
