"""A derivation's page in each of its formats."""
