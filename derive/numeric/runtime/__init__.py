"""What generated functions call. Only NumPy, since these pieces are copied into stand-alone modules."""
