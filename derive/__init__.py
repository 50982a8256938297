"""Derive, verify and spot-check the mathematics of machine learning."""
