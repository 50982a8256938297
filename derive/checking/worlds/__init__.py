"""Concrete values for every name, and the value of a typed tree among them."""
