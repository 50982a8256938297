"""Derivations for a model that the user types: `grad`, `minimize` and `mle`."""
