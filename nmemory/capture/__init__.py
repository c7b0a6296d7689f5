"""Tools that put facts in, and that label, link and embed them."""
