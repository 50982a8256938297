"""Derivations: the script language, the recipes and the catalogue."""
