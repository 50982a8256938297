"""Formulas as NumPy functions, spot checks, data files, simulation, and NumPy code back to LaTeX.

`functions.vectorise` is the compiler. Its passes are `indexing` (matrices to indices), `stability` and `pairs`
(rewrites), `lowering` and `tensors` (indices to array code) and `printer`. The code that it writes calls `runtime`.
"""
