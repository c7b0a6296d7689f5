"""The recall plane: tools that bring evidence back, or say that there is none."""
