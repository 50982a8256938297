"""Derive, verify and spot-check the mathematics of machine learning."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import check
    from derive.deriving.catalogue import load
    from derive.deriving.derivation import Derivation
    from derive.deriving.recipes.em import em
    from derive.deriving.recipes.estimation import map as map
    from derive.deriving.recipes.estimation import mle
    from derive.deriving.recipes.grad import grad
    from derive.deriving.recipes.minimize import maximize, minimize
    from derive.deriving.recipes.moments import moments
    from derive.deriving.recipes.posterior import posterior
    from derive.numeric.code import code_to_latex
    from derive.numeric.formulas import lambdify
    from derive.output.reports.report import Report

# Each public name and its module, which is imported on first use: checking a document needs neither SymPy nor NumPy.
_PUBLIC = {
    "check": "derive.api",
    "Report": "derive.output.reports.report",
    "Derivation": "derive.deriving.derivation",
    "lambdify": "derive.numeric.formulas",
    "code_to_latex": "derive.numeric.code",
    "load": "derive.deriving.catalogue",
    "grad": "derive.deriving.recipes.grad",
    "minimize": "derive.deriving.recipes.minimize",
    "maximize": "derive.deriving.recipes.minimize",
    "mle": "derive.deriving.recipes.estimation",
    "map": "derive.deriving.recipes.estimation",
    "posterior": "derive.deriving.recipes.posterior",
    "em": "derive.deriving.recipes.em",
    "moments": "derive.deriving.recipes.moments",
    "load_ipython_extension": "derive.notebook",  # for `%load_ext derive`
}
# `map` is left out, so that `from derive import *` does not hide Python's own.
__all__ = [
    "Derivation",
    "Report",
    "check",
    "code_to_latex",
    "em",
    "grad",
    "lambdify",
    "load",
    "maximize",
    "minimize",
    "mle",
    "moments",
    "posterior",
]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'derive' has no attribute {name!r}")
        return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC} - {"load_ipython_extension"})  # which needs IPython
