"""SymPy to NumPy, data files, simulation, and NumPy code back to LaTeX."""
