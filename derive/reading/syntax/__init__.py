"""Tokens to sentences, and formulas to trees as they are written, before anything is known of their names."""
