"""Earlier formats: the steps that upgrade a store, and how one is read without them."""
