"""Draws a verb's result for a person, with rich. `Command.draw` loads a screen when it is due."""
