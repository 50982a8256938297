"""Reading a request: its expression, its options, and the symbols in them."""
