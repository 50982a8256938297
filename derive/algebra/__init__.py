"""Mathematics in SymPy: its nodes, printer, derivatives, rules and prover."""
