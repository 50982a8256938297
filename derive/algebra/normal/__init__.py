"""The normal form in which proofs are made: a typical entry of each side, as a polynomial in indexed atoms.

An atom is a symbol's entry, a sum that no longer splits, or a function of further polynomials. Its bound indices are
numbered canonically, so two expressions that agree for every size usually become the same polynomial. Each rewrite
keeps the value wherever the expression is defined, so two that become the same do agree.
"""
