"""The structure plane: edges, aliases and vectors."""
