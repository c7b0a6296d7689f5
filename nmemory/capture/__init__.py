"""The capture plane: tools that put facts in."""
